// Binds every check against the columns that its tables will have.
#pragma once

#include "project/inferred_schemas.h"
#include "project/manifest.h"
#include "project/tree.h"
#include "project/type_report.h"

namespace lakana::project {

// A finding is its table's; for a table that the project only reads, its first reader's.
// What `previous` bound against the same columns isn't bound again.
// REQUIRES: `schemas` are as they will be after a run.
void CheckTypesOfChecks(const query::Context& context, const Tree& tree, const Manifest& previous,
                        Manifest& manifest, InferredSchemas& schemas, TypeReport& report);

}  // namespace lakana::project
