#include "project/manifest/schedule.h"

#include <algorithm>
#include <array>
#include <vector>

#include <cctz/civil_time.h>
#include <cctz/time_zone.h>
#include <fmt/format.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/settings.h"
#include "base/text.h"
#include "platform/install.h"

namespace lakana::project {
namespace {

using Instant = cctz::time_point<cctz::seconds>;

// cctz would also open a path, the machine's own `localtime`, or a zone under `right/`.
bool LooksLikeZone(const std::string& name) {
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  const auto is_allowed = [&](char c) {
    return is_capital(c) || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ||
           std::string_view("/_+-").find(c) != std::string_view::npos;
  };
  return !name.empty() && is_capital(name.front()) && std::ranges::all_of(name, is_allowed);
}

// The machine's database comes first, since its updates bring new rules. A portable build has its
// own.
std::array<fs::path, 2> ZoneFolders() {
  const std::string named = EnvironmentVariable("TZDIR").value_or("");
  return {named.empty() ? "/usr/share/zoneinfo" : fs::absolute(named), OwnFiles() / "zoneinfo"};
}

std::string ZoneHint(const std::string& name) {
  const auto folders = ZoneFolders();
  const fs::path list = folders[fs::exists(folders[0] / "zone.tab") ? 0 : 1] / "zone.tab";
  if (!fs::exists(list)) return "install the time zone database: Debian's package is tzdata";
  const std::string wanted = "/" + AsciiLower(ReplaceAll(name, " ", "_"));
  std::vector<std::string> zones = {"UTC"};
  for (const std::string& line : Split(ReadFile(list), '\n')) {
    const std::vector<std::string> cells = Split(line, '\t');
    if (cells.size() > 2 && !line.starts_with('#')) zones.push_back(cells[2]);
  }
  for (const std::string& zone : zones) {
    if (AsciiLower("/" + zone).ends_with(wanted)) return fmt::format("did you mean `{}`?", zone);
  }
  const std::string nearest = Suggest(name, zones);
  return nearest.empty() ? "name a place, such as `Europe/Oslo` or `America/New_York`, or `UTC`"
                         : nearest;
}

cctz::time_zone LoadZone(const std::string& name) {
  cctz::time_zone zone;
  if (name == "UTC") return cctz::utc_time_zone();
  for (const fs::path& folder : ZoneFolders()) {
    if (LooksLikeZone(name) && cctz::load_time_zone(folder / name, &zone)) return zone;
  }
  throw Error(ErrorKind::kInvalid, fmt::format("there is no time zone `{}`", Prefix(name, 60)),
              ZoneHint(name));
}

// The first minute from `time` on that matches. ParseCron has made sure that there is one.
cctz::civil_minute NextMatch(const Cron& cron, cctz::civil_minute time) {
  while (true) {
    const cctz::civil_day day(time);
    const int weekday = (static_cast<int>(cctz::get_weekday(day)) + 1) % 7;
    if (!cron.MatchesDate(time.month(), time.day(), weekday)) {
      time = day + 1;
    } else if (!cron.hours[time.hour()]) {
      time = cctz::civil_hour(time) + 1;
    } else if (!cron.minutes[time.minute()]) {
      ++time;
    } else {
      return time;
    }
  }
}

// The moments at which a matching time of day fires.
std::vector<Instant> Firings(const cctz::time_zone::civil_lookup& lookup, bool follows_elapsed) {
  using enum cctz::time_zone::civil_lookup::civil_kind;
  if (lookup.kind == SKIPPED)
    return follows_elapsed ? std::vector<Instant>() : std::vector{lookup.trans};
  if (lookup.kind == REPEATED && follows_elapsed) return {lookup.pre, lookup.post};
  return {lookup.pre};
}

}  // namespace

void CheckTimeZone(const std::string& name) { LoadZone(name); }

int64_t NextTime(const Cron& cron, const std::string& zone_name, int64_t millis) {
  // When the clock goes back, an earlier time of day comes again. No zone goes back by more than
  // this.
  constexpr int kLookBackMinutes = 3 * 60;
  const cctz::time_zone zone = LoadZone(zone_name);
  const Instant after(std::chrono::floor<cctz::seconds>(Millis(millis)));
  Instant best = Instant::max();
  for (auto time = cctz::civil_minute(cctz::convert(after, zone)) - kLookBackMinutes;; ++time) {
    time = NextMatch(cron, time);
    if (cctz::convert(time, zone) >= best) return Millis(best.time_since_epoch()).count();
    for (const Instant firing : Firings(zone.lookup(time), cron.hours.all())) {
      if (firing > after) best = std::min(best, firing);
    }
  }
}

}  // namespace lakana::project
