#include "query/interactive/pivot_values.h"

#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "engine/sql/allow_list.h"
#include "engine/sql/quote.h"
#include "engine/sql/with_clause.h"
#include "query/context.h"
#include "query/results.h"

namespace lakana::query {
namespace {

using engine::TokenizedSql;

constexpr size_t kMostPivotValues = 1000;

// Returns the first token from `at` on that is one of `words` and in no inner brackets, or else the
// token that ends the enclosing ones.
size_t FindOutside(const TokenizedSql& sql, size_t at, std::initializer_list<const char*> words) {
  for (int depth = 0; at < sql.tokens.size(); ++at) {
    if (sql.Is(at, "(") || sql.Is(at, "[") || sql.Is(at, "CASE")) ++depth;
    if ((sql.Is(at, ")") || sql.Is(at, "]") || sql.Is(at, "END")) && --depth < 0) break;
    if (depth == 0 && std::ranges::any_of(words, [&](auto word) { return sql.Is(at, word); }))
      break;
  }
  return at;
}

std::string TextOfTokens(const TokenizedSql& sql, size_t first, size_t end) {
  const size_t begin = sql.tokens[first].begin;
  return sql.text.substr(begin, sql.tokens[end - 1].end - begin);
}

// Returns `query` inside each WITH clause that the token `pivot` can see.
std::string UnderCtes(const TokenizedSql& sql, size_t pivot, std::string query) {
  for (size_t with = pivot; with-- > 0;) {
    if (!sql.Is(with, "WITH") || FindOutside(sql, with, {}) < pivot) continue;
    size_t end = 0;
    for (const engine::CteSpan& cte : engine::FindCtes(sql, with)) {
      if (cte.end <= sql.tokens[pivot].begin) end = cte.end;
    }
    if (end > 0)
      query = fmt::format("{} FROM ({})", TextOfTokens(sql, with, sql.IndexAt(end)), query);
  }
  return query;
}

struct OpenPivot {
  std::string values_query;
  size_t begin = 0;  // The offsets of the expression.
  size_t end = 0;
};

std::vector<OpenPivot> FindOpenPivots(const TokenizedSql& sql) {
  std::vector<OpenPivot> found;
  for (size_t pivot = 0; pivot < sql.tokens.size(); ++pivot) {
    if (!sql.Is(pivot, "PIVOT") && !sql.Is(pivot, "PIVOT_WIDER")) continue;
    // After a table's name or alias it is the standard's form, which always lists its values.
    if (pivot > 0 && !sql.Is(pivot - 1, "(") && !sql.Is(pivot - 1, ")")) continue;
    if (sql.Is(pivot + 1, "(") && sql.Is(FindOutside(sql, pivot + 2, {"FOR"}), "FOR")) continue;
    const size_t end = FindOutside(sql, pivot + 1, {"USING", "GROUP", "ORDER", "LIMIT", ";"});
    size_t on = pivot;
    for (size_t at = pivot; (at = FindOutside(sql, at + 1, {"ON"})) < end;) on = at;
    for (size_t first = on + 1; on > pivot + 1 && first < end;) {
      const size_t last = std::min(FindOutside(sql, first, {","}), end);
      if (first < last && FindOutside(sql, first, {"IN"}) >= last) {
        const std::string values =
            fmt::format("SELECT DISTINCT {} AS v FROM {}", TextOfTokens(sql, first, last),
                        TextOfTokens(sql, pivot + 1, on));
        found.push_back(
            {fmt::format("FROM ({}) WHERE v IS NOT NULL ORDER BY v", UnderCtes(sql, pivot, values)),
             sql.tokens[first].begin, sql.tokens[last - 1].end});
      }
      first = last + 1;
    }
  }
  return found;
}

}  // namespace

std::string ListPivotValues(const Context& context, std::string sql,
                            const std::function<BoundQuery(const std::string&)>& bind) {
  if (AsciiUpper(sql).find("PIVOT") == kNoPosition) return sql;
  for (auto open = FindOpenPivots(engine::Tokenize(sql)); !open.empty();
       open = FindOpenPivots(engine::Tokenize(sql))) {
    // Whatever a PIVOT reads ends before its expression does.
    const OpenPivot& pivot = *std::ranges::min_element(open, {}, &OpenPivot::end);
    Json rows;
    try {
      rows = PreviewRows(context, bind(pivot.values_query), kMostPivotValues + 1);
    } catch (Error& error) {
      error.offset.reset();
      throw;
    }
    if (rows.empty() || rows.size() > kMostPivotValues) {
      throw engine::QueryError(
          std::nullopt,
          fmt::format("PIVOT would make {} columns of `{}`",
                      rows.empty() ? "no" : "more than " + WithThousands(kMostPivotValues),
                      sql.substr(pivot.begin, pivot.end - pivot.begin)),
          "list the values that you want, as in `ON k IN ('a', 'b')`");
    }
    std::vector<std::string> values;
    for (const Json& row : rows) values.push_back(engine::QuoteText(row.at(0).get<std::string>()));
    sql.insert(pivot.end, fmt::format(") IN ({})", Join(values, ", ")));
    sql.insert(pivot.begin, "(");
  }
  return sql;
}

}  // namespace lakana::query
