// Spark runs a view's SQL as its own, whatever the dialect, unless the view has SQL for Spark. Text
// such as `SELECT "name", list[1]` would then give other rows, and no error.
#pragma once

#include <string_view>
#include <vector>

#include "engine/types/sql_type.h"

namespace lakana::rest {

// Whether Spark, given this DuckDB SQL, either gives the same rows or fails. False when in doubt.
// `reads_source` says whether it names a source's table, where Spark's `*` has one more column.
// `inputs` has every column of the tables and views that it names.
bool IsSafeForSpark(std::string_view sql, bool reads_source,
                    const std::vector<engine::Column>& inputs);

// The SQL that Spark is given for a view that isn't safe for it. Spark's error quotes the unknown
// column, and comes before any optimization that could skip a call of `raise_error`.
inline constexpr const char* kRefusalForSpark =
    "SELECT `This view is in the SQL of DuckDB, which Spark could misread: make it a table`";

}  // namespace lakana::rest
