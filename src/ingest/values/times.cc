#include "ingest/values/times.h"

#include <array>
#include <chrono>
#include <cstdlib>

#include "ingest/values/scan.h"

namespace lakana::ingest {
namespace {

constexpr auto kMonths =
    std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july",
                                     "august", "september", "october", "november", "december"});
constexpr auto kWeekdays = std::to_array<std::string_view>(
    {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"});
constexpr int kFirstShortYear = 69;  // As in POSIX, 69 means 1969 and 68 means 2068.
constexpr int kMicrosecondDigits = 6;

// Consumes one of `names`, or three or more of its first letters, and returns its number from 1.
template <size_t N>
std::optional<int> TakeName(std::string_view& text, const std::array<std::string_view, N>& names) {
  const auto length = static_cast<size_t>(std::ranges::find_if_not(text, IsLetter) - text.begin());
  for (size_t i = 0; length >= 3 && i < N; ++i) {
    if (length <= names[i].size() && TakeWord(text, names[i].substr(0, length))) {
      Take(text, '.');
      return static_cast<int>(i) + 1;
    }
  }
  return std::nullopt;
}

// One of a date's three parts.
struct TimePart {
  int value = 0;
  size_t digits = 0;  // 0 for a month's name.
};

std::optional<TimePart> TakePart(std::string_view& text) {
  const size_t before = text.size();
  if (const std::optional<int> value = TakeInteger(text, 1, 4)) {
    const TimePart part{*value, before - text.size()};
    if (!text.empty() && IsLetter(text.front())) {
      for (const std::string_view ordinal : {"st", "nd", "rd", "th"}) {
        if (Take(text, ordinal)) break;
      }
    }
    return part;
  }
  const std::optional<int> month = TakeName(text, kMonths);
  return month ? std::optional(TimePart{*month}) : std::nullopt;
}

// Returns the separator, with a space for `, `, or 0.
char TakeTimeSeparator(std::string_view& text) {
  if (Take(text, ", ") || Take(text, ' ')) return ' ';
  for (const char separator : {'-', '/', '.'}) {
    if (!Take(text, separator)) continue;
    if (separator == '.') Take(text, ' ');
    return separator;
  }
  return 0;
}

bool SetDate(Moment& moment, TimePart year, TimePart month, TimePart day) {
  if ((year.digits != 2 && year.digits != 4) || month.digits > 2 || day.digits == 0 ||
      day.digits > 2) {
    return false;
  }
  moment.has_date = true;
  moment.short_year = year.digits == 2;
  moment.year = year.value;
  if (moment.short_year) moment.year += year.value < kFirstShortYear ? 2000 : 1900;
  moment.month = month.value;
  moment.day = day.value;
  return moment.year > 0 && (std::chrono::year(moment.year) / moment.month / moment.day).ok();
}

bool TakeDate(std::string_view& text, DateOrder order, Moment& moment) {
  if (TakeName(text, kWeekdays) && TakeTimeSeparator(text) != ' ') return false;
  if (const std::optional<int> all = TakeInteger(text, 8, 8)) {
    moment.compact = true;
    return SetDate(moment, {*all / 10000, 4}, {*all / 100 % 100, 2}, {*all % 100, 2});
  }
  const std::optional<TimePart> first = TakePart(text);
  const char separator = TakeTimeSeparator(text);
  if (!first || separator == 0) return false;
  const std::optional<TimePart> second = TakePart(text);
  const char next_separator = TakeTimeSeparator(text);
  const std::optional<TimePart> third = TakePart(text);
  if (!second || next_separator == 0 || !third) return false;

  if (first->digits == 0) return SetDate(moment, *third, *first, *second);
  const bool named = second->digits == 0;
  if (!named && (separator != next_separator || separator == ' ')) return false;
  if (first->digits == 4) return SetDate(moment, *first, *second, *third);
  moment.needs_order = !named;
  if (order == DateOrder::kYearFirst && (!named || third->digits != 4)) {
    return SetDate(moment, *first, *second, *third);
  }
  return named || order == DateOrder::kDayFirst ? SetDate(moment, *third, *second, *first)
                                                : SetDate(moment, *third, *first, *second);
}

bool TakeFraction(std::string_view& text, Moment& moment) {
  if (!Take(text, '.') && !Take(text, ',')) return true;
  int digits = 0;
  for (; !text.empty() && IsDigit(text.front()); text.remove_prefix(1), ++digits) {
    if (digits < kMicrosecondDigits) {
      moment.microsecond = (moment.microsecond * 10) + (text.front() - '0');
    } else if (text.front() != '0') {
      moment.too_fine = true;
    }
  }
  for (int i = digits; i < kMicrosecondDigits; ++i) moment.microsecond *= 10;
  return digits > 0;
}

bool TakeTime(std::string_view& text, Moment& moment) {
  moment.has_time = true;
  moment.hour = TakeInteger(text, 1, 2).value_or(-1);
  if (moment.hour < 0 || !Take(text, ':')) return false;
  moment.minute = TakeInteger(text, 2, 2).value_or(60);
  moment.has_seconds = Take(text, ':');
  if (moment.has_seconds) {
    moment.second = TakeInteger(text, 2, 2).value_or(60);
    if (!TakeFraction(text, moment)) return false;
  }
  if (!Take(text, ' ')) Take(text, "\u202f");
  const bool afternoon = TakeWord(text, "pm");
  if (afternoon || TakeWord(text, "am")) {
    if (moment.hour < 1 || moment.hour > 12) return false;
    moment.hour = (moment.hour % 12) + (afternoon ? 12 : 0);
    Take(text, ' ');
  }
  return moment.hour < 24 && moment.minute < 60 && moment.second < 60;
}

bool TakeOffset(std::string_view& text, Moment& moment) {
  if (TakeWord(text, "z") || TakeWord(text, "utc") || TakeWord(text, "gmt")) {
    moment.offset_minutes = 0;
  }
  const bool west = Take(text, '-');
  if (!west && !Take(text, '+')) return true;
  const int hours = TakeInteger(text, 2, 2).value_or(24);
  const int minutes = Take(text, ':') || !text.empty() ? TakeInteger(text, 2, 2).value_or(60) : 0;
  moment.offset_minutes = ((hours * 60) + minutes) * (west ? -1 : 1);
  return hours < 24 && minutes < 60;
}

// Appends `before`, unless it is 0, and then `value` with leading zeros.
void AppendField(std::string& out, char before, int value, size_t digits = 2) {
  if (before != 0) out += before;
  out.append(digits, '0');
  for (size_t at = out.size(); value > 0; value /= 10) {
    out[--at] = static_cast<char>('0' + (value % 10));
  }
}

}  // namespace

std::int32_t Moment::DaysSince1970() const {
  const std::chrono::sys_days date = std::chrono::year(year) / month / day;
  return static_cast<std::int32_t>(date.time_since_epoch().count());
}

std::int64_t Moment::MicrosecondsSinceMidnight() const {
  const std::int64_t minutes = (hour * 60) + minute - offset_minutes.value_or(0);
  return (((minutes * 60) + second) * 1'000'000) + microsecond;
}

void Moment::AppendDate(std::string& out) const {
  AppendField(out, 0, year, 4);
  AppendField(out, '-', month);
  AppendField(out, '-', day);
}

void Moment::AppendTime(std::string& out) const {
  AppendField(out, 0, hour);
  AppendField(out, ':', minute);
  AppendField(out, ':', second);
  if (microsecond != 0) AppendField(out, '.', microsecond, kMicrosecondDigits);
  if (!offset_minutes) return;
  AppendField(out, *offset_minutes < 0 ? '-' : '+', std::abs(*offset_minutes) / 60);
  AppendField(out, ':', std::abs(*offset_minutes) % 60);
}

std::optional<Moment> ParseMoment(std::string_view text, DateOrder order) {
  Moment moment;
  if (text.substr(0, 3).find(':') != std::string_view::npos) {
    return TakeTime(text, moment) && text.empty() ? std::optional(moment) : std::nullopt;
  }
  if (!TakeDate(text, order, moment)) return std::nullopt;
  if (text.empty()) return moment;
  if (!Take(text, 'T') && !Take(text, 't') && !Take(text, ", ") && !Take(text, ' ')) {
    return std::nullopt;
  }
  const bool valid = TakeTime(text, moment) && TakeOffset(text, moment) && text.empty();
  return valid ? std::optional(moment) : std::nullopt;
}

}  // namespace lakana::ingest
