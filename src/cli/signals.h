// Ctrl-C, SIGTERM and their like.
#pragma once

#include <cstdint>

#include "base/cancel.h"

namespace lakana::cli {

// Returns the Cancellation that the first such signal triggers. Work then stops by itself. If it
// doesn't, the process exits on a second signal or after 1.8 seconds, which is as safe as any
// crash.
const Cancellation& HandleSignals();

// Extends the 1.8 seconds that the process has to stop after a signal.
void AllowTimeToStop(std::int64_t seconds);

// Makes Ctrl-C cancel only `work`, and leave the process running. Null undoes that.
void DivertCtrlC(Cancellation* work);

// From now on, SIGHUP ends the process at once, and cancels nothing.
void EndOnHangUp();

}  // namespace lakana::cli
