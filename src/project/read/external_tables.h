// A file under sources/ that says `external: true` is no asset. It declares that the project means
// to read a table which it doesn't build.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "project/files/tree.h"
#include "project/findings.h"
#include "project/manifest/manifest.h"

namespace lakana::project {

// Removes those files from `assets`, and returns their tables by folded name.
std::map<std::string, ExternalTable> TakeExternalTables(const Tree& tree,
                                                        std::vector<Asset>& assets,
                                                        Findings& findings);

}  // namespace lakana::project
