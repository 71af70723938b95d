// Which files are assets, and what they are called.
#pragma once

#include <vector>

#include "project/metadata.h"
#include "project/tree.h"

namespace lakana::project {

// Assets with a name, a path and a kind, in order of their folded names. Of two files with one
// name, the first stands for both, with the problem. A file that can have no name goes to
// `findings`. Throws kInvalid if there are too many.
std::vector<Asset> FindAssets(const Tree& tree, Findings& findings);

struct CheckFile {
  std::string table;
  std::string name;
  std::string path;
};

// Likewise those under `checks/`, in order of their paths.
std::vector<CheckFile> FindCheckFiles(const Tree& tree, Findings& findings);

}  // namespace lakana::project
