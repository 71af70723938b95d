// SQL that keeps a value exact in a file, where DuckDB's own writer wouldn't.
#pragma once

#include <string>

#include "engine/sql_type.h"

namespace lakana::engine {

// A HUGEINT, which would become a rounded DOUBLE, is a BIGINT. What doesn't fit, and an interval
// finer than a millisecond, is an error that names `column`.
std::string ForParquet(const std::string& value, const SqlType& type, const std::string& column);

// NaN and the infinities, which JSON lacks, are text.
std::string ForJson(const std::string& value, const SqlType& type);

}  // namespace lakana::engine
