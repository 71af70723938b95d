// Which files a Python task may reach. docs/security.md states the promises.
#pragma once

#include <string>
#include <vector>

#include "base/files.h"
#include "base/settings.h"
#include "python/landlock.h"

namespace lakana::python {

// Throws kUsage for a bad LAKANA_RUN__SANDBOX or LAKANA_RUN__READ_PATHS.
void CheckSandboxSettings(const Settings& settings);

// Whether tasks are confined. On a kernel that can't, warns once, or throws if that is required.
bool UsesSandbox(const Settings& settings);

struct TaskFolders {
  std::vector<fs::path> instance;  // Its own folder, and its storage.
  bool is_team_worker = false;
  fs::path python;                 // The interpreter that the venv leads to.
  std::vector<fs::path> readable;  // Even inside a hidden folder.
  std::vector<fs::path> writable;
};

struct Sandbox {
  Ruleset ruleset;
  std::string hint;  // For an error that it may have caused.
};

// Lets a task read all but the instance, the profiles, the worker's cache and devices, and write
// only to its own folders and shared memory. On a team worker, or with LAKANA_RUN__READ_PATHS,
// "all" is only the system's folders and those paths.
Sandbox MakeSandbox(const Settings& settings, const TaskFolders& folders);

}  // namespace lakana::python
