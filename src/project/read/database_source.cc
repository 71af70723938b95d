#include "project/read/database_source.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"

namespace lakana::project {

bool NamesDatabase(const YamlNode& root) {
  return root.kind == YamlNode::Kind::kMap &&
         std::ranges::any_of(root.items, [](const YamlNode& entry) {
           return entry.key == "connection" || entry.key == "table" || entry.key == "query";
         });
}

void CheckDatabaseSource(const YamlNode& root, const Asset& asset) {
  const DatabaseSource& source = *asset.As<DatabaseSource>();
  const auto refuse = [&](const std::string& message, const char* hint) {
    throw Error(ErrorKind::kInvalid, Location{asset.path, 1}, message, hint);
  };
  if (source.connection.empty() == source.file.empty()) {
    refuse("a database source needs either a `connection` or a `path`",
           "name the secret that holds a server's URL, or a SQLite file");
  }
  if (source.table.empty() == source.query.empty()) {
    refuse("a database source needs either a `table` or a `query`",
           "name what it reads, as in `table: public.customers`");
  }
  for (const auto& [name, text] : source.columns) {
    const iceberg::Type type = ingest::ParseColumnType(text);
    if ((type.id == iceberg::TypeId::kList ? type.fields[0].type : type).IsNested()) {
      refuse(fmt::format("a database's column `{}` can't be read as {}", name, type.ToString()),
             "read it as `string`, and parse that in a SQL asset");
    }
  }
  if (!source.skips_other_columns) return;
  if (source.columns.empty())
    refuse("`other_columns: skip` leaves no column", "give the wanted ones types under `columns`");
  const auto columns = std::ranges::find(root.items, "columns", &YamlNode::key);
  for (const YamlNode& column : columns->items) {
    if (std::ranges::count(source.columns, column.key, &ingest::ColumnType::name) > 0 ||
        std::ranges::count(asset.AddedColumns(), FoldColumn(column.key)) > 0)
      continue;
    throw column.Problem(
        fmt::format("`{}` has no type, so `other_columns: skip` would skip it", column.key),
        "give it a type, or remove it");
  }
}

}  // namespace lakana::project
