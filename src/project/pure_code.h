// What counts as the code of a Python asset that says `pure=True`.
#pragma once

#include "project/manifest.h"
#include "project/tree.h"

namespace lakana::project {

// Adds the lock and the helpers to each pure asset's `code_hash`, and gives it every variable if
// which ones it asks for can't be told.
void CoverPureAssets(const Tree& tree, Manifest& manifest);

}  // namespace lakana::project
