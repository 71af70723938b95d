// Walks a query's syntax tree with SQL's scoping. Private to this folder.
#pragma once

#include "base/json_fwd.h"
#include "engine/sql/parsed_query.h"
#include "engine/sql/tokens.h"

namespace lakana::engine {

// Checks every node under `root` against the allow-list, and fills in the query's tables, the
// column names that they qualify, and its calls.
void FindTables(const TokenizedSql& sql, const Json& root, ParsedQuery& query);

// The error for a name with a dot inside its quotes, which is usually a file's.
Error NotATableName(std::optional<std::size_t> offset, const std::string& name);

}  // namespace lakana::engine
