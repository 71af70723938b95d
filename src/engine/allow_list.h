// What a query may hold. Whatever isn't known to be harmless is refused.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/json_fwd.h"
#include "engine/tokens.h"

namespace lakana::engine {

// Marks the refusal of a table function, which a project reports at the start of its SQL.
inline constexpr std::string_view kTableFunctionRefusal = "the table function ";

inline constexpr std::size_t kMaxSqlBytes = 1 << 20;

Error QueryError(std::optional<std::size_t> offset, std::string message, std::string hint = {});

// The start of a node of the syntax tree, if the parser kept it.
std::optional<std::size_t> OffsetOf(const Json& node);

// DuckDB's error for its limit on depth advises a SET, which no query may hold. Returns whether
// `error` was that one.
bool RewordDepthLimit(Error& error);

// For SQL as a user gave it. A stored view, with its variables written out, may be longer.
void CheckLength(std::string_view sql);

// Before the parser sees them: refuses deep nesting, and all but one statement.
void CheckTokens(const TokenizedSql& sql);

// Why the parser gave `report` instead of a tree.
Error ExplainParseFailure(const TokenizedSql& sql, const Json& report);

// Checks one object of the syntax tree, without its children.
void CheckNode(const TokenizedSql& sql, const Json& node);

}  // namespace lakana::engine
