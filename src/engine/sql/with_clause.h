// Finds the CTEs at the start of a query, by its tokens alone.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "engine/sql/tokens.h"

namespace lakana::engine {

// Returns the index of the `)` that closes the `(` at `open`, or the number of tokens if none does.
std::size_t FindClosing(const TokenizedSql& sql, std::size_t open);

struct CteSpan {
  std::string name;
  std::size_t end = 0;  // The offset after its closing parenthesis.
};

// Lists the CTEs of the WITH clause that starts at the token `first`, if one does.
std::vector<CteSpan> FindCtes(const TokenizedSql& sql, std::size_t first = 0);

}  // namespace lakana::engine
