// When a cron expression is due in a time zone.
#pragma once

#include <cstdint>
#include <string>

#include "project/cron.h"

namespace lakana::project {

// Throws kInvalid, with the nearest name, unless the system's database has this zone.
void CheckTimeZone(const std::string& name);

// The first time after `millis`. Where the zone's clock changes, a schedule for every hour follows
// elapsed time. Any other takes a repeated time once, at first, and a skipped one at the change.
std::int64_t NextTime(const Cron& cron, const std::string& zone, std::int64_t millis);

}  // namespace lakana::project
