#include "ingest/values/numbers.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <limits>

#include "ingest/values/scan.h"

namespace lakana::ingest {
namespace {

constexpr int kGroupSize = 3;
constexpr int kPhoneDigits = 7;
constexpr int kMaxExponentDigits = 4;

std::string_view DigitsOf(const Number& number) {
  return {number.digits.data(), static_cast<size_t>(number.size)};
}

// Consumes a thousands separator, and returns it in the form of `Number::grouped_by`.
char TakeSeparator(std::string_view& text, DecimalMark mark) {
  const char first = text.empty() ? '\0' : text.front();
  if (first == (mark == DecimalMark::kPoint ? ',' : '.') || first == ' ' || first == '\'') {
    text.remove_prefix(1);
    return first;
  }
  if (static_cast<unsigned char>(first) < 0x80) return 0;
  if (Take(text, "\u2019")) return '\'';
  return Take(text, "\u00a0") || Take(text, "\u202f") || Take(text, "\u2009") ? '_' : 0;
}

// Consumes a run of digits and returns its length, or -1 if the number gets too long.
inline int TakeDigits(std::string_view& text, Number& number) {
  const char* const begin = text.data();
  const char* const end = begin + text.size();
  const char* at = begin;
  int size = number.size;
  for (; at != end && IsDigit(*at); ++at) {
    if (size == 0 && *at == '0') continue;
    if (size == Number::kMaxDigits) return -1;
    number.digits[size++] = *at;
  }
  number.size = size;
  text.remove_prefix(at - begin);
  return static_cast<int>(at - begin);
}

// Consumes what comes before the decimal mark, and returns how many digits it has, or -1.
int TakeWholePart(std::string_view& text, DecimalMark mark, Number& number) {
  const bool zero_first = text.starts_with('0');
  int count = TakeDigits(text, number);
  number.like_code |= zero_first && count > 1;
  if (count < 1 || count > kGroupSize || zero_first) return count;
  int group = kGroupSize;
  while (const char separator = TakeSeparator(text, mark)) {
    if (number.grouped_by != 0 && number.grouped_by != separator) return -1;
    const bool in_pairs = count <= 2 || group == 2;  // India's 12,34,567.
    number.grouped_by = separator;
    group = TakeDigits(text, number);
    if (group != kGroupSize && (group != 2 || separator != ',' || !in_pairs)) return -1;
    count += group;
  }
  return group == kGroupSize ? count : -1;
}

bool TakeExponent(std::string_view& text, Number& number) {
  if (!Take(text, 'e') && !Take(text, 'E')) return true;
  const bool negative = Take(text, '-');
  const bool has_sign = negative || Take(text, '+');
  number.may_be_code = !has_sign && !number.has_mark && !number.negative;
  const std::optional<int> exponent = TakeInteger(text, 1, kMaxExponentDigits);
  if (!exponent) return false;
  number.has_exponent = true;
  number.exponent += negative ? -*exponent : *exponent;
  return true;
}

bool Parse(std::string_view text, DecimalMark mark, Number& number) {
  const bool plus = Take(text, '+');
  if (!plus && text.size() > 1) {
    number.like_code = text.back() == '-' || (text.front() == '(' && text.back() == ')');
    if (number.like_code) {
      text = text.back() == '-' ? text.substr(0, text.size() - 1) : text.substr(1, text.size() - 2);
    }
    number.negative = number.like_code || Take(text, '-') || Take(text, "\u2212");
  }
  const int whole = TakeWholePart(text, mark, number);
  if (whole < 0) return false;
  number.has_mark = Take(text, mark == DecimalMark::kPoint ? '.' : ',');
  const int places = number.has_mark ? TakeDigits(text, number) : 0;
  if (places < 0 || whole + places == 0) return false;
  number.exponent = -places;
  if (!TakeExponent(text, number) || !text.empty()) return false;
  if (number.has_exponent && number.grouped_by != 0) return false;
  number.like_code |= plus && !number.has_mark && whole >= kPhoneDigits;
  for (; number.size > 0 && number.digits[number.size - 1] == '0'; --number.size) ++number.exponent;
  if (number.size == 0) number.exponent = 0;
  return true;
}

bool FitsInteger(const Number& number, std::string_view most, std::string_view least) {
  if (number.exponent < 0) return false;
  const auto length = static_cast<size_t>(number.WholeDigits());
  if (length != most.size()) return length < most.size();
  return DigitsOf(number) <= (number.negative ? least : most);
}

template <typename Float>
std::optional<Float> Nearest(const Number& number) {
  std::string text;
  number.AppendShort(text);
  Float value = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), value);
  return result.ec == std::errc() ? std::optional(value) : std::nullopt;
}

template <typename Float>
bool FitsFloating(const Number& number) {
  using Limits = std::numeric_limits<Float>;
  const int magnitude = number.size + number.exponent;
  if (number.size <= Limits::digits10 && magnitude > Limits::min_exponent10 &&
      magnitude <= Limits::max_exponent10) {
    return true;
  }
  const std::optional<Float> value = Nearest<Float>(number);
  if (!value) return false;
  const auto prints_the_same = [&](auto... precision) {
    std::array<char, Number::kMaxDigits + 16> text{};
    const char* end = std::to_chars(text.data(), text.data() + text.size(), *value,
                                    std::chars_format::scientific, precision...)
                          .ptr;
    const auto printed = ParseNumber({text.data(), end}, DecimalMark::kPoint);
    return printed && printed->exponent == number.exponent &&
           DigitsOf(*printed) == DigitsOf(number);
  };
  // Programs print either the fewest digits that identify the value, or a fixed number such as 17.
  return prints_the_same() || prints_the_same(number.size - 1);
}

}  // namespace

bool Number::FitsInt() const { return FitsInteger(*this, "2147483647", "2147483648"); }
bool Number::FitsLong() const {
  return FitsInteger(*this, "9223372036854775807", "9223372036854775808");
}
bool Number::FitsDouble() const { return FitsFloating<double>(*this); }
bool Number::FitsFloat() const { return FitsFloating<float>(*this); }
std::optional<double> Number::ToDouble() const { return Nearest<double>(*this); }
std::optional<float> Number::ToFloat() const { return Nearest<float>(*this); }

__int128_t Number::Scaled(int places) const {
  __int128_t value = 0;
  for (const char digit : DigitsOf(*this)) value = (value * 10) + (digit - '0');
  for (int zeros = exponent + places; zeros > 0; --zeros) value *= 10;
  return negative ? -value : value;
}

void Number::AppendPlain(std::string& out) const {
  const std::string_view all = DigitsOf(*this);
  const size_t whole = std::min(WholeDigits(), size);
  if (negative) out += '-';
  out += whole == 0 ? "0" : all.substr(0, whole);
  if (exponent > 0) out.append(exponent, '0');
  if (exponent >= 0) return;
  out += '.';
  out.append(Places() - (all.size() - whole), '0');
  out += all.substr(whole);
}

void Number::AppendShort(std::string& out) const {
  constexpr int kMostZeros = 30;
  if (std::abs(exponent) <= kMostZeros) return AppendPlain(out);
  if (negative) out += '-';
  out += DigitsOf(*this);
  out += 'e';
  out += std::to_string(exponent);
}

std::optional<Number> ParseNumber(std::string_view text, DecimalMark mark) {
  // It is filled in place, since a copy would cost as much as parsing.
  std::optional<Number> number(std::in_place);
  if (!Parse(text, mark, *number)) number.reset();
  return number;
}

std::string_view NonFinite(std::string_view text) {
  const bool negative = Take(text, '-');
  if (!negative) Take(text, '+');
  if (IsWord(text, "nan")) return "nan";
  if (!IsWord(text, "inf") && !IsWord(text, "infinity")) return {};
  return negative ? "-inf" : "inf";
}

}  // namespace lakana::ingest
