#include "rest/spark_views.h"

#include <set>
#include <string>

#include "base/text.h"
#include "engine/tokens.h"

namespace lakana::rest {
namespace {

bool IsSafeWord(const std::string& word, bool opens_bracket) {
  static const std::set<std::string_view> kBeforeBracket = {
      "ABS",      "ALL",    "AND",      "AS",   "BETWEEN", "BY",     "CASE",
      "COALESCE", "COUNT",  "DISTINCT", "ELSE", "EXISTS",  "FROM",   "HAVING",
      "IN",       "JOIN",   "MAX",      "MIN",  "NOT",     "NULLIF", "ON",
      "OR",       "SELECT", "SUM",      "THEN", "UNION",   "WHEN",   "WHERE"};
  // Spark orders NULLs and a join's columns otherwise, and takes some of these for aliases.
  static const std::set<std::string_view> kDifferent = {
      "ASOF", "COLLATE", "INTERVAL",   "ISNULL",    "NATURAL", "NOTNULL",     "ORDER",
      "OVER", "USER",    "POSITIONAL", "TIMESTAMP", "USING",   "SESSION_USER"};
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

}  // namespace

bool IsSafeForSpark(std::string_view sql) {
  // Spark expands these, also in strings and comments.
  if (sql.find('\\') != std::string_view::npos || sql.find("${") != std::string_view::npos)
    return false;
  const engine::TokenizedSql tokenized = engine::Tokenize(sql);
  for (size_t index = 0; index < tokenized.tokens.size(); ++index) {
    if (!IsSafeToken(tokenized, index)) return false;
  }
  return true;
}

}  // namespace lakana::rest
