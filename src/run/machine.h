// What this machine has for tasks.
#pragma once

#include <cstdint>

#include "run/scheduler.h"

namespace lakana::run {

// In bytes: the machine's memory, or its container's if that is less.
std::int64_t MachineMemory();

// The value of a `--jobs`. Throws kUsage.
std::size_t CheckJobs(std::int64_t jobs);

// What all tasks share, and what one takes of that. With `jobs` 0, two SQL tasks share each core:
// one computes while the other syncs.
Resources Capacity(std::size_t jobs);
Resources Demand(std::size_t jobs, bool is_sql, Resources asked);

}  // namespace lakana::run
