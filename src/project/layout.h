// Which files are assets, and what they are called.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "project/files/tree.h"
#include "project/findings.h"
#include "project/manifest/manifest.h"

namespace lakana::project {

inline constexpr const char* kLakanaIgnoreFile = ".lakanaignore";

// Whether this is the name of `assets/`, or of another folder whose files a deploy reads.
bool IsDefinitionFolder(std::string_view name);
// Whether a deploy reads the file: it is `lakana.yaml`, a `.lakanaignore`, an asset, a seed's
// options, a check or a macro file.
bool IsDefinitionFile(const std::string& path);
bool IsPythonAssetFile(const std::string& path);
bool IsSeedFile(const std::string& path);
// Returns `gold.sales` for tests/gold/sales.yaml, and "" for a file that can't hold unit tests.
std::string AssetTestedBy(const std::string& path);
// The warning for a file in one of those folders that is none of these, and no note or leftover.
std::optional<Error> WarnIfStray(const std::string& path);

// Assets with a name, a path and a kind, in order of their folded names. Of two files with one
// name, the first stands for both, with the problem. A file that can have no name goes to
// `findings`. Throws kInvalid if there are too many.
std::vector<Asset> FindAssets(const Tree& tree, Findings& findings);

struct CheckFile {
  std::string table;
  std::string name;
  std::string path;
};

// Returns the check files under `checks/`, in order of their paths. A file that is in no table's
// folder goes to `findings`.
std::vector<CheckFile> FindCheckFiles(const Tree& tree, Findings& findings);

}  // namespace lakana::project
