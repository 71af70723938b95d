#include "base/formats/period.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include <fmt/format.h>

#include "base/error.h"
#include "base/formats/units.h"
#include "base/text.h"

namespace lakana {
namespace {

using BoundKind = PeriodBound::Kind;

constexpr int64_t kMicrosPerSecond = 1'000'000;
constexpr int64_t kMicrosPerMinute = 60 * kMicrosPerSecond;
constexpr size_t kFractionDigits = 6;

// Removes one of `characters` from the start of `text`, if it has one there.
bool SkipOneOf(std::string_view& text, std::string_view characters) {
  if (text.empty() || characters.find(text.front()) == kNoPosition) return false;
  text.remove_prefix(1);
  return true;
}

size_t LeadingDigits(std::string_view text) {
  return std::min(text.find_first_not_of("0123456789"), text.size());
}

// Removes exactly `count` digits from the start of `text`. Fails if their value is above `most`.
bool TakeDigits(std::string_view& text, size_t count, int most, int& value) {
  if (LeadingDigits(text) < count) return false;
  value = 0;
  for (const char digit : text.substr(0, count)) value = (value * 10) + (digit - '0');
  text.remove_prefix(count);
  return value <= most;
}

std::optional<int64_t> TakeDate(std::string_view& text) {
  int year = 0;
  int month = 0;
  int day = 0;
  if (!TakeDigits(text, 4, 9999, year) || !SkipOneOf(text, "-") ||
      !TakeDigits(text, 2, 12, month) || !SkipOneOf(text, "-") || !TakeDigits(text, 2, 31, day))
    return std::nullopt;
  const auto date = std::chrono::year(year) / month / day;
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count() * kMicrosPerDay;
}

std::optional<int64_t> TakeTimeOfDay(std::string_view& text) {
  int hour = 0;
  int minute = 0;
  int second = 0;
  int micros = 0;
  if (!TakeDigits(text, 2, 23, hour) || !SkipOneOf(text, ":") || !TakeDigits(text, 2, 59, minute) ||
      (SkipOneOf(text, ":") && !TakeDigits(text, 2, 59, second)))
    return std::nullopt;
  if (SkipOneOf(text, ".")) {
    const size_t digits = std::min(LeadingDigits(text), kFractionDigits);
    TakeDigits(text, digits, kMicrosPerSecond, micros);
    for (size_t i = digits; i < kFractionDigits; ++i) micros *= 10;
  }
  return (((hour * 60) + minute) * kMicrosPerMinute) + (second * kMicrosPerSecond) + micros;
}

// Reads `Z`, `+01`, `+0100` or `+01:00`, as minutes.
std::optional<int> ParseUtcOffset(std::string_view text) {
  if (text == "Z" || text == "z") return 0;
  const int sign = text.starts_with('-') ? -1 : 1;
  int hours = 0;
  int minutes = 0;
  if (!SkipOneOf(text, "+-") || !TakeDigits(text, 2, 23, hours)) return std::nullopt;
  if ((SkipOneOf(text, ":") || !text.empty()) && !TakeDigits(text, 2, 59, minutes))
    return std::nullopt;
  return text.empty() ? std::optional(sign * ((hours * 60) + minutes)) : std::nullopt;
}

// Returns the start of the day or of the whole number that holds a key.
std::optional<PeriodBound> FloorOfKey(std::string_view key) {
  if (std::string_view rest = key; const auto day = TakeDate(rest)) {
    if (rest.find("BC") != kNoPosition) return std::nullopt;
    return PeriodBound{BoundKind::kLocalTime, *day};
  }
  const size_t point = key.find('.');
  const auto whole = ParseInteger(key.substr(0, point));
  if (!whole || *whole == INT64_MIN || *whole == INT64_MAX) return std::nullopt;
  const bool rounds_down = key.starts_with('-') && point != kNoPosition &&
                           key.find_first_not_of('0', point + 1) != kNoPosition;
  return PeriodBound{BoundKind::kNumber, *whole - (rounds_down ? 1 : 0)};
}

PeriodBound ReadBoundOption(std::string_view option, const std::string& text) {
  if (const auto bound = ParsePeriodBound(text)) return *bound;
  throw Error(ErrorKind::kUsage,
              fmt::format("`{}` must be a date, a time or a whole number, not `{}`", option, text),
              "write it as in `2026-03-01`, `2026-03-01T08:30`, `2026-03-01T08:30+01:00` or `500`");
}

// The length of a period. It is unsigned, since it may not fit an int64_t.
uint64_t LengthOf(const Period& period) {
  return static_cast<uint64_t>(period.to.value) - static_cast<uint64_t>(period.from.value);
}

uint64_t ReadStepOption(const std::string& text, const Period& whole) {
  if (text.empty()) return LengthOf(whole);
  const bool is_number = whole.from.kind == BoundKind::kNumber;
  const int64_t step = is_number
                           ? ParseInteger(text).value_or(0)
                           : ParseLookback(text).value_or(Lookback()).seconds * kMicrosPerSecond;
  if (step > 0) return step;
  throw Error(ErrorKind::kUsage,
              fmt::format("`--step` must be {}, not `{}`",
                          is_number ? "a whole number from 1 up" : "a duration", text),
              is_number ? "count it in the key's own unit, as `--from` does"
                        : "write days, hours, minutes and seconds, as in `7d` or `12h`");
}

}  // namespace

std::string PeriodBound::Text() const {
  if (kind == Kind::kNumber) return std::to_string(value);
  const std::chrono::sys_time<std::chrono::microseconds> time(
      std::chrono::microseconds(value + (offset_minutes * kMicrosPerMinute)));
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  std::string text =
      fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                  static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
  if (IsDate()) return text;
  const int64_t micros = (time - day).count();
  const int64_t seconds = micros / kMicrosPerSecond;
  text += fmt::format("T{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
  if (micros % kMicrosPerSecond != 0) text += fmt::format(".{:06}", micros % kMicrosPerSecond);
  if (kind == Kind::kLocalTime) return text;
  const int minutes = std::abs(offset_minutes);
  return text +
         fmt::format("{}{:02}:{:02}", offset_minutes < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

std::optional<PeriodBound> ParsePeriodBound(std::string_view text) {
  text = Trim(text);
  if (const auto number = ParseInteger(text)) return PeriodBound{BoundKind::kNumber, *number};
  const auto day = TakeDate(text);
  if (!day) return std::nullopt;
  if (text.empty()) return PeriodBound{BoundKind::kLocalTime, *day};
  const auto time = SkipOneOf(text, "Tt ") ? TakeTimeOfDay(text) : std::nullopt;
  if (!time) return std::nullopt;
  if (text.empty()) return PeriodBound{BoundKind::kLocalTime, *day + *time};
  const auto offset = ParseUtcOffset(Trim(text));
  if (!offset) return std::nullopt;
  return PeriodBound{BoundKind::kZonedTime, *day + *time - (*offset * kMicrosPerMinute), *offset};
}

std::string Period::Options() const {
  return fmt::format("--from {} --to {}", from.Text(), to.Text());
}

std::optional<Period> PeriodAround(std::string_view lowest, std::string_view highest) {
  const std::optional<PeriodBound> from = FloorOfKey(lowest);
  std::optional<PeriodBound> to = FloorOfKey(highest);
  if (!from || !to) return std::nullopt;
  to->value += to->kind == BoundKind::kNumber ? 1 : kMicrosPerDay;
  if (!ParsePeriodBound(to->Text())) return std::nullopt;  // It lies after the year 9999.
  return Period{*from, *to};
}

Period Backfill::Whole() const {
  const Period whole{ReadBoundOption("--from", from), ReadBoundOption("--to", to)};
  if (whole.from.kind != whole.to.kind) {
    throw Error(ErrorKind::kUsage,
                fmt::format("`--from {}` and `--to {}` are of different kinds", from, to),
                "give two numbers, two times without a zone, or two times with one");
  }
  if (whole.from.value >= whole.to.value) {
    throw Error(ErrorKind::kUsage, fmt::format("`--to {}` isn't after `--from {}`", to, from),
                "the period includes `--from` and excludes `--to`, so one day is `--from "
                "2026-03-01 --to 2026-03-02`");
  }
  return whole;
}

int64_t Backfill::Pieces() const {
  constexpr int64_t kMostPieces = 10'000;
  const Period whole = Whole();
  const uint64_t pieces = ((LengthOf(whole) - 1) / ReadStepOption(step, whole)) + 1;
  if (pieces <= kMostPieces) return static_cast<int64_t>(pieces);
  throw Error(ErrorKind::kUsage,
              fmt::format("`--step {}` divides the period into more than {}", step,
                          Count(kMostPieces, "piece")),
              "take longer steps, since each piece is a run");
}

Period Backfill::Piece() const {
  Period period = Whole();
  const uint64_t length = ReadStepOption(step, period);
  const auto start = static_cast<uint64_t>(period.from.value) + (length * (piece - 1));
  period.from.value = static_cast<int64_t>(start);
  if (piece == Pieces()) return period;
  period.to = period.from;
  period.to.value = static_cast<int64_t>(start + length);
  return period;
}

}  // namespace lakana
