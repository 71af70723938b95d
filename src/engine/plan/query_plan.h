// A query's bound plan as a tree of typed steps, read from DuckDB's unoptimized plan. Views, CTEs
// and subqueries are already written out in it. A step that isn't listed here is kOther.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/plan/plan_value.h"
#include "engine/sql/spliced_sql.h"

namespace lakana::engine {

struct SortKey {
  PlanValue value;
  std::string direction;  // As in SQL: `DESC NULLS LAST`.
};

// A call of an aggregate or of a window function.
struct PlanFunction {
  std::string name;  // `sum`, `count_star`, `row_number`
  std::string type;  // As in PlanValue.
  std::size_t arguments = 0;
  bool is_distinct = false;
  std::vector<PlanValue> partitions;
  std::vector<SortKey> order;
  // Whether its result depends on the order in which the rows arrive, since it sets none itself.
  bool follows_row_order = false;
};

// Two values, over a join's left and right input, that are equal in the rows that it matches.
struct JoinEquality {
  PlanValue left;
  PlanValue right;
  bool matches_nulls = false;
};

struct PlanStep {
  enum class Kind : std::uint8_t {
    kScan,       // The TracedInput with the number `table`.
    kProject,    // Computes `values`.
    kFilter,     // Keeps the rows where all `values` are true.
    kUnnest,     // Turns each row into any number of rows, with more columns.
    kAggregate,  // Gives the groups in `values`, and then `functions`.
    kWindow,     // Adds `functions` as columns.
    kDistinct,   // Keeps the first row, by `order`, of those with the same `values`.
    kSort,       // Sorts by `order`.
    kLimit,      // Keeps the first `limit` rows.
    kJoin,
    kUnionAll,
    kSetOperation,  // INTERSECT or EXCEPT.
    kOther,
  };
  enum class Join : std::uint8_t {
    kInner,      // The left input's columns, and then the right one's.
    kLeft,       // The same columns. ASOF joins and scalar subqueries count as left joins.
    kFull,       // The same columns.
    kExistence,  // A semi join or an anti join, with only the left input's columns.
    kMark,       // The left input's columns, and the result of IN or EXISTS.
  };

  Kind kind = Kind::kOther;
  std::vector<std::shared_ptr<const PlanStep>> inputs;
  std::size_t width = 0;  // The number of its columns.
  std::size_t table = 0;
  std::vector<PlanValue> values;
  std::vector<PlanFunction> functions;
  std::vector<SortKey> order;
  // For ROLLUP and its like, the positions in `values` that each of the groupings uses.
  std::vector<std::set<std::size_t>> grouping_sets;
  std::int64_t limit = 0;
  Join join = Join::kInner;
  std::vector<JoinEquality> equalities;

  std::string name;     // What a message calls it: `LEFT JOIN`, `window`.
  std::string keyword;  // A word of the SQL that gave rise to it, such as `OVER`.
  // An offset into the SQL of something in or near the step. DuckDB keeps no place for the step.
  std::optional<std::size_t> near;

  const PlanStep& Input(std::size_t index = 0) const { return *inputs.at(index); }
  // Whether its column at `position` is a group's value in every row of this aggregate.
  bool AlwaysGroupsBy(std::size_t position) const;
  // Returns a reference to one of its own columns, with that column's type.
  PlanValue Column(std::size_t position) const;
};

// Returns the plan of SQL whose tables are TracedInputs. Returns null if DuckDB gives none, or if
// the plan is too large or has a form that we don't know.
std::shared_ptr<const PlanStep> ReadQueryPlan(const SplicedSql& sql, Engine& engine,
                                              const Cancellation& cancel);

}  // namespace lakana::engine
