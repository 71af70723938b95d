// Which asset is built from which.
#pragma once

#include <cstddef>
#include <vector>

#include "catalog/objects.h"
#include "project/manifest.h"
#include "project/tree.h"

namespace lakana::project {

// For each asset, the indexes of others.
using Edges = std::vector<std::vector<std::size_t>>;

Edges ParentsOf(const Manifest& manifest);
Edges Reversed(const Edges& edges);

// Groups of assets, each of whose parents lie in earlier groups. REQUIRES: no cycle.
Edges Levels(const Edges& parents);

// Sets each asset's `parents`, and adds to its `problems` an input that neither the project builds
// nor `existing` has, or a cycle. The graph that is left has no cycle.
void LinkAssets(Manifest& manifest, const Tree& tree, const std::vector<catalog::Object>& existing);

}  // namespace lakana::project
