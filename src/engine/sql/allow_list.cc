#include "engine/sql/allow_list.h"

#include <set>

#include <fmt/format.h>

#include "base/error_code.h"
#include "base/json.h"
#include "base/text.h"
#include "engine/duckdb_errors.h"

namespace lakana::engine {
namespace {

using Words = std::set<std::string_view>;

constexpr int kMaxNesting = 200;

bool IsKnownNode(std::string_view type) {
  static const Words kTypes = {
      // Queries.
      "SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE",
      // What they read.
      "BASE_TABLE", "SUBQUERY", "JOIN", "TABLE_FUNCTION", "EXPRESSION_LIST", "EMPTY", "PIVOT",
      // Their modifiers.
      "ORDER_MODIFIER", "DISTINCT_MODIFIER", "LIMIT_MODIFIER", "LIMIT_PERCENT_MODIFIER",
      "LEGACY_LIMIT_PERCENT_MODIFIER", "ORDER_DEFAULT", "ASCENDING", "DESCENDING"};
  return kTypes.contains(type) || type.ends_with("_TYPE_INFO");
}

bool IsKnownExpression(std::string_view name) {
  static const Words kClasses = {"BETWEEN",    "CASE",       "CAST",        "COLLATE",
                                 "COLUMN_REF", "COMPARISON", "CONJUNCTION", "CONSTANT",
                                 "FUNCTION",   "LAMBDA",     "OPERATOR",    "POSITIONAL_REFERENCE",
                                 "STAR",       "SUBQUERY",   "TYPE",        "WINDOW"};
  return kClasses.contains(name);
}

// These functions access the engine or the session, not just their arguments.
bool IsRefusedFunction(std::string_view name) {
  static const Words kFunctions = {"current_connection_id",
                                   "current_query",
                                   "current_query_id",
                                   "current_setting",
                                   "current_transaction_id",
                                   "currval",
                                   "format_type",
                                   "get_block_size",
                                   "getenv",
                                   "getvariable",
                                   "json_serialize_plan",
                                   "nextval",
                                   "pg_get_constraintdef",
                                   "pg_get_viewdef",
                                   "pg_sleep",
                                   "setseed",
                                   "setval",
                                   "sleep_ms",
                                   "stats",
                                   "txid_current",
                                   "write_log"};
  return kFunctions.contains(name) || name.starts_with("__lakana_");
}

// The first keyword of each statement that isn't a query.
bool StartsOtherStatement(std::string_view word) {
  static const Words kWords = {
      "ABORT",      "ALTER",   "ANALYZE",  "ATTACH",     "BEGIN",  "CALL",
      "CHECKPOINT", "COMMENT", "COMMIT",   "CONNECT",    "COPY",   "CREATE",
      "DEALLOCATE", "DELETE",  "DETACH",   "DISCONNECT", "DROP",   "EXECUTE",
      "EXPLAIN",    "EXPORT",  "FORCE",    "IMPORT",     "INSERT", "INSTALL",
      "LOAD",       "MERGE",   "PRAGMA",   "PREPARE",    "RESET",  "ROLLBACK",
      "SET",        "START",   "TRUNCATE", "UPDATE",     "USE",    "VACUUM"};
  return kWords.contains(word);
}

Error NotAQuery(const TokenizedSql& sql, size_t index) {
  const std::string word = AsciiUpper(sql.Text(index));
  if (word == "EXPLAIN")
    return QueryError(sql.tokens[index].begin, "`EXPLAIN` is not allowed in a query",
                      "write one SELECT");
  return QueryError(sql.tokens[index].begin,
                    fmt::format("A query reads data and cannot change it: `{}` is not allowed, "
                                "also not inside a CTE or subquery",
                                word),
                    "write one SELECT; an asset, or `lakana sql --into`, stores its result")
      .With(ErrorCode::kNotAQuery);
}

// Finds the first keyword before `limit` that starts a statement other than a query. Such a keyword
// comes first, after `;`, after `(`, or after the `)` that ends a WITH clause.
std::optional<size_t> FindOtherStatement(const TokenizedSql& sql, size_t from, size_t limit) {
  for (size_t i = from; i < std::min(limit, sql.tokens.size()); ++i) {
    if (!StartsOtherStatement(AsciiUpper(sql.Text(i)))) continue;
    if (i == 0 || sql.Is(i - 1, ";")) return i;
    // Many of these words may also name a column.
    const bool named = i + 1 < sql.tokens.size() && sql.tokens[i + 1].kind != Token::Kind::kSymbol;
    const bool followed = named || (sql.Is(i, "COPY") && sql.Is(i + 1, "("));
    const bool as_column = sql.Is(i + 1, "AS") || sql.Is(i + 1, "IS") || sql.Is(i + 1, "IN");
    if (followed && !as_column && (sql.Is(i - 1, "(") || sql.Is(i - 1, ")"))) return i;
  }
  return std::nullopt;
}

std::optional<size_t> FindWord(const TokenizedSql& sql, std::string_view word) {
  for (size_t i = 0; i < sql.tokens.size(); ++i) {
    if (sql.Is(i, word)) return i;
  }
  return std::nullopt;
}

void CheckExpression(const TokenizedSql& sql, const Json& node) {
  const auto& name = node.at("class").get_ref<const std::string&>();
  if (name == "PARAMETER") {
    if (const auto offset = OffsetOf(node); offset && sql.IsVariable(sql.IndexAt(*offset))) return;
    throw QueryError(OffsetOf(node), "a query takes no parameters", "write the value in its place");
  }
  if (!IsKnownExpression(name)) {
    throw QueryError(OffsetOf(node),
                     fmt::format("a query may not hold this expression ({})", name));
  }
  const std::string function = AsciiLower(node.value("function_name", ""));
  if (IsRefusedFunction(function)) {
    throw QueryError(
        OffsetOf(node),
        fmt::format("A query may not call `{}`: it reaches the engine or its session", function),
        "compute the value from tables and literals");
  }
}

void CheckTableFunction(const Json& node) {
  const std::string name = AsciiLower(node.at("function").value("function_name", ""));
  if (name == "range" || name == "generate_series" || name == "unnest") return;
  throw QueryError(
      OffsetOf(node),
      fmt::format("the table function `{}` is not allowed: a query may call only `range`, "
                  "`generate_series` and `unnest`",
                  name),
      name == "json_each" || name == "json_tree"
          ? "open JSON with `unnest`, as in `unnest(doc -> '$[*]')`"
          : "register the data as a table (a seed, or `lakana load`) and reference it")
      .With(ErrorCode::kTableFunction);
}

}  // namespace

Error QueryError(std::optional<size_t> offset, std::string message, std::string hint) {
  Error error(ErrorKind::kQuery, std::move(message), std::move(hint));
  error.offset = offset;
  return error;
}

std::optional<size_t> OffsetOf(const Json& node) {
  const auto offset = Member<size_t>(node, "query_location");
  return offset == std::string::npos ? std::nullopt : offset;
}

void CheckLength(std::string_view sql) {
  if (sql.size() <= kMaxSqlBytes) return;
  throw QueryError(
      std::nullopt, "the SQL is longer than 1 MiB",
      "put its values in a table, with a seed or `lakana load`, or split it into views");
}

void CheckTokens(const TokenizedSql& sql) {
  if (sql.tokens.empty()) throw QueryError(0, "there is no query here", "write a SELECT");
  int depth = 0;
  for (size_t i = 0; i < sql.tokens.size(); ++i) {
    const std::string_view text = sql.Text(i);
    const size_t at = sql.tokens[i].begin;
    if (text == "(" || text == "[" || text == "{") ++depth;
    if (text == ")" || text == "]" || text == "}") --depth;
    if (depth > kMaxNesting) {
      throw QueryError(at, fmt::format("the query nests over {} parentheses deep", kMaxNesting),
                       "split it into CTEs or into several assets");
    }
    if (text == "{" &&
        (sql.Is(i + 1, "%") || (sql.Is(i + 1, "{") && sql.tokens[i + 1].begin == at + 1))) {
      throw QueryError(at, "a query is plain SQL, without templates",
                       "name a table directly, as in `FROM silver.orders`");
    }
    if (text != ";" && i != 0) continue;
    const size_t next = i == 0 ? 0 : i + 1;
    if (FindOtherStatement(sql, next, next + 1)) throw NotAQuery(sql, next);
    if (i == 0) continue;
    if (const auto other = FindOtherStatement(sql, 0, sql.tokens.size());
        other && sql.Is(*other - 1, ";")) {
      throw NotAQuery(sql, *other);
    }
    throw QueryError(sql.tokens[next].begin, "a query is one statement, and a second starts here",
                     "combine them with WITH or UNION ALL, or give each a file of its own");
  }
}

Error ExplainParseFailure(const TokenizedSql& sql, const Json& report) {
  const std::string message = report.value("error_message", "the query can't be parsed");
  if (Error error = QueryError(std::nullopt, message); RewordDepthLimit(error)) return error;
  if (const auto offset = ParseInteger(report.value("position", ""))) {
    // Where no statement is allowed, the parser fails at the statement's keyword or just after it.
    const size_t index = sql.IndexAt(*offset);
    if (sql.IsVariable(index)) {
      return QueryError(*offset, "a variable is a value, and can't stand here",
                        sql.Is(index - 1, "INTERVAL")
                            ? "put it in parentheses, as in `INTERVAL ($days) DAY`"
                            : "it can't be a name, a keyword or a part of one");
    }
    const auto other = FindOtherStatement(sql, index < 2 ? 0 : index - 2, index + 1);
    return other ? NotAQuery(sql, *other) : QueryError(*offset, message).With(ErrorCode::kSyntax);
  }
  if (!message.starts_with("Only SELECT"))
    return QueryError(std::nullopt, message).With(ErrorCode::kSyntax);
  for (const char* word : {"INSERT", "UPDATE", "DELETE", "MERGE"}) {
    if (const auto index = FindWord(sql, word)) return NotAQuery(sql, *index);
  }
  for (const char* word : {"PIVOT", "PIVOT_WIDER"}) {
    if (const auto index = FindWord(sql, word)) {
      return QueryError(sql.tokens[*index].begin,
                        "PIVOT needs its values listed with `IN (...)`, so that the result's "
                        "columns don't depend on the data",
                        "for example: PIVOT t ON k IN ('a', 'b') USING max(v)");
    }
  }
  return NotAQuery(sql, FindOtherStatement(sql, 0, sql.tokens.size()).value_or(0));
}

void CheckNode(const TokenizedSql& sql, const Json& node) {
  if (node.contains("class")) {
    CheckExpression(sql, node);
    return;
  }
  const auto found = node.find("type");
  if (found == node.end() || !found->is_string()) return;
  const auto& type = found->get_ref<const std::string&>();
  if (type == "TABLE_FUNCTION") CheckTableFunction(node);
  if (IsKnownNode(type)) return;
  if (type == "SHOW_REF") {
    if (node.value("show_type", "") == "SUMMARY" && node.contains("query")) return;
    const auto index = FindWord(sql, "DESCRIBE").value_or(FindWord(sql, "SHOW").value_or(0));
    throw QueryError(sql.tokens[index].begin, "`DESCRIBE` and `SHOW` are not allowed in a query",
                     "use `lakana table list` and `lakana table get NAME`");
  }
  // Statements have node types such as DELETE_QUERY_NODE, which start with their keyword.
  if (const auto index = FindWord(sql, type.substr(0, type.find('_')));
      index && StartsOtherStatement(AsciiUpper(sql.Text(*index)))) {
    throw NotAQuery(sql, *index);
  }
  if (const auto index = FindOtherStatement(sql, 0, sql.tokens.size()))
    throw NotAQuery(sql, *index);
  throw QueryError(OffsetOf(node), fmt::format("a query may not hold this clause ({})", type));
}

}  // namespace lakana::engine
