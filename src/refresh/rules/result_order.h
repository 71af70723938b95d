// Splits a query into its final ORDER BY and LIMIT, and the part that computes its rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "refresh/rules/obstacle.h"

namespace lakana::refresh {

// Some step of a plan, and the result's columns as expressions over that step's columns.
struct ResultAt {
  const engine::PlanStep* step = nullptr;
  std::vector<engine::PlanValue> columns;

  // Moves down past projections.
  void SkipProjections();
  // Returns the position of the result's column that is `value`, if its type is a plain one.
  std::optional<std::size_t> Find(const engine::PlanValue& value) const;
  // Returns the items of an ORDER BY, over the result's columns by their positional names. Returns
  // nothing if the result lacks one of the keys.
  std::optional<std::string> OrderSql(const std::vector<engine::SortKey>& keys) const;
};

// Returns the SQL of `value`, which is over the result's columns, with their positional names.
std::string PositionalSql(const engine::PlanValue& value);

// Returns an aggregate that gives one of a group's values exactly as it is.
std::string AnyValueSql(const std::string& column, bool may_be_nested);

// Returns a step whose result depends on the order of its input's rows, such as a LIMIT with no
// ORDER BY, or null.
const engine::PlanStep* FindReaderOfOrder(const engine::PlanStep& root);

struct ResultOrder {
  ResultAt body;    // The rows before they are sorted and cut off.
  std::string sql;  // As OrderSql gives it. Empty if the table keeps no order.
  std::optional<std::int64_t> limit;
};

// `is_ordered` says whether the query's own text ends in ORDER BY.
OrObstacle<ResultOrder> FindResultOrder(const engine::PlanStep& root, bool is_ordered);

}  // namespace lakana::refresh
