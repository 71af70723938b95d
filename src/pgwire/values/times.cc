#include "pgwire/values/times.h"

#include <array>
#include <chrono>

namespace lakana::pgwire {
namespace {

void AppendPadded(std::string& out, uint64_t number, size_t width) {
  std::array<char, 20> digits{};  // From the least significant.
  size_t count = 0;
  for (; number != 0 || count < width; number /= 10)
    digits[count++] = static_cast<char>('0' + (number % 10));
  while (count > 0) out += digits[--count];
}

// Returns whether the year is BC.
bool AppendDay(std::string& out, int64_t days) {
  // The standard library's years end at 32,767, but the calendar repeats every 400 years.
  constexpr int64_t kDaysIn400Years = 146'097;
  const std::chrono::year_month_day day(
      std::chrono::sys_days(std::chrono::days(days % kDaysIn400Years)));
  const int64_t year = static_cast<int>(day.year()) + (days / kDaysIn400Years * 400);
  AppendPadded(out, year > 0 ? year : 1 - year, 4);
  out += '-';
  AppendPadded(out, static_cast<unsigned>(day.month()), 2);
  out += '-';
  AppendPadded(out, static_cast<unsigned>(day.day()), 2);
  return year <= 0;
}

bool AppendIfInfinite(std::string& out, int64_t value, int64_t infinity) {
  if (value > -infinity && value < infinity) return false;
  out += value > 0 ? "infinity" : "-infinity";
  return true;
}

}  // namespace

void AppendDate(std::string& out, int32_t days) {
  if (!AppendIfInfinite(out, days, INT32_MAX) && AppendDay(out, days)) out += " BC";
}

void AppendTimestamp(std::string& out, int64_t micros, std::string_view zone) {
  if (AppendIfInfinite(out, micros, INT64_MAX)) return;
  const int64_t rest = micros % kMicrosPerDay;
  const bool is_bc = AppendDay(out, (micros / kMicrosPerDay) - (rest < 0 ? 1 : 0));
  out += ' ';
  AppendTime(out, rest < 0 ? rest + kMicrosPerDay : rest);
  out += zone;
  if (is_bc) out += " BC";
}

void AppendTime(std::string& out, uint64_t micros) {
  const uint64_t seconds = micros / 1'000'000;
  AppendPadded(out, seconds / 3600, 2);
  out += ':';
  AppendPadded(out, seconds / 60 % 60, 2);
  out += ':';
  AppendPadded(out, seconds % 60, 2);
  if (micros % 1'000'000 == 0) return;
  out += '.';
  AppendPadded(out, micros % 1'000'000, 6);
  while (out.back() == '0') out.pop_back();
}

// A positive part after a negative one has a plus sign.
void AppendInterval(std::string& out, const engine::Interval& interval) {
  const size_t start = out.size();
  bool follows_negative = false;
  const auto begin_part = [&](int64_t value) {
    if (out.size() > start) out += ' ';
    if (value < 0) out += '-';
    if (value > 0 && follows_negative) out += '+';
    follows_negative = value < 0;
    return value < 0 ? -static_cast<uint64_t>(value) : static_cast<uint64_t>(value);
  };
  const auto append_part = [&](int32_t value, const char* unit) {
    if (value == 0) return;
    AppendPadded(out, begin_part(value), 1);
    out += unit;
    if (value != 1) out += 's';
  };
  append_part(interval.months / 12, " year");
  append_part(interval.months % 12, " mon");
  append_part(interval.days, " day");
  if (interval.micros != 0 || out.size() == start) AppendTime(out, begin_part(interval.micros));
}

}  // namespace lakana::pgwire
