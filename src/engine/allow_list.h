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

Error QueryError(std::optional<std::size_t> offset, std::string message, std::string hint = {});

// The start of a node of the syntax tree, if the parser kept it.
std::optional<std::size_t> OffsetOf(const Json& node);

// Before the parser sees them: refuses deep nesting, and all but one statement.
void CheckTokens(const TokenizedSql& sql);

// Why the parser gave `report` instead of a tree.
Error ExplainParseFailure(const TokenizedSql& sql, const Json& report);

// Checks one object of the syntax tree, without its children.
void CheckNode(const TokenizedSql& sql, const Json& node);

}  // namespace lakana::engine
