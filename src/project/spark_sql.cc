#include "project/spark_sql.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"
#include "engine/allow_list.h"
#include "engine/tokens.h"

namespace lakana::project {
namespace {

using engine::TokenizedSql;
using Words = std::set<std::string_view>;
using enum engine::Token::Kind;

bool IsWordByte(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

void Fill(std::string& text, size_t begin, size_t end, char filler) {
  for (size_t at = begin; at < end; ++at) text[at] = text[at] == '\n' ? '\n' : filler;
}

size_t CommentEnd(std::string_view sql, size_t at) {
  if (sql.substr(at, 2) == "--") {
    size_t end = sql.find('\n', at);
    while (end != kNoPosition && sql[end - 1] == '\\') end = sql.find('\n', end + 1);
    return std::min(end, sql.size());
  }
  for (size_t end = at, depth = 0; end + 1 < sql.size(); ++end) {
    const std::string_view pair = sql.substr(end, 2);
    if (pair != "/*" && pair != "*/") continue;
    depth = pair == "/*" ? depth + 1 : depth - 1;
    if (++end; depth == 0) return end + 1;
  }
  throw engine::QueryError(at, "this comment is never closed");
}

size_t QuoteEnd(std::string_view sql, size_t at, bool backslashes) {
  for (size_t end = at + 1; end < sql.size(); ++end) {
    const bool doubled = sql[end] == sql[at] && end + 1 < sql.size() && sql[end + 1] == sql[at];
    if (doubled || (backslashes && sql[end] == '\\')) {
      ++end;
    } else if (sql[end] == sql[at]) {
      return end + 1;
    }
  }
  throw engine::QueryError(at, "this quote is never closed");
}

// Spark's tokens, at the same offsets, with DuckDB's quotes. Strings lose their content.
TokenizedSql TokenizeSpark(std::string_view sql) {
  std::string text(sql);
  for (size_t at = 0, end = 0; at < sql.size(); at = end) {
    end = at + 1;
    if (sql.substr(at, 2) == "--" || sql.substr(at, 2) == "/*") {
      Fill(text, at, end = CommentEnd(sql, at), ' ');
    } else if (sql[at] == '`') {
      end = QuoteEnd(sql, at, false);
      for (size_t i = at; i < end; ++i) text[i] = sql[i] == '"' || sql[i] == '`' ? '_' : sql[i];
      text[at] = text[end - 1] = '"';
    } else if (sql[at] == '\'' || sql[at] == '"') {
      const bool has_prefix =
          at > 0 && IsWordByte(sql[at - 1]) && (at == 1 || !IsWordByte(sql[at - 2]));
      const std::string prefix = has_prefix ? AsciiUpper(sql.substr(at - 1, 1)) : "";
      end = QuoteEnd(sql, at, prefix != "R");
      const size_t begin = prefix == "R" || prefix == "X" ? at - 1 : at;
      Fill(text, begin, end, '0');
      text[begin] = text[end - 1] = '\'';
    }
  }
  return engine::Tokenize(text);
}

// Rewrites, byte for byte, the common forms of Spark's that DuckDB's parser doesn't know. None of
// what it takes out names a table.
class Translator {
 public:
  explicit Translator(const TokenizedSql& sql) : sql_(sql), text_(sql.text) {}

  std::string Translate() && {
    for (size_t i = 0; i < sql_.tokens.size(); ++i) {
      if (sql_.Is(i - 1, ".") && !IsNumber(i - 2)) continue;
      if (const size_t end = ForeignEnd(i); end > i && !NamesTable(i, end)) {
        Put(i, end, sql_.Is(i + 1, "(") ? "0" : "");
        i = end - 1;
      } else if (const std::string_view word = Synonym(i); !word.empty()) {
        Put(i, i + 1, word);
      }
    }
    return std::move(text_);
  }

 private:
  bool IsAny(size_t i, const Words& words) const {
    return words.contains(AsciiUpper(sql_.Text(i)));
  }

  bool IsNumber(size_t i) const { return sql_.Text(i).find_first_of("0123456789") == 0; }

  bool IsKind(size_t i, engine::Token::Kind kind) const {
    return i < sql_.tokens.size() && sql_.tokens[i].kind == kind;
  }

  // The token after the bracket that closes the one at `open`; 0 if none does.
  size_t After(size_t open) const {
    for (size_t i = open, depth = 0; sql_.Is(open, "(") && i < sql_.tokens.size(); ++i) {
      if (sql_.Is(i, "(")) ++depth;
      if (sql_.Is(i, ")") && --depth == 0) return i + 1;
    }
    return 0;
  }

  bool NamesTable(size_t begin, size_t end) const {
    static const Words kQueries = {"SELECT", "WITH", "TABLE", "FROM"};
    for (size_t i = begin; i + 1 < end; ++i) {
      if (sql_.Is(i, "(") && IsAny(i + 1, kQueries)) return true;
    }
    return false;
  }

  size_t ClauseEnd(size_t i) const {
    static const Words kEnds = {")", ";", "LIMIT", "UNION", "EXCEPT", "MINUS", "INTERSECT"};
    while (i < sql_.tokens.size() && !IsAny(i, kEnds)) i = std::max(i + 1, After(i));
    return i;
  }

  // LATERAL VIEW [OUTER] f(...) alias [AS a, b]
  size_t LateralViewEnd(size_t i) const {
    size_t end = After(i + (sql_.Is(i + 2, "OUTER") ? 4 : 3));
    if (end == 0) return 0;
    if (!sql_.Is(end, "AS")) ++end;
    if (sql_.Is(end, "AS")) end += 2;
    while (sql_.Is(end, ",") && !sql_.Is(end + 2, ".")) end += 2;
    return std::min(end, sql_.tokens.size());
  }

  // [FOR] VERSION AS OF value, and its like. The value is a literal, a variable or in brackets.
  size_t TimeTravelEnd(size_t i) const {
    static const Words kUnits = {"SYSTEM_TIME", "SYSTEM_VERSION", "TIMESTAMP", "VERSION"};
    if (sql_.Is(i, "FOR")) ++i;
    if (!IsAny(i, kUnits) || !sql_.Is(i + 1, "AS") || !sql_.Is(i + 2, "OF")) return 0;
    const size_t value = i + 3;
    if (IsKind(value, kString) || IsNumber(value)) return value + 1;
    if (sql_.IsVariable(value) || IsKind(value + 1, kString)) return value + 2;
    return After(value);
  }

  // The end of what starts at `i` and is to be left out, or 0. A call becomes a constant.
  size_t ForeignEnd(size_t i) const {
    static const Words kCalls = {"ARRAY", "CAST", "MAP", "REGEXP", "RLIKE", "STRUCT", "TRY_CAST"};
    static const Words kBeforeValue = {"(", ",", "SELECT", "WHERE", "AND", "OR", "WHEN", "ON"};
    static const Words kLayouts = {"CLUSTER", "DISTRIBUTE", "SORT"};
    if (IsAny(i, kCalls) && (!IsAny(i, {"REGEXP", "RLIKE"}) || IsAny(i - 1, kBeforeValue)))
      return After(i + 1);
    if (IsAny(i, kLayouts) && sql_.Is(i + 1, "BY")) return ClauseEnd(i);
    if (sql_.Is(i, "LATERAL") && sql_.Is(i + 1, "VIEW")) return LateralViewEnd(i);
    if (const size_t end = TimeTravelEnd(i)) return end;
    if (sql_.Is(i, "LEFT") && IsAny(i + 1, {"SEMI", "ANTI"})) return i + 1;
    if (sql_.Is(i - 1, ")") && IsAny(i, {"IGNORE", "RESPECT"}) && sql_.Is(i + 1, "NULLS"))
      return i + 2;
    return IsKind(i, kString) && IsKind(i - 1, kString) ? i + 1 : 0;
  }

  // A word of DuckDB's that is no longer than token `i`, and may stand in its place.
  std::string_view Synonym(size_t i) const {
    static const Words kGenerators = {"EXPLODE",    "EXPLODE_OUTER",    "INLINE", "JSON_TUPLE",
                                      "POSEXPLODE", "POSEXPLODE_OUTER", "STACK",  "INLINE_OUTER"};
    static const Words kSuffixes = {"L", "S", "Y", "D", "F", "BD"};
    static const Words kAroundName = {"", ",", "AS", "BY", "SELECT", "FROM", "=", "."};
    if (IsNumber(i)) {
      const std::string word = AsciiUpper(sql_.Text(i));
      const size_t digits = std::min(word.find_first_not_of("0123456789"), word.size());
      return kSuffixes.contains(word.substr(digits)) ? sql_.Text(i).substr(0, digits) : "";
    }
    if (IsAny(i, kGenerators) && sql_.Is(i + 1, "(")) return "range";
    if (IsAny(i, {"RLIKE", "REGEXP"})) return "LIKE";
    if (sql_.Is(i, "MINUS") && IsAny(i + 1, {"SELECT", "(", "ALL", "DISTINCT"})) return "UNION";
    const bool is_name = IsAny(i - 1, kAroundName) || IsAny(i + 1, kAroundName) ||
                         sql_.Is(i - 1, "(") || sql_.Is(i + 1, ")");
    return sql_.Is(i, "DIV") && !is_name ? "/" : "";
  }

  void Put(size_t begin, size_t end, std::string_view word) {
    Fill(text_, sql_.tokens[begin].begin, sql_.tokens[end - 1].end, ' ');
    text_.replace(sql_.tokens[begin].begin, word.size(), word);
  }

  const TokenizedSql& sql_;
  std::string text_;
};

std::vector<std::string> FindVariables(const TokenizedSql& sql,
                                       const engine::Definitions& definitions) {
  std::set<std::string> used;
  for (size_t i = 0; i < sql.tokens.size(); ++i) {
    const size_t at = sql.tokens[i].begin;
    if (sql.tokens[i].kind == kWord && sql.Is(i + 1, "(") &&
        definitions.macros.contains(AsciiLower(sql.Text(i)))) {
      throw engine::QueryError(
          at,
          fmt::format("`{}` is a macro, which is DuckDB's SQL and can't run on Spark", sql.Text(i)),
          "write its expression out here");
    }
    if (!sql.IsVariable(i)) continue;
    const std::string name = sql.Name(i + 1);
    if (!definitions.variables.contains(*used.insert(AsciiLower(name)).first)) {
      throw engine::QueryError(at, fmt::format("there is no variable `{}`", name),
                               "a project's variables are under `vars` in lakana.yaml");
    }
  }
  return {used.begin(), used.end()};
}

std::string SparkText(std::string_view value) {
  std::string literal = "'";
  for (const char c : value) {
    if (c == '\'' || c == '\\' || c == '$' || static_cast<unsigned char>(c) < ' ') {
      literal += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      literal += c;
    }
  }
  return literal + "'";
}

std::string SparkType(const Variable& variable) {
  using enum Variable::Type;
  if (variable.type == kText) return "STRING";
  if (variable.type == kTimestamp) return "TIMESTAMP_NTZ";
  if (variable.type == kTimestampTz) return "TIMESTAMP_LTZ";
  return variable.sql_type == "HUGEINT" ? "DECIMAL(38,0)" : variable.sql_type;
}

// After IN, Spark wants a list's values in brackets, and at least one.
std::string SparkLiteral(const Variable& variable, bool follows_in) {
  const std::string type = SparkType(variable);
  std::vector<std::string> literals;
  literals.reserve(variable.values.size());
  for (const std::string& value : variable.values)
    literals.push_back(fmt::format("CAST({} AS {})", SparkText(value), type));
  if (!variable.is_list) return literals.at(0);
  if (literals.empty()) {
    const std::string element = variable.sql_type.empty() ? "VOID" : type;
    return follows_in ? fmt::format("(SELECT CAST(NULL AS {}) WHERE false)", element)
                      : fmt::format("CAST(array() AS ARRAY<{}>)", element);
  }
  return fmt::format("{}({})", follows_in ? "" : "array", Join(literals, ", "));
}

bool IsWholeColumn(const TokenizedSql& sql, size_t i) {
  if (i + 2 < sql.tokens.size() && !sql.Is(i + 2, ",") && !sql.Is(i + 2, "FROM") &&
      !sql.Is(i + 2, ")") && !sql.Is(i + 2, ";") && !sql.Is(i + 2, "UNION")) {
    return false;
  }
  if (!sql.Is(i - 1, ",")) return sql.Is(i - 1, "SELECT");
  for (size_t depth = 0; i-- > 0;) {
    if (sql.Is(i, ")")) ++depth;
    if (sql.Is(i, "(") && depth-- == 0) break;
    if (depth > 0) continue;
    if (sql.Is(i, "SELECT")) return true;
    if (sql.Is(i, "FROM") || sql.Is(i, "BY") || sql.Is(i, "VALUES")) break;
  }
  return false;
}

}  // namespace

engine::ParsedQuery ParseSparkSql(std::string_view sql, const engine::Definitions& definitions,
                                  engine::Engine& engine, const Cancellation& cancel) {
  const TokenizedSql tokens = TokenizeSpark(sql);
  std::vector<std::string> variables = FindVariables(tokens, definitions);
  try {
    engine::ParsedQuery query =
        engine::ParseUnresolved(Translator(tokens).Translate(), engine, cancel);
    for (const engine::TableReference& table : query.tables) {
      if (!table.at) continue;
      throw engine::QueryError(table.at->begin, "`AT (...)` is DuckDB's SQL and can't run on Spark",
                               "write `VERSION AS OF id` or `TIMESTAMP AS OF 'time'`");
    }
    query.variables = std::move(variables);
    return query;
  } catch (Error& error) {
    if (error.kind != ErrorKind::kQuery || !error.hint.empty()) throw;
    error.hint =
        "a deploy must parse the query to find its inputs; if this is right for Spark, say it "
        "another way, or pass it to `spark.sql` in a Python asset";
    throw;
  }
}

engine::Fingerprint SparkFingerprintOf(std::string_view sql) {
  static const Words kUnsteady = {
      "curdate", "monotonically_increasing_id", "rand", "randn", "randstr", "shuffle",
      "uniform", "spark_partition_id"};
  const TokenizedSql tokens = TokenizeSpark(sql);
  engine::Fingerprint fingerprint = engine::FingerprintOf(tokens.text);
  for (size_t i = 0; i < tokens.tokens.size(); ++i) {
    const auto [kind, begin, end] = tokens.tokens[i];
    if (kind == kString || kind == kQuotedName) fingerprint.hash += sql.substr(begin, end - begin);
    const std::string name = AsciiLower(tokens.Text(i));
    const bool is_clock = name == "unix_timestamp" && tokens.Is(i + 2, ")");
    if (fingerprint.unsteady.empty() && tokens.Is(i + 1, "(") &&
        (is_clock || kUnsteady.contains(name))) {
      fingerprint.unsteady = name + "()";
    }
  }
  fingerprint.hash = Sha256(fingerprint.hash);
  return fingerprint;
}

std::string WithSparkLiterals(std::string_view sql, const Variables& variables) {
  const TokenizedSql tokens = TokenizeSpark(sql);
  std::string text;
  size_t copied = 0;
  for (size_t i = 0; i < tokens.tokens.size(); ++i) {
    if (!tokens.IsVariable(i)) continue;
    const std::string name = tokens.Name(i + 1);
    text.append(sql.substr(copied, tokens.tokens[i].begin - copied)).append(" ");
    text += SparkLiteral(variables.at(AsciiLower(name)), tokens.Is(i - 1, "IN"));
    if (IsWholeColumn(tokens, i)) text += fmt::format(" AS `{}`", name);
    copied = tokens.tokens[i + 1].end;
  }
  return text.append(sql.substr(copied));
}

}  // namespace lakana::project
