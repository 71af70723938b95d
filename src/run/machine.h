// What this machine has for tasks.
#pragma once

#include <cstdint>

namespace lakana::run {

// In bytes: the machine's memory, or its container's if that is less.
std::int64_t MachineMemory();

}  // namespace lakana::run
