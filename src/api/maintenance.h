// The instance's own rounds of maintenance.
#pragma once

#include <functional>

#include "base/cancel.h"

namespace lakana::api {

class Instance;

// Does a round if one is due, and first calls `announce`. Otherwise it costs one read.
void MaintainIfDue(Instance& instance, const Cancellation& stop,
                   const std::function<void()>& announce);

// The same as a Duty.
Millis KeepMaintained(Instance& instance, const Cancellation& stop);

}  // namespace lakana::api
