// Messages about the program itself, on standard error. A task's output goes to its run's log.
#pragma once

#include <string_view>

namespace lakana {

void SetVerbose(bool verbose);
bool Verbose();

// Shown only under --verbose.
void LogDebug(std::string_view message);
void LogWarning(std::string_view message);

}  // namespace lakana
