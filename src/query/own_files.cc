#include "query/own_files.h"

#include <fmt/format.h>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/table_files.h"
#include "engine/quote.h"
#include "engine/scan.h"

namespace lakana::query {
namespace {

void ListIds(const std::vector<iceberg::Field>& fields, std::vector<std::string>& ids) {
  for (const iceberg::Field& field : fields) {
    ids.push_back(std::to_string(field.id));
    ListIds(field.type.fields, ids);
  }
}

// Whether our engine wrote them all with one schema, which has these fields' ids.
bool AreAlike(const Context& context, const std::vector<fs::path>& files,
              const std::vector<iceberg::Field>& fields) {
  std::vector<std::string> paths;
  paths.reserve(files.size());
  for (const fs::path& file : files) paths.push_back(engine::QuoteFile(file));
  std::vector<std::string> ids;
  ListIds(fields, ids);
  const engine::SplicedSql sql(fmt::format(
      "SELECT (count(DISTINCT nodes) = 1 AND bool_and(ids = [{1}]) AND (SELECT "
      "bool_and(coalesce(created_by LIKE 'DuckDB%', false)) FROM parquet_file_metadata([{0}]))"
      ")::INTEGER FROM (SELECT list((name, type, type_length, repetition_type, num_children, "
      "converted_type, scale, precision, logical_type)::VARCHAR ORDER BY column_id) AS nodes, "
      "coalesce(list(field_id ORDER BY column_id) FILTER (field_id IS NOT NULL), []) AS ids "
      "FROM parquet_schema([{0}]) GROUP BY file_name)",
      Join(paths, ", "), Join(ids, ", ")));
  return sql.Execute(context.engine, context.cancel).at(0).at(0) == 1;
}

}  // namespace

std::vector<fs::path> OwnFilesOf(const Context& context, const BoundQuery& table) {
  std::optional<catalog::Object> object;
  context.database.Read([&](db::Transaction& tx) { object = context.Find(tx, table.names.at(0)); });
  if (!object || object->IsView() || object->IsArtifact()) return {};
  const iceberg::TableMetadata metadata = catalog::LoadMetadata(context.store, *object);
  const std::vector<iceberg::Field>& fields = metadata.CurrentSchema().fields;
  const catalog::LiveFiles live = catalog::ListFiles(context.store, metadata);
  if (!live.deletes.empty()) return {};
  std::vector<fs::path> files;
  for (const iceberg::ManifestEntry& entry : live.data)
    files.push_back(context.store.LocalPath(context.store.KeyOf(entry.file.path)));
  // Whatever binding put around the bare scan, such as a policy, or a commit since, shows here.
  if (files.empty() || table.sql.text() != catalog::ScanFiles(context.store, metadata, live))
    return {};
  if (!AreAlike(context, files, fields)) return {};
  const BoundQuery first = BindFiles(context, engine::ScanParquet(files.front()));
  if (engine::ToJson(first.columns) != engine::ToJson(table.columns)) return {};
  return files;
}

}  // namespace lakana::query
