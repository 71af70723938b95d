// Plans the runs of a backfill. Each piece of its period is one run, and resuming a piece that
// succeeded starts the next.
#pragma once

#include <vector>

#include "run/run_plan.h"

namespace lakana::run {

// Narrows a new backfill's selection to its first piece. Throws kUsage if the plan has nothing to
// backfill, or has options that don't go with a period.
void PlanFirstPiece(RunPlan& plan, std::vector<Error>& warnings);

// Selects what the plan's piece builds. An asset that isn't backfilled runs only once: in the first
// piece if it feeds a backfilled one, and otherwise in the last. One between two backfilled assets
// runs in every piece.
void SelectPiece(RunPlan& plan);

}  // namespace lakana::run
