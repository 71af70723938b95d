#include "pgwire/sql/system_tables.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/hash.h"
#include "base/lookup.h"
#include "base/text.h"
#include "catalog/names.h"
#include "engine/sql/quote.h"
#include "pgwire/values/types.h"
#include "query/context.h"

namespace lakana::pgwire {
namespace {

using query::SelectOfRows;

constexpr int64_t kCatalogSchemaOid = 11;

// An oid stays the same from one query to the next, unless two collide. Relations' oids are even
// and schemas' are odd, and all fit the signed integers that some drivers read them as.
int64_t NewOid(const std::string& key, int64_t parity, std::set<int64_t>& taken) {
  constexpr int64_t kFirstUserOid = 16'384;
  int64_t oid = kFirstUserOid + (2 * std::stoll(Sha256(key).substr(0, 7), nullptr, 16)) + parity;
  while (!taken.insert(oid).second) oid += 2;
  return oid;
}

std::string LastPart(const std::string& name) { return name.substr(name.rfind('.') + 1); }

std::string SelectTypes() {
  Json rows = Json::array();
  for (const PgType& type : AllPgTypes()) {
    const std::string name(type.name);
    rows.push_back({type.oid, name, type.size, std::string(1, type.category), 0, type.array_oid});
    rows.push_back({type.array_oid, "_" + name, -1, "A", type.oid, 0});
  }
  return SelectOfRows({{"_oid", "INT"},
                       {"_name"},
                       {"_size", "INT"},
                       {"_category"},
                       {"_element", "INT"},
                       {"_array", "INT"}},
                      rows);
}

}  // namespace

std::map<std::string, std::vector<std::string>> TablesByShortName(
    const std::vector<std::string>& tables, const Variables& variables) {
  std::map<std::string, std::vector<std::string>> found;
  const auto path = variables.SearchPath();
  if (!path) {
    for (const std::string& table : tables) found[FoldName(LastPart(table))].push_back(table);
    return found;
  }
  for (const std::string& schema : *path) {
    for (const std::string& table : tables) {
      if (FoldName(catalog::ParentName(table)) == FoldName(schema))
        found.try_emplace(FoldName(LastPart(table)), 1, table);
    }
  }
  return found;
}

std::vector<SystemTables::Relation>& SystemTables::Relations() {
  if (relations_) return *relations_;
  std::vector<Relation> relations;
  std::set<int64_t> taken;
  for (query::ListedTable& table : query::ListVisibleTables(context_)) {
    const int64_t oid = NewOid(table.object.id, 0, taken);
    relations.push_back({std::move(table), oid});
  }
  return relations_.emplace(std::move(relations));
}

const std::vector<query::ListedColumn>& SystemTables::ColumnsOf(Relation& relation) {
  if (relation.columns) return *relation.columns;
  if (!relation.listed.is_readable) return relation.columns.emplace();
  return relation.columns.emplace(query::ListColumnsOf(context_, relation.listed.object));
}

const std::map<std::string, int64_t>& SystemTables::SchemaOids() {
  if (!schema_oids_.empty()) return schema_oids_;
  const auto spaces = context_.database.Read(
      [&](db::Transaction& tx) { return context_.Guard(tx).VisibleNamespaces(); });
  std::set<int64_t> taken;
  for (const auto& space : spaces)
    schema_oids_[space.name] = NewOid(FoldName(space.name), 1, taken);
  schema_oids_["pg_catalog"] = kCatalogSchemaOid;
  return schema_oids_;
}

std::string SystemTables::SelectRelations(bool with_definitions) {
  std::vector<std::string> names;
  for (const Relation& relation : Relations()) names.push_back(relation.listed.object.name);
  const auto on_path = TablesByShortName(names, session_.variables);
  std::map<std::string, int64_t> schema_oids;
  for (const auto& [name, oid] : SchemaOids()) schema_oids[FoldName(name)] = oid;
  Json rows = Json::array();
  for (Relation& relation : Relations()) {
    const catalog::Object& object = relation.listed.object;
    if (with_definitions && !object.IsView()) continue;
    const std::string schema = catalog::ParentName(object.name);
    const std::string name = LastPart(object.name);
    // A view has columns only if the caller may read all that it names.
    const bool shows_sql = with_definitions && !ColumnsOf(relation).empty();
    rows.push_back(
        {relation.oid, ValueOrEmpty(schema_oids, FoldName(schema)), schema, name, object.IsView(),
         std::ranges::count(ValueOrEmpty(on_path, FoldName(name)), object.name) > 0,
         relation.listed.is_readable, TextOrNull(relation.listed.descriptions.description),
         TextOrNull(shows_sql ? object.view_sql : "")});
  }
  return SelectOfRows({{"_oid", "INT"},
                       {"_schema_oid", "INT"},
                       {"_schema"},
                       {"_table"},
                       {"_is_view", "BOOL"},
                       {"_is_on_path", "BOOL"},
                       {"_is_readable", "BOOL"},
                       {"_comment"},
                       {"_definition"}},
                      rows);
}

std::string SystemTables::SelectColumns() {
  Json rows = Json::array();
  for (Relation& relation : Relations()) {
    const std::string& table = relation.listed.object.name;
    int number = 0;
    for (const auto& [name, engine_type] : ColumnsOf(relation)) {
      const WireType type = WireTypeOf(engine_type);
      rows.push_back(
          {relation.oid, catalog::ParentName(table), LastPart(table), name, ++number, type.oid(),
           type.size(), type.modifier(), type.is_array, type.scalar->name, type.scalar->sql_name,
           type.precision, type.scale,
           TextOrNull(ValueOrEmpty(relation.listed.descriptions.columns, FoldColumn(name)))});
    }
  }
  return SelectOfRows({{"_oid", "INT"},
                       {"_schema"},
                       {"_table"},
                       {"_name"},
                       {"_number", "INT"},
                       {"_type", "INT"},
                       {"_size", "INT"},
                       {"_modifier", "INT"},
                       {"_is_array", "BOOL"},
                       {"_type_name"},
                       {"_sql_name"},
                       {"_precision", "INT"},
                       {"_scale", "INT"},
                       {"_comment"}},
                      rows);
}

std::string SystemTables::SelectDescriptions() {
  Json rows = Json::array();
  for (Relation& relation : Relations()) {
    const catalog::Descriptions& texts = relation.listed.descriptions;
    if (!texts.description.empty()) rows.push_back({relation.oid, 0, texts.description});
    if (texts.columns.empty()) continue;
    int number = 0;
    for (const query::ListedColumn& column : ColumnsOf(relation)) {
      const std::string text = ValueOrEmpty(texts.columns, FoldColumn(column.name));
      if (++number; !text.empty()) rows.push_back({relation.oid, number, text});
    }
  }
  return SelectOfRows({{"_oid", "INT"}, {"_number", "INT"}, {"_comment"}}, rows);
}

// Lists each way to spell a thing in a cast such as `'raw.orders'::regclass`.
std::string SystemTables::SelectNames(RowSource source) {
  std::map<std::string, Json> by_spelling;
  const auto add = [&](int64_t oid, const std::string& name, const std::string& other = {}) {
    for (const std::string& spelling : {std::to_string(oid), AsciiLower(name), AsciiLower(other)})
      by_spelling.try_emplace(spelling, Json{spelling, oid, name});
  };
  if (source == RowSource::kSchemaNames) {
    for (const auto& [name, oid] : SchemaOids()) add(oid, name);
  } else if (source == RowSource::kTypeNames) {
    for (const PgType& type : AllPgTypes()) {
      add(type.oid, std::string(type.sql_name), std::string(type.name));
      add(type.array_oid, fmt::format("{}[]", type.sql_name), fmt::format("{}[]", type.name));
    }
  } else {
    add(1259, "pg_class");
    std::vector<std::string> names;
    for (const Relation& relation : Relations()) names.push_back(relation.listed.object.name);
    const auto on_path = TablesByShortName(names, session_.variables);
    for (const Relation& relation : Relations()) {
      const std::string& name = relation.listed.object.name;
      const bool has_short = ValueOrEmpty(on_path, FoldName(LastPart(name))) == std::vector{name};
      add(relation.oid, name, has_short ? LastPart(name) : "");
    }
  }
  by_spelling.erase("");
  Json rows = Json::array();
  for (auto& [spelling, row] : by_spelling) rows.push_back(std::move(row));
  return SelectOfRows({{"_spelling"}, {"_oid", "INT"}, {"_name"}}, rows);
}

std::string SystemTables::SelectSource(RowSource source) {
  Json rows = Json::array();
  using enum RowSource;
  switch (source) {
    case kNone:
      break;
    case kSession:
      return fmt::format("SELECT {} AS _user", engine::QuoteText(session_.principal));
    case kSettings:
      for (const auto& [name, value] : session_.variables.All())
        rows.push_back(Json::array({name, value}));
      return SelectOfRows({{"_name"}, {"_value"}}, rows);
    case kTypes:
      return SelectTypes();
    case kSchemas:
      for (const auto& [name, oid] : SchemaOids()) rows.push_back({oid, name});
      return SelectOfRows({{"_oid", "INT"}, {"_schema"}}, rows);
    case kRelations:
    case kViews:
      return SelectRelations(source == kViews);
    case kColumns:
      return SelectColumns();
    case kDescriptions:
      return SelectDescriptions();
    case kClassNames:
    case kTypeNames:
    case kSchemaNames:
      return SelectNames(source);
  }
  return "SELECT 1 WHERE false";
}

std::optional<std::string> SystemTables::Select(const std::string& name) {
  const SystemTable* table = FindSystemTable(AsciiLower(name));
  if (table == nullptr) return std::nullopt;
  std::vector<std::string> items;
  for (const std::string& column : Split(table->columns, ';')) {
    const size_t equals = column.find('=');
    const std::vector<std::string> words = Split(Trim(column.substr(0, equals)), ' ');
    items.push_back(fmt::format(
        "CAST({} AS {}) AS {}", equals == kNoPosition ? "NULL" : column.substr(equals + 1),
        words.size() > 1 ? words[1] : "BIGINT", engine::QuoteName(words[0])));
  }
  return fmt::format("SELECT {} FROM (SELECT *, {} AS _database FROM ({})) WHERE {}",
                     Join(items, ", "), engine::QuoteText(context_.environment.name),
                     SelectSource(table->source), table->condition);
}

}  // namespace lakana::pgwire
