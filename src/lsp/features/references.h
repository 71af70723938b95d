// Where a name is used.
#pragma once

#include <set>

#include "lsp/analysis/definitions.h"

namespace lakana::lsp {

enum class Declarations : bool { kLeftOut, kIncluded };

// A column's uses include those of each column downstream that copies it, under whatever name.
std::set<Place> FindReferences(Analysis& analysis, const SourceFile& file, const Symbol& symbol,
                               Declarations declarations);

}  // namespace lakana::lsp
