// Where Spark and DuckDB convert a column's values differently, so that the same SQL gives other
// rows. Private to this folder.
//
// - Spark widens a FLOAT to compare or compute with it, and DuckDB narrows the other value.
// - Spark reads a time without an offset in its session's zone, and DuckDB in UTC.
// - Spark compares a uuid as text, and DuckDB parses the other value.
// - Spark rounds a result of more than 38 digits, to as few as 6 decimal places.
#pragma once

#include <vector>

#include "engine/sql/tokens.h"
#include "engine/types/sql_type.h"

namespace lakana::rest {

// Whether the query avoids all of these, given every column of its inputs. False when in doubt.
bool ConvertsAsSparkDoes(const engine::TokenizedSql& sql,
                         const std::vector<engine::Column>& inputs);

}  // namespace lakana::rest
