// Applies the rules of policies to an asset's build, once it is staged.
#pragma once

#include <set>
#include <string>

#include "project/manifest/manifest.h"
#include "query/bind.h"
#include "write/run_terms.h"
#include "write/staged_write.h"

namespace lakana::tasks {

// Records the provenance of an asset that isn't a query of our engine. Throws kForbidden if the
// build replaces rows that a policy hides from its principal, and that no run could build again.
// Warns of the inherited policies that the build ends. REQUIRES: `write` has a change.
void NoteBuild(const query::Context& context, const project::Asset& asset,
               const catalog::Object& target, write::StagedWrite& write);

// Rows that a policy hides look deleted, and values that it masks look changed. So this asks for a
// confirmation if the write removes rows under policies that aren't `accepted`, or if a backfill
// loses rows under any. It then updates `accepted`, which is Accumulation::policies.
void WeighLossUnderPolicies(const write::RunTerms& terms, const write::StagedWrite& write,
                            std::set<std::string>& accepted);

}  // namespace lakana::tasks
