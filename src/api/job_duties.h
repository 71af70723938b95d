// What moves jobs along. Private to this folder.
#pragma once

#include <string>

#include "base/cancel.h"

namespace lakana::api {

class Instance;

// Three duties, so that neither a long export nor a slow webhook delays a schedule.
Millis StartDueJobs(Instance& instance, const Cancellation& stop);
Millis ExportForJobs(Instance& instance, const Cancellation& stop);
Millis NotifyForJobs(Instance& instance, const Cancellation& stop);

// For a process with no duties: does what they would for one job's runs, but fires no schedule.
void AdvanceJob(Instance& instance, const std::string& job_id, const Cancellation& cancel);
// Takes note of the runs that have ended, or whose process has.
void SettleJobs(Instance& instance);

}  // namespace lakana::api
