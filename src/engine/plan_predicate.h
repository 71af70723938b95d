// Turns the conditions in DuckDB's plans into predicates on a table's columns. Private to this
// folder.
#pragma once

#include <vector>

#include "base/json_fwd.h"
#include "iceberg/predicate.h"

namespace lakana::engine {

// What a step of a plan has at one position of its input. With neither, it is unknown.
struct PlanColumn {
  const iceberg::Field* field = nullptr;  // That column of the table, unchanged.
  iceberg::Predicate if_true;             // Holds for the rows where this column is true.
};

// Holds for every row for which `condition` is true. What we don't understand may hold for any.
iceberg::Predicate PredicateOf(const Json& condition, const std::vector<PlanColumn>& input);

// Likewise for `operand IN (values)`, which are constants as the plan writes them.
iceberg::Predicate PredicateOfIn(const Json& operand, const Json& values,
                                 const std::vector<PlanColumn>& input);

}  // namespace lakana::engine
