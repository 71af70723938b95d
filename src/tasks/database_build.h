// Builds a database source: its table, from one snapshot of a table or a query in another database.
#pragma once

#include "tasks/accumulation.h"
#include "tasks/build_asset.h"
#include "write/write.h"

namespace lakana::tasks {

// `options` are those that a SQL asset with the same keys would have.
write::StagedWrite BuildDatabaseSource(const query::Context& context, const Build& build,
                                       const project::DatabaseSource& source,
                                       const catalog::Object& target, write::WriteOptions options,
                                       const Accumulation& known);

}  // namespace lakana::tasks
