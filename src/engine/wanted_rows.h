// Which rows of its tables a query can use. DuckDB's optimizer decides: it plans the query over
// stand-ins that it knows nothing about, and what it filters straight above one is all that counts.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "engine/spliced_sql.h"
#include "iceberg/predicate.h"

namespace lakana::engine {

// A SELECT that takes the place of table number `table`. It is only to be planned.
std::string StandIn(std::size_t table, const std::vector<iceberg::Field>& fields);

struct SketchedTable {
  std::vector<iceberg::Field> fields;
  std::vector<int> opaque;  // The ids of columns whose values in the files aren't the query's.
  // For each place that reads the table, a predicate that all the rows it uses meet.
  std::vector<iceberg::Predicate> uses;
};

// Adds to `tables` the uses that `sketch` makes of their stand-ins. False if they are unknown.
bool FindUses(const SplicedSql& sketch, std::vector<SketchedTable>& tables, Engine& engine,
              const Cancellation& cancel);

// A plan has the clock's readings folded into it, so the query must then see the same. These are
// the statements that stop the clock for `sql`: "" if it reads none, nothing if we can't.
std::optional<std::string> StopClock(const std::string& sql, Engine& engine);

}  // namespace lakana::engine
