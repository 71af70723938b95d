#include "pgwire/sql/nested_tokens.h"

#include <algorithm>

#include "base/text.h"
#include "engine/sql/allow_list.h"
#include "pgwire/sql/strings.h"

namespace lakana::pgwire {

NestedTokens::NestedTokens(const std::string& sql) : TokenizedSql(engine::Tokenize(sql)) {
  constexpr size_t kMostDepth = 200;
  std::vector<size_t> open;
  for (size_t i = 0; i < tokens.size(); ++i) {
    after_.push_back(i + 1);
    enclosing_.push_back(open.empty() ? kNoPosition : open.back());
    if (IsAny(i, {"(", "[", "{"}) || IsKeyword(i, {"CASE"})) open.push_back(i);
    if (open.size() > kMostDepth) {
      throw engine::QueryError(tokens[i].begin, "the query nests over 200 levels deep",
                               "split it into CTEs or into views");
    }
    const bool in_case = !open.empty() && Is(open.back(), "CASE");
    if (open.empty() || !(in_case ? IsKeyword(i, {"END"}) : IsAny(i, {")", "]", "}"}))) continue;
    after_[open.back()] = i + 1;
    open.pop_back();
  }
}

bool NestedTokens::IsAny(size_t index, Words words) const {
  return std::ranges::any_of(words, [&](std::string_view word) { return Is(index, word); });
}

bool NestedTokens::IsKeyword(size_t index, Words words) const {
  return IsAny(index, words) && !IsAny(index - 1, {".", "AS"});
}

bool NestedTokens::IsReserved(size_t index) const {
  return IsAny(index, {"ALL",   "AND",      "ANY",    "AS",        "ASC",     "BETWEEN", "BY",
                       "DESC",  "DISTINCT", "ELSE",   "ESCAPE",    "EXCEPT",  "FROM",    "HAVING",
                       "ILIKE", "IN",       "IS",     "INTERSECT", "JOIN",    "LATERAL", "LIKE",
                       "LIMIT", "NOT",      "OFFSET", "ON",        "OR",      "QUALIFY", "SELECT",
                       "SOME",  "THEN",     "UNION",  "USING",     "VALUES",  "WHEN",    "WHERE",
                       "TO",    "FOR",      "BOTH",   "LEADING",   "TRAILING"}) ||
         (Is(index, "ZONE") && Is(index - 1, "TIME"));
}

bool NestedTokens::StartsQuery(size_t index) const {
  return IsAny(index, {"SELECT", "WITH", "VALUES", "FROM"});
}

size_t NestedTokens::Enclosing(size_t index) const {
  return index < enclosing_.size() ? enclosing_[index] : kNoPosition;
}

bool NestedTokens::IsName(size_t index) const {
  using enum engine::Token::Kind;
  return index < tokens.size() &&
         (tokens[index].kind == kWord || tokens[index].kind == kQuotedName);
}

bool NestedTokens::IsCast(size_t index) const {
  return Is(index, ":") && Is(index + 1, ":") && tokens[index].end == tokens[index + 1].begin;
}

size_t NestedTokens::Find(TokenRange range, Words words) const {
  while (!range.empty() && !IsAny(range.begin, words)) range.begin = Skip(range.begin);
  return std::min(range.begin, range.end);
}

std::vector<TokenRange> NestedTokens::SplitAt(TokenRange range, Words words) const {
  std::vector<TokenRange> parts;
  while (!range.empty()) {
    parts.push_back({range.begin, Find(range, words)});
    range.begin = parts.back().end + 1;
  }
  return parts;
}

bool NestedTokens::Holds(TokenRange range, Words words) const {
  while (!range.empty() && !IsAny(range.begin, words)) ++range.begin;
  return !range.empty();
}

size_t NestedTokens::NumberEnd(size_t index) const {
  const auto is_digit = [&](size_t at) { return text[at] >= '0' && text[at] <= '9'; };
  size_t at = tokens[index].begin;
  if (!is_digit(text[at] == '.' ? at + 1 : at)) return index;
  while (is_digit(at) || text[at] == '.' || text[at] == '_') ++at;
  if ((text[at] == 'e' || text[at] == 'E') && (text[at + 1] == '-' || text[at + 1] == '+') &&
      is_digit(at + 2)) {
    at += 2;
  }
  return IndexAt(engine::IsWordByte(text[at]) ? at + 1 : at);
}

std::optional<std::string> NestedTokens::Literal(TokenRange range) const {
  if (range.end != range.begin + 1 || tokens[range.begin].kind != engine::Token::Kind::kString)
    return std::nullopt;
  const std::string_view token = Text(range.begin);
  if (token.starts_with('\'')) return Name(range.begin);
  if (!token.starts_with('$')) return WithoutEscapes(token.substr(2, token.size() - 3));
  const size_t tag = token.find('$', 1) + 1;
  return std::string(token.substr(tag, token.size() - (2 * tag)));
}

}  // namespace lakana::pgwire
