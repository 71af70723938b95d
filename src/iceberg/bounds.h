// The lower and upper bounds that a manifest holds for a column, in Iceberg's binary form.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "iceberg/schema.h"

namespace lakana::iceberg {

__extension__ using Int128 = __int128;

struct Bounds {
  std::optional<std::string> lower;
  std::optional<std::string> upper;
};

// From a column's exact extremes as text: numbers, ISO dates and times in UTC, hexadecimal for
// binary. A bound is left out rather than guessed; long strings and binaries are shortened.
Bounds BoundsFromText(const Type& type, std::string_view min, std::string_view max);

// The number in a bound of an integer, date, time, timestamp or decimal (unscaled).
// It goes by the bound's length, which stays short after a promotion.
std::optional<Int128> DecodeNumber(const Type& type, std::string_view bytes);

// That of a float or a double, likewise.
std::optional<double> DecodeFloat(std::string_view bytes);

std::string EncodeLong(std::int64_t value);
std::string EncodeDouble(double value);  // Every NaN is the same.
std::string EncodeDecimal(Int128 unscaled);

// `-1.50` for -150 at scale 2.
std::string FormatDecimal(Int128 unscaled, int scale);

}  // namespace lakana::iceberg
