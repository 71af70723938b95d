#include "engine/parsed_query.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "engine/allow_list.h"
#include "engine/quote.h"
#include "engine/tokens.h"

namespace lakana::engine {
namespace {

using Path = std::vector<std::string>;

constexpr int kMaxTreeDepth = 5000;
constexpr size_t kNoTable = -1;

std::string TypeOf(const Json& node) {
  const auto type = node.find("type");
  return type != node.end() && type->is_string() ? type->get<std::string>() : "";
}

Path PathOf(const Json& node) { return node.at("qualified_name").value("path", Path()); }

// Finds the tables of a syntax tree, and the column names that they qualify.
class TableFinder {
 public:
  explicit TableFinder(const TokenizedSql& sql) : sql_(sql) {}

  void Walk(const Json& node, int depth = 0) {
    if (depth > kMaxTreeDepth) {
      throw QueryError(std::nullopt, "the query nests too deeply", "split it into several assets");
    }
    if (node.is_array()) {
      for (const Json& item : node) Walk(item, depth + 1);
    }
    if (!node.is_object()) return;
    CheckNode(sql_, node);
    if (node.contains("class")) NoteQualifier(node);

    const size_t outer_ctes = ctes_.size();
    if (const auto ctes = node.find("cte_map"); ctes != node.end() && ctes->contains("map")) {
      // A CTE is seen by those after it, and by the query.
      for (const Json& cte : ctes->at("map")) {
        Walk(cte.at("value"), depth + 1);
        ctes_.push_back({AsciiLower(cte.at("key").get<std::string>())});
      }
    }
    const std::string type = TypeOf(node);
    if (type == "SELECT_NODE") {
      scopes_.emplace_back();
      Bind(node.at("from_table"), depth);
    }
    for (const auto& [key, child] : node.items()) {
      if (key == "cte_map") continue;
      // Only the recursive half of a CTE sees the CTE itself.
      const bool recursive = type == "RECURSIVE_CTE_NODE" && key == "right";
      if (recursive) ctes_.push_back({AsciiLower(node.value("cte_name", "")), true});
      Walk(child, depth + 1);
      if (recursive) ctes_.pop_back();
    }
    if (type == "SELECT_NODE") scopes_.pop_back();
    if (type == "BASE_TABLE" && !bound_.contains(&node)) {
      throw QueryError(OffsetOf(node), "a table can't be named here");
    }
    ctes_.resize(outer_ctes);
  }

  void Finish(ParsedQuery& query) const {
    for (const Table& table : tables_) {
      TableReference& reference = query.tables.emplace_back(table.reference);
      if (!table.aliased) reference.after = " AS " + QuoteName(table.Alias());
    }
    std::ranges::sort(query.tables, {}, &TableReference::begin);
    for (const Qualifier& qualifier : qualifiers_) {
      const Table& table = tables_[qualifier.table];
      if (qualifier.parts == 1 && !table.ambiguous) continue;
      query.qualifiers.push_back({sql_.tokens[qualifier.token].begin,
                                  sql_.tokens[qualifier.token + (2 * (qualifier.parts - 1))].end,
                                  QuoteName(table.Alias())});
    }
  }

 private:
  struct Cte {
    std::string key;
    bool recursing = false;
  };
  struct Table {
    TableReference reference;
    Path path;
    bool aliased = false;
    bool ambiguous = false;  // Its last name alone would also mean something else.

    std::string Alias() const { return ambiguous ? reference.name : path.back(); }
  };
  // A name that a FROM clause gives; `table` is set for a table without an alias.
  struct Binding {
    std::string key;
    size_t table = kNoTable;
  };
  struct Qualifier {
    size_t table;
    size_t token;
    size_t parts;
  };

  bool IsCte(const Path& path) const {
    const bool recurring = path.size() == 2 && AsciiLower(path[0]) == "recurring";
    if (path.size() != 1 && !recurring) return false;
    return std::ranges::any_of(ctes_, [&](const Cte& cte) {
      return cte.key == AsciiLower(path.back()) && (!recurring || cte.recursing);
    });
  }

  // Whether the tokens from `token` on spell the first `parts` names of `path`.
  bool Spells(size_t token, const Path& path, size_t parts) const {
    for (size_t i = 0; i < parts; ++i) {
      if (i > 0 && !sql_.Is(token + (2 * i) - 1, ".")) return false;
      if (FoldName(sql_.Name(token + (2 * i))) != FoldName(path[i])) return false;
    }
    return true;
  }

  void Bind(const Json& source, int depth) {
    const std::string type = TypeOf(source);
    const std::string alias = source.value("alias", "");
    if (!alias.empty()) scopes_.back().push_back({FoldName(alias)});
    if (depth > kMaxTreeDepth) return;  // Walk refuses it.
    if (type == "JOIN") {
      Bind(source.at("left"), depth + 1);
      Bind(source.at("right"), depth + 1);
    } else if (type == "PIVOT") {
      Bind(source.at("source"), depth + 1);
    } else if (type == "BASE_TABLE") {
      bound_.insert(&source);
      const Path path = PathOf(source);
      const size_t table = IsCte(path) ? kNoTable : AddTable(source, path, !alias.empty());
      if (!alias.empty()) return;
      const Binding added{FoldName(path.back()), table};
      for (const Binding& other : scopes_.back()) {
        if (other.key != added.key) continue;
        if (other.table != kNoTable) tables_[other.table].ambiguous = true;
        if (table != kNoTable) tables_[table].ambiguous = true;
      }
      scopes_.back().push_back(added);
    }
  }

  size_t AddTable(const Json& node, const Path& path, bool aliased) {
    const std::string name = Join(path, ".");
    const auto offset = OffsetOf(node);
    if (std::ranges::any_of(path, [](auto& part) { return part.find('.') != std::string::npos; })) {
      throw QueryError(offset, fmt::format("`{}` is not a table's name", name),
                       "write `namespace.name`, with each part in its own quotes if need be; "
                       "to read a file, make it a table with `lakana load`, or as a seed");
    }
    size_t token = offset ? sql_.IndexAt(*offset) : FindShorthand(path);
    if (aliased && sql_.Is(token + 1, ":")) token += 2;
    if (!Spells(token, path, path.size())) {
      throw QueryError(offset, fmt::format("the table `{}` can't be named this way", name),
                       fmt::format("write `SELECT * FROM {}`", name));
    }
    TableReference reference{name, sql_.tokens[token].begin,
                             sql_.tokens[token + (2 * (path.size() - 1))].end};
    if (sql_.Is(token - 1, "TABLE")) {
      reference.before = "FROM ";
      reference.begin = sql_.tokens[token - 1].begin;
    } else if (sql_.Is(token - 1, "SUMMARIZE")) {
      reference.before = "FROM ";
    }
    tables_.push_back({std::move(reference), path, aliased});
    return tables_.size() - 1;
  }

  // The parser keeps no position for the table of `SUMMARIZE t`.
  size_t FindShorthand(const Path& path) {
    for (size_t token = 1; token < sql_.tokens.size(); ++token) {
      if (!sql_.Is(token - 1, "SUMMARIZE") && !sql_.Is(token - 1, "TABLE")) continue;
      if (Spells(token, path, path.size()) && shorthands_.insert(token).second) return token;
    }
    return sql_.tokens.size();
  }

  // How many of the leading `names` name this binding, leaving at least one for a column.
  size_t MatchedParts(const Binding& binding, const Path& names) const {
    if (binding.table != kNoTable) {
      const Path& path = tables_[binding.table].path;
      for (size_t parts = std::min(path.size(), names.size() - 1); parts > 1; --parts) {
        const auto same = [](auto& a, auto& b) { return FoldName(a) == FoldName(b); };
        if (std::equal(path.end() - static_cast<ptrdiff_t>(parts), path.end(), names.begin(),
                       same)) {
          return parts;
        }
      }
    }
    return FoldName(names.front()) == binding.key ? 1 : 0;
  }

  static Path QualifiedNames(const Json& node) {
    if (node.contains("column_names")) return node.at("column_names");
    if (node.contains("relation_name")) return {node.at("relation_name").get<std::string>(), "*"};
    if (node.at("class") != "FUNCTION" || PathOf(node).empty()) return {};
    Path names = PathOf(node);  // `raw.t.name.lower()`
    names.pop_back();
    return names;
  }

  void NoteQualifier(const Json& node) {
    const Path names = QualifiedNames(node);
    const auto offset = OffsetOf(node);
    if (names.size() < 2 || !offset) return;
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      const auto parts_of = [&](const Binding& binding) { return MatchedParts(binding, names); };
      const auto best = std::ranges::max_element(*scope, {}, parts_of);
      const size_t parts = best == scope->end() ? 0 : parts_of(*best);
      if (parts == 0) continue;
      const size_t token = sql_.IndexAt(*offset);
      const bool unique = std::ranges::count(*scope, parts, parts_of) == 1;
      if (best->table == kNoTable || !unique || !Spells(token, names, parts)) return;
      qualifiers_.push_back({best->table, token, parts});
      // Shortened, the name would be taken by a nearer table with the same last name.
      for (auto nearer = scopes_.rbegin(); nearer != scope; ++nearer) {
        if (std::ranges::count(*nearer, best->key, &Binding::key) > 0) {
          tables_[best->table].ambiguous = true;
        }
      }
      return;
    }
  }

  const TokenizedSql& sql_;
  std::vector<Cte> ctes_;
  std::vector<std::vector<Binding>> scopes_;
  std::vector<Table> tables_;
  std::vector<Qualifier> qualifiers_;
  std::set<const Json*> bound_;
  std::set<size_t> shorthands_;
};

std::vector<std::string> NamedColumns(const Json& query) {
  if (TypeOf(query) == "SET_OPERATION_NODE") {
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

TokenizedSql TokenizeStatement(std::string_view text) {
  const size_t bad = std::min(FindInvalidUtf8(text).value_or(text.size()), text.find('\0'));
  if (bad < text.size()) throw QueryError(bad, "the query is not UTF-8 text");
  TokenizedSql sql = Tokenize(text);
  while (!sql.tokens.empty() && sql.Is(sql.tokens.size() - 1, ";")) sql.tokens.pop_back();
  CheckTokens(sql);
  sql.text.resize(sql.tokens.back().end);
  return sql;
}

}  // namespace

ParsedQuery ParseQuery(std::string_view text, Engine& engine, const Cancellation& cancel) {
  const TokenizedSql sql = TokenizeStatement(text);
  const Json tree = engine.SyntaxTree(sql.text, cancel);
  if (tree.value("error", true)) throw ExplainParseFailure(sql, tree);
  if (tree.at("statements").size() != 1) throw QueryError(0, "a query is one statement");
  const Json& root = tree.at("statements").at(0).at("node");

  TableFinder finder(sql);
  finder.Walk(root);
  ParsedQuery query{sql.text};
  finder.Finish(query);
  query.named_columns = NamedColumns(root);
  query.ordered =
      std::ranges::count(root.value("modifiers", Json::array()), "ORDER_MODIFIER", TypeOf) > 0;
  return query;
}

}  // namespace lakana::engine
