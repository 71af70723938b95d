#include "engine/sql/parsed_query.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "engine/sql/allow_list.h"
#include "engine/sql/parse_cache.h"
#include "engine/sql/substitution.h"
#include "engine/sql/table_finder.h"

namespace lakana::engine {
namespace {

std::string NodeType(const Json& node) { return node.value("type", ""); }

std::vector<std::string> NamedColumns(const Json& query) {
  if (NodeType(query) == "SET_OPERATION_NODE") {
    return NamedColumns(query.contains("children") ? query.at("children").at(0) : query.at("left"));
  }
  std::vector<std::string> names;
  for (const Json& item : query.value("select_list", Json::array())) {
    // `*`, COLUMNS and unnest may each stand for several columns.
    const std::string tree = DumpJson(item);
    if (tree.find(R"("columns":true)") != std::string::npos || item.at("class") == "STAR" ||
        item.value("function_name", "") == "unnest") {
      continue;
    }
    if (item.contains("alias")) {
      names.push_back(item.at("alias"));
    } else if (item.contains("column_names")) {
      names.push_back(item.at("column_names").back());
    }
  }
  return names;
}

// Refuses `current_user()` and its synonyms, which outside a policy would return `duckdb`.
void RefuseEngineUser(const ParsedQuery& query) {
  for (const FunctionCall& call : query.calls) {
    if (call.name != "current_user" && call.name != "session_user" && call.name != "current_role")
      continue;
    throw QueryError(call.offset, "`" + call.name + "()` doesn't know the caller in a query",
                     "`current_user()` and `has_group('g')` are for row filters and column masks; "
                     "try one with `--as NAME`");
  }
}

TokenizedSql TokenizeStatement(std::string_view text) {
  const size_t bad = std::min(FindInvalidUtf8(text).value_or(text.size()), text.find('\0'));
  if (bad < text.size()) throw QueryError(bad, "the query is not UTF-8 text");
  TokenizedSql sql = Tokenize(text);
  while (!sql.tokens.empty() && sql.Is(sql.tokens.size() - 1, ";")) sql.tokens.pop_back();
  CheckTokens(sql);
  sql.text.resize(sql.tokens.back().end);
  return sql;
}

ParsedQuery ParseWithFiles(std::string_view text, Engine& engine, const Cancellation& cancel) {
  const std::string key(text);
  if (auto known = engine.parsed().Find(key)) return std::move(*known);
  const TokenizedSql sql = TokenizeStatement(text);
  const Json tree = engine.SyntaxTree(sql.text, cancel);
  if (tree.value("error", true)) throw ExplainParseFailure(sql, tree);
  if (tree.at("statements").size() != 1) throw QueryError(0, "a query is one statement");
  const Json& root = tree.at("statements").at(0).at("node");

  ParsedQuery query{sql.text};
  FindTables(sql, root, query);
  RefuseEngineUser(query);
  query.named_columns = NamedColumns(root);
  query.ordered =
      std::ranges::count(root.value("modifiers", Json::array()), "ORDER_MODIFIER", NodeType) > 0;
  engine.parsed().Add(key, query);
  return query;
}

}  // namespace

ParsedQuery ParseQuery(std::string_view sql, Engine& engine, const Cancellation& cancel,
                       const Definitions& definitions) {
  ParsedQuery query = definitions.reads_files ? ParseWithFiles(sql, engine, cancel)
                                              : ParseUnresolved(sql, engine, cancel);
  ApplyWholeNames(definitions.whole_names, query);
  Substitute(query, definitions, engine, cancel);
  return query;
}

void ApplyWholeNames(const WholeNames& names, ParsedQuery& query) {
  if (names.empty()) return;
  for (TableReference& table : query.tables) {
    const auto found = names.find(FoldName(table.name));
    if (found == names.end()) continue;
    table.name = found->second;
    table.is_short = true;
  }
}

ParsedQuery ParseUnresolved(std::string_view sql, Engine& engine, const Cancellation& cancel) {
  ParsedQuery query = ParseWithFiles(sql, engine, cancel);
  for (const TableReference& table : query.tables) {
    if (table.is_file) throw NotATableName(table.begin, table.name);
  }
  return query;
}

}  // namespace lakana::engine
