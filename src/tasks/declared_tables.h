// What a task does with the types that the project declares for its inputs and its own table.
#pragma once

#include "project/manifest/manifest.h"
#include "query/bind.h"
#include "tasks/build_asset.h"

namespace lakana::tasks {

// Throws if an external table that the asset reads lacks its declared columns.
void RequireExternalInputs(const query::Context& context, const project::Manifest& manifest,
                           const project::Asset& asset);

// If the asset reads its own table, and that doesn't exist yet or a full refresh discards its rows,
// returns a resolver that gives it no rows, and the declared columns or else the table's.
// Otherwise, or if neither is known, returns an empty one.
query::TableResolver EmptyOwnTable(const query::Context& context, const Build& build,
                                   const catalog::Object& target);

}  // namespace lakana::tasks
