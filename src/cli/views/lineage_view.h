// Lineage, drawn as a tree.
#pragma once

#include <string>

#include "api/messages/tables.h"

namespace lakana::cli {

// Each node's subtree is drawn only once.
std::string RenderLineage(const api::Lineage& lineage, bool downstream, bool with_filters);

}  // namespace lakana::cli
