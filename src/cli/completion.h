// Shell completion. Each shell's script asks the program, so that the rules live in one place.
#pragma once

#include <string>
#include <vector>

namespace lakana::cli {

// `lakana __complete WORD...`: prints what the last word could become. Returns the exit code.
int Complete(const std::vector<std::string>& words);

}  // namespace lakana::cli
