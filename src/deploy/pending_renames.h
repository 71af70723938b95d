// Lets a project be validated as it will be once its renames are applied.
#pragma once

#include "deploy/deploys.h"
#include "project/types/inferred_schemas.h"

namespace lakana::deploy {

// Sets the `renames` of the existing objects that a run would rename, and gives them their new
// names. Gives a problem to each asset whose rename can't be applied, or that reads a name that
// goes. An asset that reuses a name is ordered after the asset that takes that name's table.
void PlanRenames(const query::Context& context, Candidate& candidate);

// Gives the tables in `schemas`, which was made from `candidate.existing`, their new columns'
// names.
void AssumeRenames(const Candidate& candidate, project::InferredSchemas& schemas);

// Whether PlanRenames has changed any of `existing`.
bool HasPendingRenames(const Candidate& candidate);

}  // namespace lakana::deploy
