// A view's column may hold integers that are wider than PostgreSQL's, such as sums. A client is
// told that they are `numeric`, so dividing them must keep the fraction.
#pragma once

#include <optional>

#include "pgwire/sql/traced_sql.h"
#include "query/bind.h"

namespace lakana::pgwire {

// Returns the query with those columns read as decimals, or nothing if its views have none.
// `bound` is what `sql` and `definitions` gave.
std::optional<TracedSql> WithViewsAsDecimals(const query::Context& context, const TracedSql& sql,
                                             const engine::Definitions& definitions,
                                             const query::BoundQuery& bound);

}  // namespace lakana::pgwire
