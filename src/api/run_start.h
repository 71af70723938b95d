// The operation that starts a run. Private to this folder.
#pragma once

#include "api/operation.h"
#include "run/run_plan.h"

namespace lakana::api {

// With an uploaded project, deploys that first. Gives `{"confirm": question}`, and does nothing,
// if the run would discard an incremental's rows and isn't `confirmed`.
Response StartRun(const Call& call);
// Likewise, for a plan that has its id, and perhaps an `on_record`.
Response StartPreparedRun(const Call& call, run::RunPlan plan);

}  // namespace lakana::api
