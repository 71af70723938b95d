#include "ingest/workbook/serial_dates.h"

#include <chrono>
#include <cmath>

#include <fmt/format.h>

#include "base/text.h"
#include "ingest/values/scan.h"

namespace lakana::ingest {
namespace {

constexpr std::int64_t kMillisInDay = 86'400'000;

std::string ClockText(std::int64_t millis) {
  const std::int64_t seconds = millis / 1000;
  std::string text =
      fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
  return millis % 1000 == 0 ? text : fmt::format("{}.{:03}", text, millis % 1000);
}

std::optional<std::string> DayText(std::int64_t days, Epoch epoch) {
  using std::chrono::year;
  // The first spreadsheets took 1900 for a leap year, and workbooks still count that day.
  constexpr std::int64_t kFalseLeapDay = 60;
  if (epoch == Epoch::k1900 && days == kFalseLeapDay) return "1900-02-29";
  const int last_day = days > 0 && days < kFalseLeapDay ? 31 : 30;
  const std::chrono::sys_days start =
      epoch == Epoch::k1904 ? year(1904) / 1 / 1 : year(1899) / 12 / last_day;
  const std::chrono::year_month_day date = start + std::chrono::days(days);
  if (date.year() < year(1) || date.year() > year(9999)) return std::nullopt;
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

}  // namespace

NumberFormat BuiltInFormat(std::int64_t id) {
  const auto in = [&](int first, int last) { return id >= first && id <= last; };
  if (id == 22) return NumberFormat::kDateAndTime;
  if (id == 46) return NumberFormat::kDuration;
  if (in(18, 21) || in(32, 35) || in(45, 47)) return NumberFormat::kTime;
  // The ids from 27 up are Excel's built-in date formats for East Asia and Thailand.
  return in(14, 17) || in(27, 36) || in(50, 58) || in(71, 81) ? NumberFormat::kDate
                                                              : NumberFormat::kNumber;
}

NumberFormat FormatOfCode(std::string_view code) {
  std::string letters;
  const auto take_until = [&](char close) {
    const std::string_view inside = code.substr(0, code.find(close));
    code.remove_prefix(std::min(inside.size() + 1, code.size()));
    return inside;
  };
  while (!code.empty() && code.front() != ';') {
    if (Take(code, '"')) {
      take_until('"');
    } else if (Take(code, '[')) {
      const std::string inside = AsciiLower(take_until(']'));
      if (!inside.empty() && inside.find_first_not_of("hms") == kNoPosition)
        return NumberFormat::kDuration;
    } else if (Take(code, '\\') || Take(code, '_') || Take(code, '*')) {
      code.remove_prefix(code.empty() ? 0 : 1);
    } else {
      letters += Lower(code.front());
      code.remove_prefix(1);
    }
  }
  const auto has = [&](std::string_view any) { return letters.find_first_of(any) != kNoPosition; };
  // Some programs leave a unit unquoted, as in `0.0 km`. A date has zeros only after its seconds.
  if (has("#?") || (has("0") && letters.find("s.0") == kNoPosition)) return NumberFormat::kNumber;
  if (has("hs")) return has("yd") ? NumberFormat::kDateAndTime : NumberFormat::kTime;
  return has("ymd") ? NumberFormat::kDate : NumberFormat::kNumber;
}

std::optional<std::string> SerialToText(double serial, NumberFormat format, Epoch epoch) {
  constexpr double kPastAllDates = 4e6;
  if (format == NumberFormat::kNumber || !(std::abs(serial) < kPastAllDates)) return std::nullopt;
  const std::int64_t millis = std::llround(serial * kMillisInDay);
  // A time such as 24:00 is a duration, and not a moment in the epoch's first year.
  constexpr std::int64_t kMillisInYear = 366 * kMillisInDay;
  if (format == NumberFormat::kDuration ||
      (format == NumberFormat::kTime && millis < kMillisInYear))
    return (millis < 0 ? "-" : "") + ClockText(std::abs(millis));
  const std::int64_t time = ((millis % kMillisInDay) + kMillisInDay) % kMillisInDay;
  const std::int64_t days = (millis - time) / kMillisInDay;
  // In the epoch of 1900, day 0 isn't in the calendar.
  if (days == 0 && epoch == Epoch::k1900) return ClockText(time);
  std::optional<std::string> date = DayText(days, epoch);
  if (!date || (format == NumberFormat::kDate && time == 0)) return date;
  return *date + " " + ClockText(time);
}

}  // namespace lakana::ingest
