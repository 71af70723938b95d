#include "pgwire/sql/row_comparisons.h"

#include <string>
#include <vector>

#include "pgwire/protocol/sql_error.h"
#include "pgwire/sql/peers.h"

namespace lakana::pgwire {
namespace {

struct Row {
  std::vector<TokenRange> fields;
  size_t end = 0;
};

std::optional<Row> ReadRow(const NestedTokens& sql, size_t at) {
  const size_t open = at + (sql.Is(at, "ROW") ? 1 : 0);
  if (!sql.Is(open, "(") || !sql.OpensGroup(open) || sql.StartsQuery(open + 1)) return std::nullopt;
  Row row{sql.SplitAt(sql.Inside(open), {","}), sql.Skip(open)};
  if (open == at && row.fields.size() == 1) {  // A row may have more parentheses around it.
    const std::optional<Row> inner = ReadRow(sql, open + 1);
    if (inner && inner->end + 1 == row.end) return Row{inner->fields, row.end};
  }
  if (row.fields.size() < (open == at ? 2U : 1U)) return std::nullopt;
  return row;
}

struct Writer {
  const FieldWriter& write;
  size_t origin;

  TracedSql Fill(const std::string& pattern, const std::vector<TracedSql>& arguments) const {
    return TracedSql::Fill(pattern, arguments, origin);
  }

  TracedSql Joined(const std::vector<TracedSql>& parts, const std::string& word) const {
    TracedSql out;
    for (const TracedSql& part : parts)
      out += Fill(out.text().empty() ? "@1" : " " + word + " @1", {part});
    return Fill("(@1)", {out});
  }

  TracedSql Compare(const Row& left, const std::string& symbols, const Row& right) const {
    if (left.fields.size() != right.fields.size()) {
      Error error = SqlError(sqlstate::kSyntaxError, "the rows have different numbers of fields");
      error.offset = origin;
      throw std::move(error);
    }
    const auto pair = [&](size_t i, const std::string& by) {
      return Fill("(@1) " + by + " (@2)",
                  {write(left.fields[i], right.fields[i]), write(right.fields[i], left.fields[i])});
    };
    if (symbols == "=" || symbols == "<>" || symbols == "!=") {
      std::vector<TracedSql> pairs;
      pairs.reserve(left.fields.size());
      for (size_t i = 0; i < left.fields.size(); ++i) pairs.push_back(pair(i, symbols));
      return Joined(pairs, symbols == "=" ? "AND" : "OR");
    }
    const size_t last = left.fields.size() - 1;
    TracedSql out;
    for (size_t i = 0; i < last; ++i)
      out += Fill("(@1 OR @2 AND ", {pair(i, symbols.substr(0, 1)), pair(i, "=")});
    return out += Fill("(@1" + std::string(last + 1, ')'), {pair(last, symbols)});
  }
};

}  // namespace

std::optional<RowComparison> ReadRowComparison(const NestedTokens& sql, size_t at,
                                               const FieldWriter& write) {
  if (sql.IsAny(at - 1, {"IN", "USING"})) return std::nullopt;
  const std::optional<Row> left = ReadRow(sql, at);
  if (!left) return std::nullopt;
  const Writer writer{write, sql.tokens[at].begin};
  std::vector<TracedSql> parts;

  if (const size_t end = ComparisonEnd(sql, left->end); end > left->end) {
    const std::optional<Row> right = ReadRow(sql, end);
    if (!right) return std::nullopt;
    std::string symbols;
    for (size_t i = left->end; i < end; ++i) symbols += sql.Text(i);
    return RowComparison{writer.Compare(*left, symbols, *right), right->end};
  }
  size_t word = left->end + (sql.Is(left->end, "IS") ? 1 : 0);
  const bool is_negated = sql.Is(word, "NOT") || sql.Is(word, "NOTNULL");
  if (sql.Is(word, "NOT")) ++word;
  if (sql.IsAny(word, {"NULL", "ISNULL", "NOTNULL"})) {
    for (const TokenRange field : left->fields)
      parts.push_back(
          writer.Fill(is_negated ? "(@1) IS NOT NULL" : "(@1) IS NULL", {write(field, {})}));
    return RowComparison{writer.Joined(parts, "AND"), word + 1};
  }
  const std::string sign = is_negated ? "(NOT @1)" : "@1";
  if (sql.Is(word, "BETWEEN")) {
    const std::optional<Row> low = ReadRow(sql, word + 1);
    const auto high = low && sql.Is(low->end, "AND") ? ReadRow(sql, low->end + 1) : std::nullopt;
    if (!low || !high) return std::nullopt;
    parts = {writer.Compare(*left, ">=", *low), writer.Compare(*left, "<=", *high)};
    return RowComparison{writer.Fill(sign, {writer.Joined(parts, "AND")}), high->end};
  }
  if (!sql.Is(word, "IN") || !sql.OpensGroup(word + 1)) return std::nullopt;
  for (const TokenRange item : sql.SplitAt(sql.Inside(word + 1), {","})) {
    const std::optional<Row> right = ReadRow(sql, item.begin);
    if (!right || right->end != item.end) return std::nullopt;
    parts.push_back(writer.Compare(*left, "=", *right));
  }
  if (parts.empty()) return std::nullopt;
  return RowComparison{writer.Fill(sign, {writer.Joined(parts, "OR")}), sql.Skip(word + 1)};
}

}  // namespace lakana::pgwire
