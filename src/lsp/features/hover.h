// The types and descriptions of what is under the cursor.
#pragma once

#include <optional>
#include <string>

#include "lsp/analysis/analysis.h"

namespace lakana::lsp {

struct Hover {
  std::string markdown;
  Span span;
};

std::optional<Hover> HoverAt(Analysis& analysis, const SourceFile& file, std::size_t offset);

}  // namespace lakana::lsp
