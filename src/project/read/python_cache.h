// What was learned of a project's Python files, for a process that compiles it again and again.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "python/inspect.h"

namespace lakana::project {

struct PythonCache {
  // By path, each with the hash of the file that it was read from.
  std::map<std::string, std::pair<std::string, python::Declaration>> declarations;
  std::string lock_key;  // Identifies the files and the indexes that gave `lock_problems`.
  std::vector<Error> lock_problems;
};

}  // namespace lakana::project
