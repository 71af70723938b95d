// Which asset is built from which.
#pragma once

#include <cstddef>
#include <vector>

#include "project/manifest/manifest.h"

namespace lakana::project {

// For each asset, the indexes of others.
using Edges = std::vector<std::vector<std::size_t>>;

Edges ParentsOf(const Manifest& manifest);
Edges Reversed(const Edges& edges);

// The assets in `start`, and all that `edges` lead to from them.
std::vector<bool> ReachedFrom(std::vector<bool> start, const Edges& edges);

// Groups of assets, each of whose parents lie in earlier groups. REQUIRES: no cycle.
Edges Levels(const Edges& parents);

// Returns cycles that share no asset. Removing their assets would leave no cycle. In each, every
// asset reads the next, and the last reads the first.
Edges FindCycles(const Edges& parents);

}  // namespace lakana::project
