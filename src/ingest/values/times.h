// Dates and times as people write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace lakana::ingest {

enum class DateOrder : std::uint8_t { kDayFirst, kMonthFirst, kYearFirst };

// A date, a time of day, or both.
struct Moment {
  int year = 0;
  int month = 0;
  int day = 0;
  int hour = 0;
  int minute = 0;
  int second = 0;
  int microsecond = 0;
  std::optional<int> offset_minutes;

  // How it was written.
  bool has_date = false;
  bool has_time = false;
  bool has_seconds = false;
  bool too_fine = false;     // It has a part of a microsecond.
  bool needs_order = false;  // `01/02/2024`, unlike `2024-02-01` and `1 Feb 2024`.
  bool short_year = false;   // Two digits, taken to be from 1969 to 2068.
  bool compact = false;      // `20240201`

  bool IsMidnight() const { return hour == 0 && minute == 0 && second == 0 && microsecond == 0; }

  std::int32_t DaysSince1970() const;
  // This is in UTC, and so may be negative or more than a day.
  std::int64_t MicrosecondsSinceMidnight() const;

  // These append in ISO 8601. The time includes its offset.
  void AppendDate(std::string& out) const;
  void AppendTime(std::string& out) const;
};

// Accepts only dates that exist in the calendar. `order` matters where `Moment::needs_order` is
// set.
std::optional<Moment> ParseMoment(std::string_view text, DateOrder order);

}  // namespace lakana::ingest
