#include "rest/spark_views.h"

#include <set>
#include <string>

#include "base/text.h"
#include "engine/sql/tokens.h"
#include "rest/spark_types.h"

namespace lakana::rest {
namespace {

bool IsSafeWord(const std::string& word, bool opens_bracket) {
  static const std::set<std::string_view> kBeforeBracket = {
      "ABS",      "ALL",    "AND",      "AS",   "BETWEEN", "BY",     "CASE",
      "COALESCE", "COUNT",  "DISTINCT", "ELSE", "EXISTS",  "FROM",   "HAVING",
      "IN",       "JOIN",   "MAX",      "MIN",  "NOT",     "NULLIF", "ON",
      "OR",       "SELECT", "SUM",      "THEN", "UNION",   "WHEN",   "WHERE"};
  // Spark orders NULLs and a join's columns differently, and reads some of these words as aliases.
  // In Spark, `_file` is the path of a data file.
  static const std::set<std::string_view> kDifferent = {
      "ASOF", "COLLATE", "INTERVAL",   "ISNULL",    "NATURAL", "NOTNULL",      "ORDER",
      "OVER", "USER",    "POSITIONAL", "TIMESTAMP", "USING",   "SESSION_USER", "_FILE"};
  if (opens_bracket) return kBeforeBracket.contains(word);
  return !kDifferent.contains(word) && !word.starts_with("CURRENT_");
}

bool IsSafeToken(const engine::TokenizedSql& sql, size_t index) {
  using enum engine::Token::Kind;
  const std::string_view text = sql.Text(index);
  switch (sql.tokens[index].kind) {
    case kWord:
      return IsSafeWord(AsciiUpper(text), sql.Is(index + 1, "("));
    case kString:
      return text.starts_with('\'') && text.find('\'', 1) == text.size() - 1;
    case kSymbol:
      return text.find_first_not_of("(),.;*+-=<>!") == std::string_view::npos;
    case kQuotedName:
      break;
  }
  return false;
}

// Spark matches a view's columns by position, so an extra last column from a plain `SELECT *` does
// no harm.
bool HasOnlyHarmlessStars(const engine::TokenizedSql& sql) {
  bool has_star = false;
  bool is_plain = sql.Is(0, "SELECT") && sql.Is(1, "*") && sql.Is(2, "FROM");
  for (size_t i = 0; i < sql.tokens.size(); ++i) {
    const bool starts_item = sql.Is(i - 1, "SELECT") || sql.Is(i - 1, "DISTINCT") ||
                             sql.Is(i - 1, "ALL") || sql.Is(i - 1, ",") || sql.Is(i - 1, ".");
    const bool implies_star =
        sql.Is(i, "TABLE") || (sql.Is(i, "FROM") && (i == 0 || sql.Is(i - 1, "(")));
    has_star = has_star || implies_star || (sql.Is(i, "*") && starts_item);
    if (i > 2 && (sql.Is(i, "FROM") || sql.Is(i, "JOIN") || sql.Is(i, ",") || sql.Is(i, "GROUP")))
      is_plain = false;
  }
  return !has_star || is_plain;
}

}  // namespace

bool IsSafeForSpark(std::string_view sql, bool reads_source,
                    const std::vector<engine::Column>& inputs) {
  // Spark expands these, also in strings and comments.
  if (sql.find('\\') != std::string_view::npos || sql.find("${") != std::string_view::npos)
    return false;
  const engine::TokenizedSql tokenized = engine::Tokenize(sql);
  for (size_t index = 0; index < tokenized.tokens.size(); ++index) {
    if (!IsSafeToken(tokenized, index)) return false;
  }
  return (!reads_source || HasOnlyHarmlessStars(tokenized)) &&
         ConvertsAsSparkDoes(tokenized, inputs);
}

}  // namespace lakana::rest
