// The engine compares rows as structs, in which NULL equals NULL and sorts last. PostgreSQL
// compares them field by field, so this writes them out in that way.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "pgwire/sql/nested_tokens.h"
#include "pgwire/sql/traced_sql.h"

namespace lakana::pgwire {

struct RowComparison {
  TracedSql sql;
  std::size_t end = 0;  // The token after it.
};

// Translates a field. `peer` is the field that it is compared with, or is empty.
using FieldWriter = std::function<TracedSql(TokenRange field, TokenRange peer)>;

// Returns nothing unless a row starts at `at`, and is compared with rows or tested for NULL.
std::optional<RowComparison> ReadRowComparison(const NestedTokens& sql, std::size_t at,
                                               const FieldWriter& write);

}  // namespace lakana::pgwire
