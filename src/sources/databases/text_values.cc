#include "sources/databases/text_values.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <optional>

#include <fmt/format.h>

#include "base/formats/period.h"
#include "base/text.h"

namespace lakana::sources {
namespace {

using iceberg::Int128;

constexpr int64_t kMicrosInSecond = 1'000'000;

bool IsDecimalDigit(char c) { return c >= '0' && c <= '9'; }

template <typename T>
bool AddIfAny(engine::PipedColumn& column, const std::optional<T>& value) {
  if (value) column.Add(*value);
  return value.has_value();
}

template <typename T>
std::optional<T> ParseWhole(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// Returns the number times 10^scale, if that is whole and has at most `precision` digits.
std::optional<Int128> ParseScaled(std::string_view text, int precision, int scale) {
  const bool is_negative = text.starts_with('-');
  if (is_negative) text.remove_prefix(1);
  Int128 value = 0;
  int64_t digits = 0;  // How many significant digits `value` has so far.
  int64_t zeros = 0;   // How many zeros were read after them, which `value` doesn't have yet.
  int64_t shift = scale;
  bool has_point = false;
  size_t at = 0;
  for (; at < text.size() && text[at] != 'e' && text[at] != 'E'; ++at) {
    if (text[at] == '.' && !std::exchange(has_point, true)) continue;
    if (!IsDecimalDigit(text[at])) return std::nullopt;
    if (has_point) --shift;
    if (text[at] == '0') {
      if (digits > 0) ++zeros;
      continue;
    }
    digits += zeros + 1;
    if (digits > precision) return std::nullopt;
    for (; zeros > 0; --zeros) value *= 10;
    value = (value * 10) + (text[at] - '0');
  }
  if (at == (has_point ? 1U : 0U)) return std::nullopt;
  if (at < text.size()) {
    const std::string_view rest = text.substr(at + 1);
    const auto exponent = ParseWhole<int32_t>(rest.substr(rest.starts_with('+') ? 1 : 0));
    if (!exponent) return std::nullopt;
    shift += *exponent;
  }
  if (value == 0) return value;
  shift += zeros;
  if (shift < 0 || digits + shift > precision) return std::nullopt;
  for (; shift > 0; --shift) value *= 10;
  return is_negative ? -value : value;
}

// It also takes `5.00`.
template <typename T>
std::optional<T> ParseExactInteger(std::string_view text) {
  if (const auto plain = ParseWhole<T>(text)) return plain;
  const auto wide = ParseScaled(text, iceberg::kMaxDecimalDigits, 0);
  if (!wide || static_cast<T>(*wide) != *wide) return std::nullopt;
  return static_cast<T>(*wide);
}

// Reads the parts of an ISO 8601 date and time, from left to right.
class TimeText {
 public:
  explicit TimeText(std::string_view text) : rest_(text) {}

  bool IsAllRead() const { return is_valid_ && rest_.empty(); }

  bool Skip(char mark) {
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  int64_t Days() {
    const int year = Number(4, 9999);
    const unsigned month = After('-', 12);
    const unsigned day = After('-', 31);
    const std::chrono::year_month_day date{std::chrono::year(year), std::chrono::month(month),
                                           std::chrono::day(day)};
    is_valid_ = is_valid_ && date.ok();
    return is_valid_ ? std::chrono::sys_days(date).time_since_epoch().count() : 0;
  }

  int64_t MicrosOfDay() {
    int64_t seconds = int64_t{Number(2, 23)} * 3600;
    seconds += int64_t{After(':', 59)} * 60;
    if (Skip(':')) seconds += Number(2, 59);
    int64_t micros = seconds * kMicrosInSecond;
    if (!Skip('.')) return micros;
    for (int64_t unit = kMicrosInSecond / 10; !rest_.empty() && IsDecimalDigit(rest_[0]);
         unit /= 10)
      micros += unit * Number(1, unit > 0 ? 9 : 0);
    return micros;
  }

  int64_t OffsetMicros() {
    Skip(' ');
    const bool is_west = Skip('-');
    if (!is_west && !Skip('+')) {
      Skip('Z');
      return 0;
    }
    int64_t minutes = int64_t{Number(2, 23)} * 60;
    if (Skip(':') || !rest_.empty()) minutes += Number(2, 59);
    return (is_west ? -minutes : minutes) * 60 * kMicrosInSecond;
  }

 private:
  int Number(size_t digits, int most) {
    int number = 0;
    for (; digits > 0 && !rest_.empty() && IsDecimalDigit(rest_[0]); --digits) {
      number = (number * 10) + (rest_[0] - '0');
      rest_.remove_prefix(1);
    }
    is_valid_ = is_valid_ && digits == 0 && number <= most;
    return number;
  }

  int After(char mark, int most) {
    is_valid_ = Skip(mark) && is_valid_;
    return Number(2, most);
  }

  std::string_view rest_;
  bool is_valid_ = true;
};

bool AddTimeFromText(engine::PipedColumn& column, std::string_view text) {
  using enum iceberg::TypeId;
  const iceberg::TypeId type = column.type().id;
  TimeText parts(text);
  const int64_t days = type == kTime ? 0 : parts.Days();
  const bool has_time = type == kTime || parts.Skip(' ') || parts.Skip('T');
  const int64_t micros = has_time ? parts.MicrosOfDay() : 0;
  const int64_t offset = has_time ? parts.OffsetMicros() : 0;
  if (!parts.IsAllRead() || (offset != 0 && type != kTimestampTz) || (micros != 0 && type == kDate))
    return false;
  if (type == kDate) {
    column.Add(static_cast<int32_t>(days));
  } else {
    column.Add<int64_t>((days * kMicrosPerDay) + micros - offset);
  }
  return true;
}

bool AddUuidFromText(engine::PipedColumn& column, std::string_view text) {
  std::array<unsigned char, 16> bytes{};
  for (unsigned char& byte : bytes) {
    if (text.starts_with('-')) text.remove_prefix(1);
    if (text.size() < 2 ||
        std::from_chars(text.data(), text.data() + 2, byte, 16).ptr != text.data() + 2)
      return false;
    text.remove_prefix(2);
  }
  if (text.empty()) column.AddUuid(reinterpret_cast<const char*>(bytes.data()));
  return text.empty();
}

bool IsUtf8Text(std::string_view text) {
  unsigned char all = 0;
  for (const char c : text) all |= c;
  return all < 0x80 || !FindInvalidUtf8(text);
}

std::string SignificantDigits(std::string_view number) {
  std::string digits(number.substr(0, number.find_first_of("eE")));
  std::erase_if(digits, [](char c) { return !IsDecimalDigit(c); });
  digits.erase(digits.find_last_not_of('0') + 1);
  return digits.erase(0, digits.find_first_not_of('0'));
}

// A number of another type fits if it would be printed with the same digits again.
template <typename T>
std::optional<T> ParseFloating(std::string_view text, bool is_converted) {
  const auto value = ParseWhole<T>(text);
  if (!value || !is_converted) return value;
  const std::string digits = SignificantDigits(text);
  const auto prints_alike = [&](auto number) {
    return SignificantDigits(fmt::format("{}", number)) == digits;
  };
  return prints_alike(*value) || prints_alike(double{*value}) ? value : std::nullopt;
}

bool AddIfExact(engine::PipedColumn& column, std::string_view text, bool is_converted) {
  using enum iceberg::TypeId;
  const iceberg::Type& type = column.type();
  switch (type.id) {
    case kBoolean: {
      const bool is_true = text == "1" || text == "true";
      return (is_true || text == "0" || text == "false") && AddIfAny<bool>(column, is_true);
    }
    case kInt:
      return AddIfAny(column, ParseExactInteger<int32_t>(text));
    case kLong:
      return AddIfAny(column, ParseExactInteger<int64_t>(text));
    case kFloat:
      return AddIfAny(column, ParseFloating<float>(text, is_converted));
    case kDouble:
      return AddIfAny(column, ParseFloating<double>(text, is_converted));
    case kDecimal: {
      const auto unscaled = ParseScaled(text, type.precision, type.scale);
      if (unscaled) column.AddDecimal(*unscaled);
      return unscaled.has_value();
    }
    case kDate:
    case kTime:
    case kTimestamp:
    case kTimestampTz:
      return AddTimeFromText(column, text);
    case kUuid:
      return AddUuidFromText(column, text);
    case kString:
    case kBinary:
      if (type.id == kString && !IsUtf8Text(text)) return false;
      column.AddBytes(text);
      return true;
    default:
      return false;
  }
}

}  // namespace

void AddFromText(engine::PipedColumn& out, const RemoteColumn& column, std::string_view text) {
  if (!AddIfExact(out, text, out.type().id != column.natural.id))
    throw UnreadableText(column, text);
}

Error UnreadableValue(const RemoteColumn& column, std::string_view what) {
  std::string better = column.natural.ToString();
  if (better == column.type.ToString())
    better = column.type.id == iceberg::TypeId::kString ? "binary" : "string";
  if (better.find(',') != kNoPosition) better = '"' + better + '"';
  return {ErrorKind::kInvalid,
          fmt::format("column `{}` holds {}, which the type {} can't hold", column.name, what,
                      column.type.ToString()),
          fmt::format("to keep every value, put `{}: {{type: {}}}` under `columns`; or convert the "
                      "column in a `query`",
                      column.name, better)};
}

Error UnreadableText(const RemoteColumn& column, std::string_view text) {
  constexpr size_t kMostCharacters = 60;
  const std::string_view start = Prefix(text, kMostCharacters);
  return UnreadableValue(column, fmt::format("`{}{}`", EscapeControls(start),
                                             start.size() < text.size() ? "..." : ""));
}

}  // namespace lakana::sources
