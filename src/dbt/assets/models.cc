// Models, with their materializations and their contracts.
#include <fmt/format.h>

#include "base/text.h"
#include "dbt/conversion.h"

namespace lakana::dbt {
namespace {

void AddConstraint(Conversion& conversion, const Node& node, const Json& constraint,
                   const std::vector<std::string>& columns, Draft& draft) {
  const std::string type = TextAt(constraint, "type");
  if (type == "not_null" || type == "primary_key") {
    for (const std::string& column : columns) draft.ChecksOf("not_null", true).push_back(column);
  }
  if ((type == "unique" || type == "primary_key") && !columns.empty()) {
    draft.ChecksOf("unique", true)
        .push_back(columns.size() == 1 ? Keys(columns[0]) : Keys(columns));
  } else if (type == "check") {
    draft.ChecksOf("expression", true).push_back(TextAt(constraint, "expression"));
  } else if (type != "not_null") {
    conversion.report.NeedsPerson(
        node.file, fmt::format("The `{}` constraint on `{}` is left out. Write it as a check.",
                               type, Join(columns, ", ")));
  }
}

void ConvertContract(Conversion& conversion, const Node& node, Draft& draft) {
  if (At(At(node.config(), "contract"), "enforced") != true) return;
  Keys typed = draft.keys.value("columns", Keys::object());
  bool has_all_types = true;
  for (const auto& [name, column] : At(node.json, "columns").items()) {
    const std::string declared = TextAt(column, "data_type");
    const std::optional<std::string> type = conversion.TableTypeOf(declared);
    typed[name]["type"] = type.value_or("");
    has_all_types = has_all_types && type;
    if (!type) {
      conversion.report.NeedsPerson(
          node.file, fmt::format("The contract's types are left out, since no table can store `{}` "
                                 "as `{}`.",
                                 name, declared));
    }
    for (const Json& constraint : At(column, "constraints"))
      AddConstraint(conversion, node, constraint, {name}, draft);
  }
  for (const Json& constraint : At(node.json, "constraints"))
    AddConstraint(conversion, node, constraint, TextsAt(constraint, "columns"), draft);
  if (has_all_types) draft.keys["columns"] = std::move(typed);
}

// Returns the settings that it has dealt with.
std::set<std::string> Materialize(Conversion& conversion, const Node& node, Query& query,
                                  Draft& draft) {
  const std::string kind = TextAt(node.config(), "materialized");
  if (kind == "incremental") return ConvertIncremental(conversion, node, query, draft.keys);
  if (kind == "view" || kind == "ephemeral") {
    draft.keys["materialize"] = "view";
  } else if (kind == "external") {
    conversion.report.NeedsPerson(
        node.file,
        "It is now a table, and no longer writes its file. `lakana export` writes files.");
    return {"location", "format", "options", "delimiter"};
  } else if (kind != "table" && kind != "materialized_view" && kind != "dynamic_table") {
    conversion.report.NeedsPerson(
        node.file,
        fmt::format("The materialization `{}` is left out, so it is now a plain table.", kind));
  }
  return {"unique_key", "incremental_strategy"};  // dbt ignores them here too.
}

}  // namespace

void ConvertModel(Conversion& conversion, const Node& node) {
  const bool is_python = TextAt(node.json, "language") == "python";
  Draft& draft = conversion.StartDraft(node, is_python ? Draft::Kind::kPython : Draft::Kind::kSql);
  Query query;
  if (is_python) {
    ConvertPythonCode(conversion, node, draft);
    if (conversion.database != nullptr) query.columns = conversion.database->ColumnsOf(node);
    if (TextAt(node.json, "raw_code").find("is_incremental") != kNoPosition)
      query.filters.emplace_back();
  } else {
    query = RecoverQuery(conversion, node);
    FitForTable(conversion, node, query);
  }
  std::set<std::string> carried = Materialize(conversion, node, query, draft);
  if (is_python) {
    // In dbt, a table takes whatever columns its function returns.
    if (!draft.keys.contains("materialize")) draft.keys["evolve_schema"] = true;
    for (const char* key : {"config_keys_used", "config_keys_defaults", "meta_keys_used",
                            "meta_keys_defaults", "packages"})
      carried.insert(key);
    for (const std::string& key : TextsAt(node.config(), "config_keys_used")) carried.insert(key);
  } else {
    draft.code = query.sql;
  }
  draft.variables = query.variables;
  draft.frozen_variables = query.frozen_variables;
  ConvertContract(conversion, node, draft);
  conversion.ReportSettings(node, carried);
  conversion.Declare(node.table, query.columns);
  if (TextAt(node.config(), "materialized") != "ephemeral")
    conversion.project.twins.push_back({node.table, node.relation});
}

}  // namespace lakana::dbt
