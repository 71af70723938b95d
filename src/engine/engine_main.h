// The engine's own process.
#pragma once

#include <string>
#include <vector>

namespace lakana::engine {

// `lakana __engine MEMORY_LIMIT THREADS SPILL_FOLDER FOLDER...`, as Engine starts it.
// Serves until its parent is gone, and then ends the process.
[[noreturn]] void EngineMain(const std::vector<std::string>& arguments);

}  // namespace lakana::engine
