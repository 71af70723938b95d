// Traces one query's columns to those of the tables that it names.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/plan/column_flow.h"
#include "project/types/inferred_schemas.h"

namespace lakana::lineage {

struct QueryFlow {
  std::vector<std::string> inputs;  // Indexed by Origin::input.
  std::vector<engine::ColumnFlow> columns;
};

// Returns the name that `schemas` has for a table of the query.
using InputNamer = std::function<std::string(const engine::TableReference&)>;

// Returns nothing if an input's columns are unknown, or if the plan can't be read. Throws kQuery if
// the query doesn't bind.
std::optional<QueryFlow> TraceFlow(const query::Context& context, project::InferredSchemas& schemas,
                                   const engine::ParsedQuery& query,
                                   const InputNamer& name_of = &engine::TableReference::name);

}  // namespace lakana::lineage
