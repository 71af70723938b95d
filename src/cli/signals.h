// Ctrl-C, SIGTERM and their like.
#pragma once

#include <cstdint>

#include "base/cancel.h"

namespace lakana::cli {

// Returns what the first such signal cancels. Work then stops by itself. Should it not, a second
// signal or 1.8 seconds end the process, which is as safe as any crash.
const Cancellation& HandleSignals();

// Adds to those 1.8 seconds.
void AllowTimeToStop(std::int64_t seconds);

// From now on, SIGHUP ends the process at once, and cancels nothing.
void EndOnHangUp();

}  // namespace lakana::cli
