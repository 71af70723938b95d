#include "engine/sql/table_finder.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "engine/sql/allow_list.h"
#include "engine/sql/quote.h"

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
      throw QueryError(
          std::nullopt,
          fmt::format("the query's syntax nests over {} levels deep", WithThousands(kMaxTreeDepth)),
          "split it into several assets");
    }
    if (node.is_array()) {
      for (const Json& item : node) Walk(item, depth + 1);
    }
    if (!node.is_object()) return;
    CheckNode(sql_, node);
    if (node.contains("class")) NoteExpression(node);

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
      NoteVariableColumns(node);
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
    query.calls = calls_;
    query.variable_columns = variable_columns_;
    for (const Table& table : tables_) {
      TableReference& reference = query.tables.emplace_back(table.reference);
      if (!table.aliased) reference.after = " AS " + QuoteName(table.Alias());
    }
    std::ranges::sort(query.tables, {}, &TableReference::begin);
    for (const Qualifier& qualifier : qualifiers_) {
      const Table& table = tables_[qualifier.table];
      if (qualifier.parts == 1 && !table.UsesWholeName()) continue;
      if (!qualifier.unique) {
        throw QueryError(
            sql_.tokens[qualifier.token].begin,
            fmt::format("`{}` may mean `{}` or another table here", sql_.Name(qualifier.token),
                        table.reference.name),
            "write the table's whole name, as elsewhere in the query, or give it an alias");
      }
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
    bool has_namesake = false;  // Another table in its FROM clause has the same last name.
    bool shared = false;        // A column is qualified by the name that they share.
    bool ambiguous = false;     // A column's whole qualifier, if shortened, would mean another too.

    // Tables with the same last name need distinct aliases for `*`, but a shared qualifier needs
    // them to have the same one.
    bool UsesWholeName() const { return ambiguous || (has_namesake && !shared); }
    std::string Alias() const { return UsesWholeName() ? reference.name : path.back(); }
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
    bool unique;  // If false, DuckDB uses whichever of the tables has the column.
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
      if (source.contains("at_clause")) AddAtClause(source, table);
      if (!alias.empty()) return;
      const Binding added{FoldName(path.back()), table};
      for (const Binding& other : scopes_.back()) {
        if (other.key != added.key) continue;
        if (other.table != kNoTable) tables_[other.table].has_namesake = true;
        if (table != kNoTable) tables_[table].has_namesake = true;
      }
      scopes_.back().push_back(added);
    }
  }

  size_t AddTable(const Json& node, const Path& path, bool aliased) {
    const std::string name = Join(path, ".");
    const auto offset = OffsetOf(node);
    size_t token = offset ? sql_.IndexAt(*offset) : FindShorthand(path);
    if (aliased && sql_.Is(token + 1, ":")) token += 2;
    const bool has_dot =
        std::ranges::any_of(path, [](auto& part) { return part.find('.') != std::string::npos; });
    const bool is_file = has_dot && path.size() == 1 && token < sql_.tokens.size() &&
                         sql_.tokens[token].kind == Token::Kind::kString;
    if (has_dot && !is_file) throw NotATableName(offset, name);
    if (!Spells(token, path, path.size())) {
      throw QueryError(offset, fmt::format("the table `{}` can't be named this way", name),
                       fmt::format("write `SELECT * FROM {}`", name));
    }
    TableReference reference{name, sql_.tokens[token].begin,
                             sql_.tokens[token + (2 * (path.size() - 1))].end};
    reference.is_file = is_file;
    if (sql_.Is(token - 1, "TABLE")) {
      reference.before = "FROM ";
      reference.begin = sql_.tokens[token - 1].begin;
    } else if (sql_.Is(token - 1, "SUMMARIZE")) {
      reference.before = "FROM ";
    }
    // As in DuckDB, `orders.id` may name a column of 'in/orders.csv'.
    const Path own_name = {Split(Split(name, '/').back(), '.').front()};
    tables_.push_back(
        {std::move(reference), is_file && !own_name[0].empty() ? own_name : path, aliased});
    return tables_.size() - 1;
  }

  // The tree has no position for the clause, which follows the table's name and alias.
  void AddAtClause(const Json& node, size_t table) {
    if (table == kNoTable) {
      throw QueryError(OffsetOf(node), "a CTE has no snapshots, so it takes no `AT`",
                       "put `AT (...)` after the tables that it reads");
    }
    TableReference& reference = tables_[table].reference;
    const auto opens_clause = [&](size_t token) {
      return sql_.Is(token, "AT") && sql_.Is(token + 1, "(") && sql_.Is(token + 3, "=");
    };
    size_t first = sql_.IndexAt(reference.end);
    while (first < sql_.tokens.size() && !opens_clause(first)) ++first;
    size_t last = first + 1;
    for (int depth = 1; depth > 0 && ++last < sql_.tokens.size();) {
      if (sql_.Is(last, "(")) ++depth;
      if (sql_.Is(last, ")")) --depth;
    }
    const bool by_time = sql_.Is(first + 2, "TIMESTAMP");
    if (last >= sql_.tokens.size() || (!by_time && !sql_.Is(first + 2, "VERSION"))) {
      throw QueryError(OffsetOf(node), "this `AT` can't be read",
                       "write `AT (VERSION => id)` or `AT (TIMESTAMP => time)`");
    }
    reference.at = {by_time, sql_.tokens[first].begin, sql_.tokens[first + 4].end,
                    sql_.tokens[last].end};
    // The value is evaluated apart from the query, so no name in it would be resolved.
    if (DumpJson(node.at("at_clause")).find(R"("class":"SUBQUERY")") != std::string::npos) {
      throw QueryError(reference.at->begin, "`AT` takes a constant, not a subquery",
                       "write the value, or use a variable");
    }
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

  void NoteExpression(const Json& node) {
    const auto offset = OffsetOf(node);
    if (!offset) return;
    NoteQualifier(QualifiedNames(node), sql_.IndexAt(*offset));
    if (node.at("class") == "STAR") NoteStarLists(sql_.IndexAt(*offset));
    if (node.contains("function_name")) NoteCall(node, sql_.IndexAt(*offset));
  }

  // Operators and other syntax are functions in the tree too, but their names aren't in the text.
  void NoteCall(const Json& node, size_t token) {
    if (sql_.Is(token, ".")) ++token;
    while (sql_.Is(token + 1, ".")) token += 2;
    std::string name = AsciiLower(node.value("function_name", ""));
    if (sql_.Is(token + 1, "(") && AsciiLower(sql_.Name(token)) == name)
      calls_.push_back({std::move(name), sql_.tokens[token].begin});
  }

  void NoteVariableColumns(const Json& select) {
    if (!select.contains("select_list")) return;
    for (const Json& item : select.at("select_list")) {
      if (item.at("class") != "PARAMETER" || item.contains("alias")) continue;
      if (const auto offset = OffsetOf(item)) variable_columns_.push_back(*offset);
    }
  }

  // The tree has no positions for the columns of `* EXCLUDE (...) RENAME (...)`.
  void NoteStarLists(size_t token) {
    if (sql_.Is(token, "COLUMNS")) token += 2;
    while (sql_.Is(token + 1, ".")) token += 2;
    if (!sql_.Is(token++, "*")) return;
    while (sql_.Is(token, "EXCLUDE") || sql_.Is(token, "EXCEPT") || sql_.Is(token, "REPLACE") ||
           sql_.Is(token, "RENAME")) {
      const bool lists_columns = !sql_.Is(token++, "REPLACE");
      const auto note = [&] {
        const size_t first = token;
        Path names = {sql_.Name(token)};
        for (; sql_.Is(token + 1, "."); token += 2) names.push_back(sql_.Name(token + 2));
        if (lists_columns) NoteQualifier(names, first);
      };
      for (int depth = 0; token < sql_.tokens.size();) {
        if (sql_.Is(token, "(")) {
          ++depth;
        } else if (sql_.Is(token, ")")) {
          --depth;
        } else {
          note();
        }
        ++token;
        if (depth == 0) break;
      }
    }
  }

  // `names` is a column with its qualifiers, written from `token` on.
  void NoteQualifier(const Path& names, size_t token) {
    if (names.size() < 2) return;
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      const auto parts_of = [&](const Binding& binding) { return MatchedParts(binding, names); };
      const auto best = std::ranges::max_element(*scope, {}, parts_of);
      const size_t parts = best == scope->end() ? 0 : parts_of(*best);
      if (parts == 0) continue;
      if (!Spells(token, names, parts)) return;
      const bool unique = std::ranges::count(*scope, parts, parts_of) == 1;
      for (const Binding& binding : *scope) {
        if (binding.table == kNoTable || parts_of(binding) != parts) continue;
        qualifiers_.push_back({binding.table, token, parts, unique});
        if (!unique) tables_[binding.table].shared = true;
      }
      if (parts == 1) return;
      // Shortened, the name would also mean a table beside this one, or a nearer one.
      for (auto seen = scopes_.rbegin(); seen <= scope; ++seen) {
        if (std::ranges::count(*seen, best->key, &Binding::key) > (seen == scope ? 1 : 0)) {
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
  std::vector<FunctionCall> calls_;
  std::vector<size_t> variable_columns_;
  std::set<const Json*> bound_;
  std::set<size_t> shorthands_;
};

}  // namespace

Error NotATableName(std::optional<size_t> offset, const std::string& name) {
  return QueryError(offset, fmt::format("`{}` is not a table's name", name),
                    "write `namespace.name`, with each part in its own quotes if need be; "
                    "to read a file, make it a table with `lakana load`, or as a seed");
}

void FindTables(const TokenizedSql& sql, const Json& root, ParsedQuery& query) {
  TableFinder finder(sql);
  finder.Walk(root);
  finder.Finish(query);
}

}  // namespace lakana::engine
