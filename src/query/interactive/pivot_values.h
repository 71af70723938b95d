// `PIVOT t ON k` makes a column for each value of `k`, which only a query of its own can find.
#pragma once

#include <functional>
#include <string>

#include "query/bind.h"

namespace lakana::query {

// Returns `sql` with `IN (values)` after each expression that a PIVOT is on, where it has no list.
// `bind` binds the queries that find the values.
std::string ListPivotValues(const Context& context, std::string sql,
                            const std::function<BoundQuery(const std::string&)>& bind);

}  // namespace lakana::query
