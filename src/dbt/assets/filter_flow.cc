#include "dbt/assets/filter_flow.h"

#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "base/text.h"
#include "dbt/sql_text.h"
#include "engine/sql/quote.h"

namespace lakana::dbt {
namespace {

// The columns of a filtered relation that hold the filtered value. It has none if its rows aren't
// known to be those that a filter on a column would keep.
using Carriers = std::set<std::string>;
// The filtered tables and CTEs, by name.
using FilteredTables = std::map<std::string, Carriers>;

// The filtered value among the tables of a FROM clause.
struct Origin {
  std::string table;  // Empty if the query doesn't say.
  Carriers columns;
};

bool HasPart(const Json& tree, const std::function<bool(const Json&)>& matches) {
  return matches(tree) ||
         (tree.is_structured() && std::any_of(tree.begin(), tree.end(), [&](const Json& part) {
            return HasPart(part, matches);
          }));
}

bool HasClass(const Json& tree, const char* name) {
  return HasPart(tree, [&](const Json& part) { return At(part, "class") == name; });
}

bool Mentions(const Json& tree, const Carriers& columns) {
  return HasPart(tree, [&](const Json& part) {
    return part.is_string() && columns.contains(FoldColumn(part.get<std::string>()));
  });
}

bool HasOnly(const Json& object, const std::set<std::string>& keys) {
  for (const auto& [key, value] : object.items()) {
    if (!keys.contains(key)) return false;
  }
  return true;
}

std::string NameOf(const Json& table) {
  const std::string schema = TextAt(table, "schema_name");
  return FoldColumn((schema.empty() ? "" : schema + ".") + TextAt(table, "table_name"));
}

std::string AliasOf(const Json& table) {
  return FoldColumn(TextAt(table, table.contains("alias") ? "alias" : "table_name"));
}

// Whether a cursor is inside, or something that one has filtered.
bool IsFiltered(const Json& tree, const FilteredTables& scope) {
  return HasPart(tree, [&](const Json& part) {
    return At(part, "type") == "BASE_TABLE" &&
           (NameOf(part) == kOwnTable || scope.contains(NameOf(part)));
  });
}

// Adds the leaves of a tree of joins or of ANDs, from left to right.
void AddLeaves(const Json& tree, std::vector<const Json*>& leaves) {
  if (At(tree, "type") == "JOIN") {
    for (const char* side : {"left", "right"}) AddLeaves(At(tree, side), leaves);
  } else if (At(tree, "type") == "CONJUNCTION_AND") {
    for (const Json& child : At(tree, "children")) AddLeaves(child, leaves);
  } else {
    leaves.push_back(&tree);
  }
}

std::vector<const Json*> LeavesOf(const Json& tree) {
  std::vector<const Json*> leaves;
  AddLeaves(tree, leaves);
  return leaves;
}

// Has no column if the expression is anything but a column of a table in `from`.
Origin AsColumn(const Json& expression, const Json& from) {
  const std::vector<std::string> names = TextsAt(expression, "column_names");
  if (At(expression, "class") != "COLUMN_REF" || names.empty()) return {};
  const std::string table = names.size() > 1 ? FoldColumn(names[names.size() - 2]) : "";
  const auto is_named = [&](const Json* each) { return AliasOf(*each) == table; };
  if (!table.empty() && std::ranges::none_of(LeavesOf(from), is_named)) return {};
  return {table, {FoldColumn(names.back())}};
}

// Whether each row of the SELECT comes from one row of its FROM clause.
bool KeepsRowsApart(const Json& select) {
  const Json& modifiers = At(select, "modifiers");
  // An aggregate without GROUP BY passes here, but can't hand on a column.
  return At(select, "type") == "SELECT_NODE" &&
         At(select, "aggregate_handling") == "STANDARD_HANDLING" &&
         HasOnly(select, {"type", "cte_map", "select_list", "from_table", "where_clause",
                          "modifiers", "aggregate_handling"}) &&
         std::all_of(modifiers.begin(), modifiers.end(),
                     [](const Json& each) { return At(each, "type") == "ORDER_MODIFIER"; }) &&
         !HasClass(At(select, "select_list"), "WINDOW");
}

// Whether an outer join makes one column of two, whose values may then differ from either's.
bool MergesColumn(const Json& from, const Carriers& columns) {
  return HasPart(from, [&](const Json& join) {
    return At(join, "type") == "JOIN" && At(join, "join_type") != "INNER" &&
           (At(join, "ref_type") == "NATURAL" || Mentions(At(join, "using_columns"), columns));
  });
}

Carriers Selected(const Json& select, const Origin& origin) {
  const Json& from = At(select, "from_table");
  const auto may_be_origin = [&](const std::string& table) {
    return table.empty() || origin.table.empty() || table == origin.table;
  };
  Carriers carriers;
  Carriers others;
  // If two columns of the result share a name, DuckDB renames the later one. So after an item whose
  // names are unknown, such as `*`, no later column can be trusted to keep its name.
  bool is_known = true;
  for (const Json& item : At(select, "select_list")) {
    if (At(item, "class") == "STAR") {
      std::string table = FoldColumn(TextAt(item, "relation_name"));
      if (table.empty()) table = AliasOf(*LeavesOf(from).front());
      const bool is_plain =
          !item.contains("expr") && At(item, "columns") != true && !Mentions(item, origin.columns);
      if (is_known && is_plain && may_be_origin(table))
        carriers.insert(origin.columns.begin(), origin.columns.end());
      is_known = false;
      continue;
    }
    const Origin column = AsColumn(item, from);
    const std::string name = column.columns.empty() ? "" : *column.columns.begin();
    const std::string alias = item.contains("alias") ? FoldColumn(TextAt(item, "alias")) : name;
    if (!origin.columns.contains(name) || !may_be_origin(column.table)) {
      others.insert(alias);
    } else if (is_known) {
      carriers.insert(alias);
    }
    is_known = is_known && !HasClass(item, "STAR") &&
               (!alias.empty() || At(item, "function_name") != "unnest");
  }
  std::erase_if(carriers, [&](const std::string& name) { return others.contains(name); });
  return carriers;
}

class FilterFlow {
 public:
  FilterFlow(Conversion& conversion, const Node& node) : conversion_(conversion), node_(node) {}

  bool Reaches(const std::string& sql, const FilteredTables& scope, const std::string& key) const {
    const Json rows = conversion_.engine.Execute(
        fmt::format("SELECT json_serialize_sql({}, skip_null := true, skip_empty := true)::VARCHAR",
                    engine::QuoteText(sql)));
    const Json tree = Json::parse(rows.at(0).at(0).get<std::string>(), nullptr, false);
    const Json& statements = At(tree, "statements");
    return statements.size() == 1 &&
           OfQuery(At(statements.at(0), "node"), scope).contains(FoldColumn(key));
  }

 private:
  Carriers OfQuery(const Json& select, FilteredTables scope) const {
    for (const Json& cte : At(At(select, "cte_map"), "map")) {
      const Json& value = At(cte, "value");
      const std::string name = FoldColumn(TextAt(cte, "key"));
      if (!IsFiltered(value, scope)) {
        scope.erase(name);
        continue;
      }
      Carriers carriers = OfQuery(At(value, "query_node"), scope);
      scope[name] = value.contains("aliases") ? Carriers() : std::move(carriers);
    }
    if (!KeepsRowsApart(select) || IsFiltered(At(select, "select_list"), scope)) return {};
    const Json& from = At(select, "from_table");
    std::vector<const Json*> cursors = LeavesOf(At(select, "where_clause"));
    std::erase_if(cursors, [&](const Json* each) { return !IsFiltered(*each, scope); });
    if (cursors.size() + (IsFiltered(from, scope) ? 1 : 0) != 1) return {};
    if (!cursors.empty() && !IsCursor(*cursors[0])) return {};
    const Origin origin =
        cursors.empty() ? OfTables(from, scope) : AsColumn(At(*cursors[0], "left"), from);
    if (origin.columns.empty() || MergesColumn(from, origin.columns)) return {};
    if (!cursors.empty() && origin.table.empty() && IsAlias(select, *origin.columns.begin()))
      return origin.columns;
    return Selected(select, origin);
  }

  static bool IsCursor(const Json& condition) {
    return TextAt(condition, "type").starts_with("COMPARE_GREATERTHAN") &&
           IsFiltered(At(condition, "right"), {});
  }

  Origin OfTables(const Json& from, const FilteredTables& scope) const {
    if (from.contains("sample") || from.contains("column_name_alias")) return {};
    if (At(from, "type") == "SUBQUERY") {
      // A subquery without an alias still differs from the other tables.
      return {from.contains("alias") ? AliasOf(from) : "()",
              OfQuery(At(At(from, "subquery"), "node"), scope)};
    }
    if (const auto found = scope.find(NameOf(from)); found != scope.end())
      return {AliasOf(from), found->second};
    if (At(from, "type") != "JOIN" || IsFiltered(At(from, "condition"), scope)) return {};
    const bool is_left = IsFiltered(At(from, "left"), scope);
    if (is_left == IsFiltered(At(from, "right"), scope)) return {};
    const std::string kind = TextAt(from, "join_type");
    const std::string match = TextAt(from, "ref_type");
    const bool is_pairwise = match == "REGULAR" || match == "CROSS" || match == "NATURAL" ||
                             (match == "ASOF" && is_left);
    const bool drives =
        kind == "INNER" ||
        (is_left ? kind == "LEFT" || kind == "SEMI" || kind == "ANTI" : kind == "RIGHT");
    return is_pairwise && drives ? OfTables(At(from, is_left ? "left" : "right"), scope) : Origin();
  }

  // Whether the name in WHERE means a column that the SELECT computes, since no table has it.
  bool IsAlias(const Json& select, const std::string& name) const {
    const Json& items = At(select, "select_list");
    const auto defines = [&](const Json& item) {
      return FoldColumn(TextAt(item, "alias")) == name;
    };
    const auto lacks = [&](const Json* table) {
      const auto is_table = [&](const std::string& id) {
        const std::string& input = conversion_.manifest.Find(id)->table;
        if (FoldColumn(input) != NameOf(*table)) return false;
        const auto columns = conversion_.engine.Describe("FROM " + engine::QuoteTable(input));
        return columns && FindColumn(*columns, name) == nullptr;
      };
      return !table->contains("column_name_alias") && std::ranges::any_of(node_.inputs, is_table);
    };
    return std::count_if(items.begin(), items.end(), defines) == 1 &&
           std::ranges::all_of(LeavesOf(At(select, "from_table")), lacks);
  }

  Conversion& conversion_;
  const Node& node_;
};

}  // namespace

bool CursorReachesResult(Conversion& conversion, const Node& node, const std::string& later_sql,
                         const std::string& key) {
  return FilterFlow(conversion, node).Reaches(later_sql, {}, key);
}

bool BatchReachesResult(Conversion& conversion, const Node& node, const std::string& sql,
                        const std::string& key) {
  FilteredTables scope;
  for (const std::string& id : node.inputs) {
    const Node& input = *conversion.manifest.Find(id);
    const std::string time = TextAt(input.config(), "event_time");
    const std::optional<std::string> column = AsColumnName(time);
    // dbt puts an ephemeral model into the query, where a batch may filter its inputs too.
    if (At(input.config(), "materialized") == "ephemeral" || (!time.empty() && !column))
      return false;
    if (column) scope[FoldColumn(input.table)] = {FoldColumn(*column)};
  }
  return FilterFlow(conversion, node).Reaches(sql, scope, key);
}

}  // namespace lakana::dbt
