// What may be typed at a place in a file.
#pragma once

#include "base/json_fwd.h"
#include "lsp/analysis/analysis.h"

namespace lakana::lsp {

// Returns the protocol's completion items. The editor matches them against the half-typed word.
Json CompleteAt(Analysis& analysis, const SourceFile& file, std::size_t offset);

}  // namespace lakana::lsp
