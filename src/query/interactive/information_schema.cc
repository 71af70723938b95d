#include "query/interactive/information_schema.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/lookup.h"
#include "base/text.h"
#include "catalog/names.h"
#include "catalog/tables/table_files.h"
#include "engine/sql/quote.h"
#include "engine/types/table_types.h"
#include "query/bind.h"
#include "query/context.h"

namespace lakana::query {
namespace {

// Returns a row that starts with the table's catalog, schema and name.
Json RowOfTable(const Context& context, const std::string& name, const Json& rest) {
  Json row = Json::array(
      {context.environment.name, catalog::ParentName(name), name.substr(name.rfind('.') + 1)});
  row.insert(row.end(), rest.begin(), rest.end());
  return row;
}

std::string SelectSchemata(const Context& context) {
  Json rows = Json::array();
  context.database.Read([&](db::Transaction& tx) {
    for (const auto& space : context.Guard(tx).VisibleNamespaces())
      rows.push_back(Json::array({context.environment.name, space.name}));
  });
  return SelectOfRows({{"catalog_name"}, {"schema_name"}}, rows);
}

std::string SelectTables(const Context& context) {
  Json rows = Json::array();
  for (const auto& [object, descriptions, is_readable] : ListVisibleTables(context)) {
    rows.push_back(RowOfTable(context, object.name,
                              Json::array({object.IsView() ? "VIEW" : "BASE TABLE",
                                           TextOrNull(descriptions.description)})));
  }
  return SelectOfRows(
      {{"table_catalog"}, {"table_schema"}, {"table_name"}, {"table_type"}, {"table_comment"}},
      rows);
}

std::string SelectColumns(const Context& context) {
  Json rows = Json::array();
  for (const auto& [object, descriptions, is_readable] : ListVisibleTables(context)) {
    if (!is_readable) continue;
    int position = 0;
    for (const auto& [name, type] : ListColumnsOf(context, object)) {
      const Json comment = TextOrNull(ValueOrEmpty(descriptions.columns, FoldColumn(name)));
      rows.push_back(
          RowOfTable(context, object.name, Json::array({name, ++position, "YES", type, comment})));
    }
  }
  return SelectOfRows({{"table_catalog"},
                       {"table_schema"},
                       {"table_name"},
                       {"column_name"},
                       {"ordinal_position", "INTEGER"},
                       {"is_nullable"},
                       {"data_type"},
                       {"column_comment"}},
                      rows);
}

}  // namespace

std::vector<ListedTable> ListVisibleTables(const Context& context) {
  std::vector<ListedTable> tables;
  context.database.Read([&](db::Transaction& tx) {
    const catalog::Guard guard = context.Guard(tx);
    for (const catalog::Object& object : guard.VisibleObjects()) {
      if (object.IsArtifact()) continue;
      tables.push_back({object, catalog::GetDescriptions(tx, context.environment, object),
                        guard.MayOnObject(access::Right::kReadTable, object.name)});
    }
  });
  return tables;
}

std::vector<ListedColumn> ListColumnsOf(const Context& context, const catalog::Object& object) {
  std::vector<ListedColumn> columns;
  try {
    if (object.IsView()) {
      const BoundQuery view = Outline(context, "FROM " + engine::QuoteTable(object.name), {}, {});
      for (const auto& [name, type] : view.columns) columns.push_back({name, type.ToString()});
    } else {
      for (const iceberg::Field& field : catalog::LoadColumns(context.store, object).fields)
        columns.push_back({field.name, engine::SqlTypeName(field.type)});
    }
  } catch (const Error& error) {
    context.cancel.Check();
    if (TraitsOf(error.kind).is_transient) throw;
  }
  return columns;
}

std::string SelectInformationSchema(const Context& context, const std::string& name) {
  static const std::map<std::string, std::string (*)(const Context&)> kViews = {
      {"information_schema.schemata", SelectSchemata},
      {"information_schema.tables", SelectTables},
      {"information_schema.columns", SelectColumns}};
  const auto view = kViews.find(FoldName(name));
  const auto is_taken = [&](db::Transaction& tx) { return context.Find(tx, name).has_value(); };
  return view == kViews.end() || context.database.Read(is_taken) ? "" : view->second(context);
}

// One long literal parses far faster than VALUES with as many rows.
std::string SelectOfRows(const std::vector<ListedColumn>& columns, const Json& rows) {
  std::vector<std::string> items;
  items.reserve(columns.size());
  for (const auto& [name, type] : columns)
    items.push_back(fmt::format("CAST(r[{}] AS {}) AS {}", items.size() + 1, type, name));
  return fmt::format("SELECT {} FROM (SELECT unnest({}::JSON::VARCHAR[][]) AS r)",
                     Join(items, ", "), engine::QuoteText(DumpJson(rows)));
}

}  // namespace lakana::query
