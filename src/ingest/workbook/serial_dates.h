// A sheet stores a date as a number of days, and only the cell's format shows that it is one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace lakana::ingest {

enum class NumberFormat : std::uint8_t { kNumber, kDate, kDateAndTime, kTime, kDuration };
enum class Epoch : std::uint8_t { k1900, k1904 };

NumberFormat BuiltInFormat(std::int64_t id);
// `code` is such as `dd.mm.yyyy` or `#,##0.00 "days"`.
NumberFormat FormatOfCode(std::string_view code);

// Returns ISO 8601, to the millisecond, or nothing if no date has that number.
std::optional<std::string> SerialToText(double serial, NumberFormat format, Epoch epoch);

}  // namespace lakana::ingest
