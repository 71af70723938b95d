// Single values, between Iceberg's binary form and the engine's.
#pragma once

#include <string>
#include <string_view>

#include "iceberg/bounds.h"

namespace lakana::engine {

// A constant of that type, from a bound or a partition's value. Throws kCorrupt if it is none.
std::string ValueSql(const iceberg::Type& type, std::string_view bytes);

// From the number that the engine holds a uuid as.
std::string UuidBytes(iceberg::Int128 stored);

}  // namespace lakana::engine
