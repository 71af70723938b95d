#include "lsp/analysis/outline.h"

#include <algorithm>
#include <initializer_list>

#include "base/text.h"
#include "engine/sql/typed_names.h"

namespace lakana::lsp {
namespace {

using engine::Token;

// A string or a comment that is still open takes the rest of the text. An open double quote is
// usually the start of a name that is being typed, so what follows it still counts.
engine::TokenizedSql TokenizeAny(std::string text) {
  while (true) {
    try {
      return engine::Tokenize(text);
    } catch (const Error& error) {
      const size_t at = error.offset.value_or(0);
      const size_t count = text[at] == '"' ? 1 : text.size() - at;
      text.replace(at, count, count, ' ');
    }
  }
}

class OutlineReader {
 public:
  explicit OutlineReader(Outline& outline)
      : outline_(outline), sql_(outline.sql), closing_(sql_.tokens.size(), kNoPosition) {
    std::vector<size_t> open;
    for (size_t at = 0; at < closing_.size(); ++at) {
      if (IsAny(at, {"(", "[", "{"})) open.push_back(at);
      if (!IsAny(at, {")", "]", "}"}) || open.empty()) continue;
      closing_[open.back()] = at;
      open.pop_back();
    }
  }

  // Returns the query's first block.
  std::optional<size_t> ReadQuery(TokenRange range, std::optional<size_t> parent, int depth) {
    if (depth > kMaxDepth) return std::nullopt;
    const size_t outer_ctes = visible_.size();
    size_t first = ReadWith(range, parent, depth);
    std::optional<size_t> first_block;
    for (size_t at = first;; at = After(at, range.end)) {
      const bool is_star_list = sql_.Is(at, "EXCEPT") && sql_.Is(at - 1, "*");
      if (at < range.end && (!IsAny(at, {"UNION", "INTERSECT", "EXCEPT", ";"}) || is_star_list))
        continue;
      while (first < at && (IsAny(first, {"ALL", "DISTINCT", "BY"}) || sql_.Is(first, "NAME")))
        ++first;
      const std::optional<size_t> block = sql_.Is(first, "(") && first < at
                                              ? ReadQuery(Inside(first, at), parent, depth + 1)
                                              : ReadBlock({first, at}, parent, depth);
      if (!first_block) first_block = block;
      if (at >= range.end) break;
      first = at + 1;
    }
    visible_.resize(outer_ctes);
    return first_block;
  }

 private:
  static constexpr int kMaxDepth = 200;

  // Takes symbols and reserved words. After a dot, such a word is a name instead.
  bool IsAny(size_t token, std::initializer_list<std::string_view> words) const {
    return std::ranges::any_of(words, [&](auto word) { return sql_.Is(token, word); }) &&
           !outline_.IsName(token);
  }

  bool OpensQuery(size_t token) const {
    return sql_.Is(token, "(") &&
           (sql_.Is(token + 1, "VALUES") ||
            IsAny(token + 1, {"SELECT", "FROM", "WITH", "TABLE", "PIVOT", "UNPIVOT"}));
  }

  // Steps over a token, or over all that it opens. A subquery that is never closed runs to `end`.
  size_t After(size_t token, size_t end) const {
    if (token >= end) return end;
    if (closing_[token] != kNoPosition) return std::min(closing_[token] + 1, end);
    return OpensQuery(token) ? end : token + 1;
  }

  TokenRange Inside(size_t open, size_t end) const {
    return {open + 1, std::min(closing_[open], end)};
  }

  // Returns the token after the WITH clause, if the range starts with one.
  size_t ReadWith(TokenRange range, std::optional<size_t> parent, int depth) {
    if (!sql_.Is(range.first, "WITH") || range.first >= range.end) return range.first;
    const bool is_recursive = sql_.Is(range.first + 1, "RECURSIVE");
    size_t at = std::min(range.first + (is_recursive ? 2 : 1), range.end);
    while (at < range.end && outline_.IsName(at)) {
      size_t open = at + 1;
      while (open < range.end && !IsAny(open, {"AS", "SELECT"})) open = After(open, range.end);
      if (!sql_.Is(open, "AS")) return open;
      for (++open; sql_.Is(open, "NOT") || sql_.Is(open, "MATERIALIZED");) ++open;
      if (open >= range.end || !sql_.Is(open, "(")) return std::min(open, range.end);
      const TokenRange query = Inside(open, range.end);
      const size_t end = std::min(query.end + 1, range.end);
      const size_t index = outline_.ctes.size();
      outline_.ctes.push_back(
          {{at, end}, {is_recursive ? at : end, range.end}, open, is_recursive});
      if (is_recursive) visible_.push_back(index);
      const std::optional<size_t> body = ReadQuery(query, parent, depth + 1);
      outline_.ctes[index].body = body;
      if (!is_recursive) visible_.push_back(index);
      if (end == range.end || !sql_.Is(end, ",")) return end;
      at = end + 1;
    }
    return at;
  }

  size_t ReadBlock(TokenRange range, std::optional<size_t> parent, int depth) {
    const size_t block = outline_.blocks.size();
    outline_.blocks.push_back({range, parent});
    ReadClauses(block, range, false, depth);
    return block;
  }

  bool EndsList(size_t token) const {
    return IsAny(token, {"SELECT", "WHERE", "GROUP", "HAVING", "WINDOW", "QUALIFY", "ORDER",
                         "LIMIT", "OFFSET"}) &&
           !sql_.Is(token - 1, "WITHIN");
  }

  bool StartsFrom(size_t token) const {
    return IsAny(token, {"FROM"}) &&
           !(sql_.Is(token - 1, "DISTINCT") && IsAny(token - 2, {"IS", "NOT"}));
  }

  // With `in_from`, the range is a join in parentheses.
  void ReadClauses(size_t block, TokenRange range, bool in_from, int depth) {
    size_t at = in_from ? ReadRelation(block, range.first, range.end, depth) : range.first;
    while (at < range.end) {
      const bool starts_from =
          StartsFrom(at) || (at == range.first && IsAny(at, {"TABLE", "PIVOT", "UNPIVOT"}));
      if (starts_from || IsAny(at, {"JOIN"}) || (in_from && sql_.Is(at, ","))) {
        in_from = !IsAny(at, {"PIVOT", "UNPIVOT"});
        at = ReadRelation(block, at + 1, range.end, depth);
        continue;
      }
      if (EndsList(at)) in_from = false;
      if (IsAny(at, {"SELECT"})) ReadItems(block, at + 1, range.end);
      if (IsAny(at, {"ORDER"})) outline_.blocks[block].order_by = at;
      const size_t next = After(at, range.end);
      ReadSubqueries(block, {at, next}, depth);
      at = next;
    }
  }

  void ReadSubqueries(size_t block, TokenRange range, int depth) {
    for (size_t at = range.first; at < range.end;) {
      if (OpensQuery(at)) ReadQuery(Inside(at, range.end), block, depth + 1);
      at = OpensQuery(at) ? After(at, range.end) : at + 1;
    }
  }

  void ReadItems(size_t block, size_t first, size_t end) {
    if (IsAny(first, {"DISTINCT", "ALL"})) ++first;
    if (sql_.Is(first, "ON")) first = After(first + 1, end);
    for (size_t at = first; first < end; at = After(at, end)) {
      const bool is_last = at >= end || EndsList(at) || StartsFrom(at);
      if (!is_last && !sql_.Is(at, ",")) continue;
      if (first < at) outline_.blocks[block].items.push_back(ItemOf({first, at}));
      if (is_last) return;
      first = at + 1;
    }
  }

  // Whether the token is the `name` of `name: value`.
  bool IsPrefixAlias(size_t token) const {
    return outline_.IsName(token) && sql_.Is(token + 1, ":") && !sql_.Is(token + 2, ":");
  }

  SelectItem ItemOf(TokenRange range) const {
    const size_t last = range.end - 1;
    if (IsPrefixAlias(range.first)) return {range, range.first, true};
    if (last > range.first && sql_.Is(last - 1, "AS")) return {range, last, true};
    if (!outline_.IsName(last)) return {range};
    if (outline_.DottedNameAt(last).first <= range.first) return {range, last};
    const bool follows_value = sql_.tokens[last - 1].kind == Token::Kind::kSymbol
                                   ? IsAny(last - 1, {")", "]", "}"})
                                   : !engine::IsReservedWord(sql_.Text(last - 1)) ||
                                         IsAny(last - 1, {"END", "NULL", "TRUE", "FALSE"});
    return follows_value ? SelectItem{range, last, true} : SelectItem{range};
  }

  // Returns the token after the relation, or `at` if none is there.
  size_t ReadRelation(size_t block, size_t at, size_t end, int depth) {
    outline_.table_slots.insert(at);
    if (at < end && sql_.Is(at, "LATERAL")) ++at;
    Relation relation{block, {at, at}};
    if (at + 2 < end && IsPrefixAlias(at)) {
      relation.alias = at;
      outline_.table_slots.insert(at += 2);
    }
    if (at >= end || depth > kMaxDepth) return at;
    if (OpensQuery(at) || (sql_.Is(at, "(") && OpensQuery(at + 1))) {
      relation.body = ReadQuery(Inside(at, end), block, depth + 1);
      at = std::min(Inside(at, end).end + 1, end);
    } else if (sql_.Is(at, "(")) {
      ReadClauses(block, Inside(at, end), true, depth + 1);
      return Inside(at, end).end;
    } else if (outline_.IsName(at)) {
      at = ReadNameOrCall(relation, at, end, depth);
    } else {
      return at;
    }
    if (at + 1 < end && sql_.Is(at, "AS")) ++at;
    if (at < end && outline_.IsName(at) && !relation.alias) {
      relation.alias = at++;
      if (sql_.Is(at, "(")) at = After(at, end);
    }
    relation.tokens.end = at;
    outline_.blocks[block].relations.push_back(outline_.relations.size());
    outline_.relations.push_back(relation);
    return at;
  }

  size_t ReadNameOrCall(Relation& relation, size_t first, size_t end, int depth) {
    const size_t after = std::min(outline_.DottedNameAt(first).end, end);
    if (after < end && sql_.Is(after, "(")) {
      ReadSubqueries(relation.block, {after, After(after, end)}, depth);
      return After(after, end);
    }
    relation.name = {first, after};
    for (const size_t cte : visible_) {
      if (after == first + 1 && outline_.IsNamed(outline_.ctes[cte].tokens.first, sql_.Name(first)))
        relation.cte = cte;
    }
    return after;
  }

  Outline& outline_;
  const engine::TokenizedSql& sql_;
  std::vector<size_t> closing_;  // For each token that opens a bracket, the one that closes it.
  std::vector<size_t> visible_;  // The CTEs in scope, outermost first.
};

}  // namespace

Outline::Outline(std::string text, size_t start) {
  sql = TokenizeAny(std::move(text.replace(0, start, start, ' ')));
  top = OutlineReader(*this).ReadQuery({0, sql.tokens.size()}, std::nullopt, 0);
}

bool Outline::IsName(size_t token) const {
  if (token >= sql.tokens.size()) return false;
  const Token& word = sql.tokens[token];
  if (word.kind != Token::Kind::kWord) return word.kind == Token::Kind::kQuotedName;
  const char first = sql.text[word.begin];
  if ((first >= '0' && first <= '9') || sql.IsVariable(token - 1)) return false;
  const bool follows_dot = sql.Is(token - 1, ".") && sql.tokens[token - 1].end == word.begin;
  return follows_dot || !engine::IsReservedWord(sql.Text(token));
}

bool Outline::IsNamed(size_t token, const std::string& name) const {
  return FoldColumn(sql.Name(token)) == FoldColumn(name);
}

TokenRange Outline::DottedNameAt(size_t token) const {
  TokenRange range{token, token + 1};
  while (sql.Is(range.first - 1, ".") && IsName(range.first - 2)) range.first -= 2;
  while (sql.Is(range.end, ".") && IsName(range.end + 1)) range.end += 2;
  return range;
}

std::vector<std::string> Outline::PartsOf(TokenRange dotted_name) const {
  std::vector<std::string> parts;
  for (size_t at = dotted_name.first; at < dotted_name.end; at += 2) parts.push_back(sql.Name(at));
  return parts;
}

Span Outline::SpanOf(TokenRange range) const {
  if (range.first >= range.end) return {};
  return {sql.tokens.at(range.first).begin, sql.tokens.at(range.end - 1).end};
}

std::string Outline::TextOf(TokenRange range) const {
  const Span span = SpanOf(range);
  return sql.text.substr(span.begin, span.end - span.begin);
}

std::optional<size_t> Outline::WordAt(size_t offset) const {
  const size_t next = sql.IndexAt(offset);
  for (const size_t token : {next, next - 1}) {
    if (token >= sql.tokens.size()) continue;
    const auto [kind, begin, end] = sql.tokens[token];
    if ((kind == Token::Kind::kWord || kind == Token::Kind::kQuotedName) && begin <= offset &&
        offset <= end)
      return token;
  }
  return std::nullopt;
}

std::optional<size_t> Outline::BlockAt(size_t token) const {
  for (size_t block = blocks.size(); block-- > 0;) {
    if (blocks[block].tokens.first <= token && token <= blocks[block].tokens.end) return block;
  }
  return std::nullopt;
}

}  // namespace lakana::lsp
