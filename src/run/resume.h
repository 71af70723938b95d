// Plans a run that resumes an earlier one.
#pragma once

#include <string>

#include "run/run_plan.h"

namespace lakana::run {

// Takes over the options of the run that `run_prefix` names. Selects what that run left undone,
// and the inputs that were corrected since. If it finished a piece of a backfill, selects the next.
// Throws kConflict if the run is active, or left nothing undone.
void PlanResume(const query::Context& context, const std::string& run_prefix, RunPlan& plan);

}  // namespace lakana::run
