// A `references` check may point at a table that is built from its own. It can't run before that
// table is built, so it becomes a check of that table.
#pragma once

#include "project/manifest/manifest.h"

namespace lakana::project {

void MoveChecksToDescendants(Manifest& manifest);

}  // namespace lakana::project
