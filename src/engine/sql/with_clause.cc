#include "engine/sql/with_clause.h"

namespace lakana::engine {

size_t FindClosing(const TokenizedSql& sql, size_t open) {
  int depth = 0;
  for (size_t i = open; i < sql.tokens.size(); ++i) {
    if (sql.Is(i, "(")) ++depth;
    if (sql.Is(i, ")") && --depth == 0) return i;
  }
  return sql.tokens.size();
}

std::vector<CteSpan> FindCtes(const TokenizedSql& sql, size_t first) {
  std::vector<CteSpan> ctes;
  if (!sql.Is(first, "WITH")) return ctes;
  const size_t count = sql.tokens.size();
  for (size_t name = first + (sql.Is(first + 1, "RECURSIVE") ? 2 : 1); name < count;) {
    // Column names and `USING KEY (...)` may come before `AS`, and `MATERIALIZED` after it.
    size_t at = name + 1;
    while (at < count && !sql.Is(at, "AS")) at = (sql.Is(at, "(") ? FindClosing(sql, at) : at) + 1;
    while (at < count && !sql.Is(at, "(")) ++at;
    const size_t close = FindClosing(sql, at);
    if (close == count) break;
    ctes.push_back({sql.Name(name), sql.tokens[close].end});
    if (!sql.Is(close + 1, ",")) break;
    name = close + 2;
  }
  return ctes;
}

}  // namespace lakana::engine
