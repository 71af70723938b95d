// Runs a command so that no process below it outlives it, or outlives us.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "base/subprocess.h"

namespace lakana::python {

inline constexpr int kClientFd = 5;
inline constexpr int kSparkFd = 6;

struct Supervision {
  // Takes standard output and standard error, as they come.
  std::function<void(std::string_view)> output;
  // Called at least every kCancelPoll. True asks for SIGTERM; an exception kills at once.
  std::function<bool()> should_terminate;
  std::int64_t grace_seconds = 0;  // From SIGTERM to SIGKILL.
  int ruleset = -1;                // A Landlock ruleset that confines the command, if any.
  std::int64_t memory = 0;  // Past this many bytes, kills at once and throws. 0 for no limit.
  int client_socket = -1;   // If given, the command has it as kClientFd.
  int spark_socket = -1;    // Likewise, as kSparkFd.
};

// The status, as Subprocess::Wait gives it. Whether this returns or throws, all that the command
// started is dead by then, also what left its process group or was orphaned.
int RunSupervised(Command command, const Supervision& supervision);

}  // namespace lakana::python
