// Dates and times as PostgreSQL writes them, in its ISO style. Days and microseconds count from
// 1970, as the engine's do.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/batch.h"

namespace lakana::pgwire {

// The binary formats count from the year 2000.
inline constexpr std::int32_t kDaysBefore2000 = 10'957;
inline constexpr std::int64_t kMicrosPerDay = 86'400'000'000;

// The largest value of a type is infinity, and its negation is minus infinity.
void AppendDate(std::string& out, std::int32_t days);
void AppendTimestamp(std::string& out, std::int64_t micros, std::string_view zone);
void AppendTime(std::string& out, std::uint64_t micros);
void AppendInterval(std::string& out, const engine::Interval& interval);

}  // namespace lakana::pgwire
