// Time. Stored times are milliseconds since 1970, in UTC.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace lakana {

using Millis = std::chrono::milliseconds;
using SteadyClock = std::chrono::steady_clock;

std::int64_t NowMillis();
// `2013-07-01T12:00:00.000Z`
std::string FormatTime(std::int64_t millis);

}  // namespace lakana
