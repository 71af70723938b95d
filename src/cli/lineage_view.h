// Lineage, drawn as a tree.
#pragma once

#include <string>

#include "base/json_fwd.h"

namespace lakana::cli {

// `lineage` is the result of `tables.lineage`. What lies behind a node is drawn only once.
std::string RenderLineage(const Json& lineage, bool downstream);

}  // namespace lakana::cli
