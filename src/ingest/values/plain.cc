#include "ingest/values/plain.h"

#include <array>
#include <bit>
#include <charconv>
#include <chrono>

namespace lakana::ingest {
namespace {

constexpr int kMostPlainDigits = 19;
constexpr int kMostPlainPlaces = 21;
constexpr int kMantissaBits = 53;
constexpr std::uint64_t kExactInDouble = std::uint64_t{1} << kMantissaBits;
constexpr std::uint64_t kAlwaysPrintsTheSame = 1'000'000'000'000'000;  // 15 digits do.
constexpr int kFirstIntegerShape = 8;
constexpr int kFirstFractionShape = 64;

template <typename T>
constexpr auto PowersOfTen() {
  std::array<T, kMostPlainPlaces + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}
constexpr auto kRealPowers = PowersOfTen<double>();
constexpr auto kWidePowers = PowersOfTen<__int128_t>();

// Whether `real`, printed with `places` decimal places, gives `digits`.
bool PrintsAs(double real, std::uint64_t digits, std::ptrdiff_t places) {
  // `real` is `mantissa` divided by two to the `shift`.
  constexpr std::uint64_t kLeadingBit = kExactInDouble / 2;
  constexpr int kShiftOfZeroExponent = 1075;
  const auto bits = std::bit_cast<std::uint64_t>(real);
  const auto mantissa = static_cast<std::int64_t>((bits % kLeadingBit) + kLeadingBit);
  const int shift = kShiftOfZeroExponent - static_cast<int>(bits / kLeadingBit);
  if (shift < 1) return false;
  const __int128_t error = (mantissa * kWidePowers[places]) - (__int128_t{digits} << shift);
  return (error < 0 ? -error : error) < (__int128_t{1} << (shift - 1));
}

const char* AddDigits(const char* at, const char* end, std::uint64_t& digits) {
  for (; at != end && IsDigit(*at); ++at) digits = (digits * 10) + (*at - '0');
  return at;
}

// Returns the two digits at `at` as a number, or more than 9,999 if they aren't digits.
int TwoDigits(const char* at) {
  return IsDigit(at[0]) && IsDigit(at[1]) ? ((at[0] - '0') * 10) + (at[1] - '0') : 10'000;
}

}  // namespace

void Plain::FinishTimestamp(std::int64_t seconds, std::string_view text) {
  constexpr size_t kMicrosecondPlaces = 6;
  std::int64_t micros = seconds * 1'000'000;
  if (Take(text, '.')) {
    const size_t before = text.size();
    const std::optional<int> fraction = TakeInteger(text, 1, kMicrosecondPlaces);
    if (!fraction) return;
    const size_t missing = kMicrosecondPlaces - (before - text.size());
    micros += *fraction * static_cast<std::int64_t>(kWidePowers[missing]);
  }
  if (text.empty()) return Set(Form::kTimestamp, micros);
  if (text == "Z") return Set(Form::kTimestampTz, micros);
  const bool has_minutes = text.size() == 6 && text[3] == ':';
  if ((text[0] != '+' && text[0] != '-') || (text.size() != 3 && !has_minutes)) return;
  const std::int64_t hours = TwoDigits(&text[1]);
  const std::int64_t minutes = has_minutes ? TwoDigits(&text[4]) : 0;
  if (hours > 23 || minutes > 59) return;
  const std::int64_t offset = ((hours * 60) + minutes) * 60'000'000;
  return Set(Form::kTimestampTz, text[0] == '+' ? micros - offset : micros + offset);
}

void Plain::ParseMoment(std::string_view text, int year) {
  constexpr size_t kDateSize = 10;
  constexpr size_t kTimestampSize = 19;
  if (text.size() < kDateSize || text[7] != '-' || year == 0) return;
  const int month = TwoDigits(&text[5]);
  const int day = TwoDigits(&text[8]);
  const std::chrono::year_month_day date = std::chrono::year(year) / month / day;
  if (month > 12 || day > 31 || !date.ok()) return;
  const std::int64_t days = std::chrono::sys_days(date).time_since_epoch().count();
  if (text.size() == kDateSize) return Set(Form::kDate, days);
  if (text.size() < kTimestampSize || (text[10] != ' ' && text[10] != 'T') || text[13] != ':' ||
      text[16] != ':') {
    return;
  }
  const int hour = TwoDigits(&text[11]);
  const int minute = TwoDigits(&text[14]);
  const int second = TwoDigits(&text[17]);
  if (hour > 23 || minute > 59 || second > 59) return;
  return FinishTimestamp((((((days * 24) + hour) * 60) + minute) * 60) + second,
                         text.substr(kTimestampSize));
}

void Plain::ParseFigures(std::string_view text) {
  const bool negative = text.front() == '-';
  const char* const start = text.data() + (negative ? 1 : 0);
  const char* const end = text.data() + text.size();
  std::uint64_t digits = 0;  // It wraps around for a number that is then refused as too long.
  const char* const point = AddDigits(start, end, digits);
  std::ptrdiff_t whole = point - start;
  if (whole == 4 && point != end && *point == '-' && !negative)
    return ParseMoment(text, static_cast<int>(digits));
  if (whole == 0 || (*start == '0' && --whole > 0)) return;

  std::ptrdiff_t written_places = 0;
  if (point != end) {
    written_places = end - point - 1;
    if (*point != '.' || written_places == 0 || AddDigits(point + 1, end, digits) != end) return;
  }
  if (whole + written_places > kMostPlainDigits) {
    const bool is_small = whole == 0 && written_places <= kMostPlainPlaces &&
                          text.substr(point - text.data()).starts_with(".00");
    if (!is_small) return;
  }
  if (digits > INT64_MAX || (negative && digits == 0)) return;

  std::ptrdiff_t needed_places = written_places;
  for (; needed_places > 0 && digits % 10 == 0; --needed_places) digits /= 10;
  auto magnitude = static_cast<double>(static_cast<std::int64_t>(digits));
  if (written_places == 0) {
    const bool is_wide = digits > kExactInDouble;
    form = is_wide ? Form::kWideInteger : Form::kInteger;
    shape = kFirstIntegerShape + (whole * 2) + (is_wide ? 1 : 0);
  } else {
    magnitude /= kRealPowers[needed_places];
    if (digits > kExactInDouble) std::from_chars(start, end, magnitude);
    if (digits >= kAlwaysPrintsTheSame && !PrintsAs(magnitude, digits, needed_places)) return;
    form = Form::kFraction;
    // With three places, the point may also be a thousands separator.
    shape = kFirstFractionShape + (((whole * (kMostPlainPlaces + 1)) + needed_places) * 2) +
            (written_places == 3 ? 1 : 0);
  }
  value = static_cast<std::int64_t>(negative ? 0 - digits : digits);
  real = negative ? -magnitude : magnitude;
  whole_digits = static_cast<std::uint8_t>(whole);
  places = static_cast<std::uint8_t>(needed_places);
}

}  // namespace lakana::ingest
