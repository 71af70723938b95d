// Which asset is built from which.
#pragma once

#include <cstddef>
#include <vector>

#include "project/manifest.h"

namespace lakana::project {

// For each asset, the indexes of others.
using Edges = std::vector<std::vector<std::size_t>>;

Edges ParentsOf(const Manifest& manifest);
Edges Reversed(const Edges& edges);

// Groups of assets, each of whose parents lie in earlier groups. REQUIRES: no cycle.
Edges Levels(const Edges& parents);

// Cycles that share no asset, and without whose assets none is left. In each, every asset reads the
// next, and the last the first.
Edges FindCycles(const Edges& parents);

}  // namespace lakana::project
