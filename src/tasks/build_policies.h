// Applies the rules of policies to an asset's build, once it is staged.
#pragma once

#include "project/manifest/manifest.h"
#include "query/bind.h"
#include "records/build_records.h"
#include "write/run_terms.h"
#include "write/staged_write.h"

namespace lakana::tasks {

// Records the provenance of an asset that isn't a query of our engine. Throws kForbidden if the
// build replaces rows that a policy hides from its principal, and that no run could build again.
// Warns of the inherited policies that the build ends. REQUIRES: `write` has a change.
void NoteBuild(const query::Context& context, const project::Asset& asset,
               const catalog::Object& target, write::StagedWrite& write);

// Rows that a policy hides look deleted, and values that it masks look changed. So this asks for a
// confirmation if the write removes rows under policies that the `last` build wasn't under, or if
// a backfill loses rows under any.
void RefuseLossUnderPolicies(const std::optional<records::BuildRecord>& last,
                             const write::RunTerms& terms, const write::StagedWrite& write);

}  // namespace lakana::tasks
