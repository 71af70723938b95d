#include "pgwire/sql/peers.h"

#include <algorithm>

#include "base/text.h"

namespace lakana::pgwire {
namespace {

using enum Relation;
using Kind = engine::Token::Kind;

bool Closes(const NestedTokens& sql, size_t at) {
  const size_t open = sql.Enclosing(at);
  return open != kNoPosition && sql.Skip(open) == at + 1;
}

bool EndsValue(const NestedTokens& sql, size_t at) {
  if (at >= sql.tokens.size()) return false;
  if (Closes(sql, at) || sql.Is(at, ".") || sql.Is(at - 1, ".")) return true;
  return sql.tokens[at].kind != Kind::kSymbol && !sql.IsReserved(at) && !sql.OpensGroup(at);
}

bool IsArrow(const NestedTokens& sql, size_t at) { return sql.Is(at, "-") && sql.Is(at + 1, ">"); }

bool IsBoundary(const NestedTokens& sql, size_t at) {
  if (sql.Is(at, ":")) return !sql.IsCast(at) && !sql.IsCast(at - 1);
  if (sql.Is(at, ">"))
    return !IsArrow(sql, at - 1) && !(sql.Is(at - 1, ">") && IsArrow(sql, at - 2));
  return sql.OpensGroup(at) || sql.IsAny(at, {",", "=", "<", "~"}) ||
         (sql.IsReserved(at) && !sql.Is(at, "ZONE") && !sql.Is(at - 1, "."));
}

// Returns the expression that ends before `end`, and that holds none of `weaker` outside a group.
TokenRange Before(const NestedTokens& sql, size_t end, NestedTokens::Words weaker) {
  size_t begin = end;
  while (begin > 0) {
    const size_t last = begin - 1;
    if (Closes(sql, last)) {
      const size_t open = sql.Enclosing(last);
      if (sql.Is(open - 1, "ON") && sql.Is(open - 2, "DISTINCT")) break;
      begin = open;
      continue;
    }
    const bool is_operator = sql.Is(last, "|") || EndsValue(sql, last - 1);
    if (IsBoundary(sql, last) || (is_operator && sql.IsAny(last, weaker))) break;
    begin = last;
  }
  return {begin, end};
}

TokenRange After(const NestedTokens& sql, size_t begin, NestedTokens::Words operators) {
  size_t end = OperandEnd(sql, begin);
  while (end > begin && sql.IsAny(end, operators)) {
    size_t next = end + 1;
    while (sql.IsAny(next, {"|", "/"}) || (sql.Is(next, ">") && IsArrow(sql, end))) ++next;
    if (OperandEnd(sql, next) == next) break;
    end = OperandEnd(sql, next);
  }
  return {begin, end};
}

TokenRange SideAfter(const NestedTokens& sql, size_t begin) {
  return After(sql, begin, {"+", "-", "*", "/", "%", "^", "|"});
}

std::optional<Peer> InArithmetic(const NestedTokens& sql, TokenRange value) {
  const size_t before = value.begin - 1;
  const bool has_left = EndsValue(sql, before - 1);
  if (has_left && sql.IsAny(before, {"*", "/", "%"}))
    return Peer{Before(sql, before, {"+", "-", "|"}), kMultiplied};
  if (sql.IsAny(value.end, {"*", "/", "%"}))
    return Peer{After(sql, value.end + 1, {}), kMultiplied};
  if (has_left && sql.IsAny(before, {"+", "-"}))
    return Peer{Before(sql, before, {"|"}), sql.Is(before, "+") ? kAdded : kSubtracted};
  if (!sql.IsAny(value.end, {"+", "-"})) return std::nullopt;
  return Peer{After(sql, value.end + 1, {"*", "/", "%"}),
              sql.Is(value.end, "+") ? kAdded : kSubtracted};
}

std::optional<TokenRange> InComparison(const NestedTokens& sql, TokenRange value) {
  const size_t before = value.begin - 1;
  for (const size_t start : {before - 1, before}) {
    if (start < value.begin && ComparisonEnd(sql, start) == value.begin &&
        EndsValue(sql, start - 1))
      return SideBefore(sql, start);
  }
  if (sql.Is(before, "FROM") && sql.Is(before - 1, "DISTINCT"))
    return SideBefore(sql, before - (sql.Is(before - 2, "NOT") ? 3 : 2));
  const size_t between = sql.Is(before, "AND") ? Before(sql, before, {}).begin - 1 : before;
  if (sql.Is(between, "BETWEEN")) return SideBefore(sql, between);

  if (const size_t end = ComparisonEnd(sql, value.end); end > value.end) return SideAfter(sql, end);
  size_t word = value.end + (sql.Is(value.end, "IS") ? 1 : 0);
  if (sql.Is(word, "NOT")) ++word;
  if (sql.Is(word, "DISTINCT")) return SideAfter(sql, word + 2);
  if (sql.Is(word, "BETWEEN")) return SideAfter(sql, word + 1);
  if (sql.Is(word, "IN") && sql.OpensGroup(word + 1)) return SideAfter(sql, word + 2);
  return std::nullopt;
}

std::optional<Peer> InCase(const NestedTokens& sql, TokenRange value, TokenRange inside) {
  if (sql.Is(value.begin - 1, "WHEN") && sql.Is(value.end, "THEN"))
    return Peer{{inside.begin, sql.Find(inside, {"WHEN"})}, kCompared};
  if (!sql.IsAny(value.begin - 1, {"THEN", "ELSE"}) ||
      !sql.IsAny(value.end, {"WHEN", "ELSE", "END"})) {
    return std::nullopt;
  }
  for (const TokenRange part : sql.SplitAt(inside, {"WHEN", "THEN", "ELSE"})) {
    if (sql.IsAny(part.begin - 1, {"THEN", "ELSE"}) && HasOwnType(sql, part))
      return Peer{part, kAlternative};
  }
  return std::nullopt;
}

std::optional<Peer> InGroup(const NestedTokens& sql, TokenRange value) {
  const size_t open = sql.Enclosing(value.begin);
  if (!sql.OpensGroup(open)) return std::nullopt;
  if (sql.Is(open, "CASE")) return InCase(sql, value, sql.Inside(open));
  if (!sql.IsAny(value.begin - 1, {"(", "[", ","}) || !sql.IsAny(value.end, {")", "]", ","}) ||
      sql.StartsQuery(open + 1)) {
    return std::nullopt;
  }
  if (sql.Is(open - 1, "IN")) return Peer{SideBefore(sql, open - 1), kCompared};
  if (!sql.IsAny(open - 1, {"COALESCE", "NULLIF", "GREATEST", "LEAST", "ARRAY"}))
    return std::nullopt;
  // Only the first two are tried, so that a long list takes linear time.
  const TokenRange inside = sql.Inside(open);
  const size_t other = value.begin == inside.begin ? value.end + 1 : inside.begin;
  return Peer{{other, sql.Find({other, inside.end}, {","})}, kAlternative};
}

}  // namespace

size_t OperandEnd(const NestedTokens& sql, size_t begin) {
  size_t at = begin;
  while (sql.IsAny(at, {"+", "-", "$"})) ++at;
  if (at >= sql.tokens.size() || sql.IsReserved(at)) return begin;
  if (sql.tokens[at].kind == Kind::kSymbol && !sql.OpensGroup(at) && sql.NumberEnd(at) == at)
    return begin;
  at = std::max(sql.NumberEnd(at), sql.Skip(at));
  while (at < sql.tokens.size()) {
    const bool is_unit = sql.Is(at - 2, "INTERVAL") &&
                         sql.IsAny(at, {"YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"});
    if (is_unit || sql.tokens[at].kind == Kind::kString ||
        sql.IsAny(at, {"PRECISION", "VARYING"}) ||
        (sql.IsAny(at, {"(", "["}) && sql.OpensGroup(at))) {
      at = sql.Skip(at);
    } else if (sql.IsAny(at, {".", "OVER", "FILTER", "WITHIN"}) && at + 1 < sql.tokens.size()) {
      at = sql.Skip(at + 1);
    } else if (sql.IsCast(at) && sql.IsName(at + 2)) {
      at += 3;
    } else {
      break;
    }
  }
  return at;
}

bool HasOwnType(const NestedTokens& sql, TokenRange range) {
  if (range.empty()) return false;
  if (range.end == range.begin + 2) return !sql.Is(range.begin, "$");
  return range.end > range.begin + 1 ||
         (sql.tokens[range.begin].kind != Kind::kString && !sql.Is(range.begin, "NULL"));
}

TokenRange SideBefore(const NestedTokens& sql, size_t end) {
  return Before(sql, end - (sql.Is(end - 1, "NOT") ? 1 : 0), {});
}

size_t ComparisonEnd(const NestedTokens& sql, size_t at) {
  size_t end = at;
  std::string symbols;
  while (symbols.size() < 3 && sql.IsAny(end, {"=", "<", ">", "!"})) symbols += sql.Text(end++);
  for (const std::string_view known : {"=", "<", ">", "<=", ">=", "<>", "!="}) {
    if (symbols == known) return end;
  }
  return at;
}

std::optional<Peer> PeerOf(const NestedTokens& sql, TokenRange value) {
  while (value.begin > 0 && !EndsValue(sql, value.begin - 2) && !sql.Is(value.begin - 2, "IN")) {
    const bool is_wrapped = sql.Is(value.begin - 1, "(") && sql.Is(value.end, ")");
    if (!is_wrapped && !sql.Is(value.begin - 1, "-")) break;
    value = {value.begin - 1, value.end + (is_wrapped ? 1 : 0)};
  }
  if (sql.IsAny(value.end, {":", "[", "COLLATE"}) || IsArrow(sql, value.end)) return std::nullopt;
  std::optional<Peer> peer = InArithmetic(sql, value);
  if (!peer && !sql.Is(value.begin - 1, "|") && !sql.Is(value.end, "|")) {
    const std::optional<TokenRange> side = InComparison(sql, value);
    peer = side ? Peer{*side, kCompared} : InGroup(sql, value);
  }
  return peer && HasOwnType(sql, peer->range) ? peer : std::nullopt;
}

std::optional<Argument> ArgumentOf(const NestedTokens& sql, TokenRange value) {
  constexpr size_t kMostArguments = 6;
  const NestedTokens::Words separators = {",", "FROM", "FOR"};
  const size_t open = sql.Enclosing(value.begin);
  if (!sql.OpensGroup(open) || !sql.Is(open, "(") || !sql.IsName(open - 1)) return std::nullopt;
  TokenRange rest = sql.Inside(open);
  for (size_t position = 0; position < kMostArguments && rest.begin <= value.begin; ++position) {
    const size_t end = sql.Find(rest, separators);
    if (rest.begin == value.begin && end == value.end)
      return Argument{AsciiLower(sql.Name(open - 1)), position};
    rest.begin = end + 1;
  }
  return std::nullopt;
}

}  // namespace lakana::pgwire
