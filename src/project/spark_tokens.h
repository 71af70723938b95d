// The tokens of Spark's SQL, whose quotes and comments aren't DuckDB's.
#pragma once

#include <string>
#include <string_view>

#include "engine/tokens.h"

namespace lakana::project {

// At the same offsets, with DuckDB's quotes. Strings lose their content. Throws kQuery for a quote
// or a comment that is never closed.
engine::TokenizedSql TokenizeSpark(std::string_view sql);

// Keeps the line breaks, so that an error's place holds.
void Fill(std::string& text, size_t begin, size_t end, char filler);

}  // namespace lakana::project
