#include "refresh/stored_result.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "base/json.h"
#include "catalog/tables/file_changes.h"
#include "engine/parquet/parquet_writer.h"
#include "engine/parquet/scan.h"
#include "engine/types/table_types.h"
#include "iceberg/evolution.h"
#include "query/context.h"
#include "write/rewrite.h"

namespace lakana::refresh {

using catalog::LiveFiles;
using catalog::RowsIn;

StoredResult::StoredResult(const query::Context& context, const catalog::Object& target,
                           const std::optional<std::vector<std::string>>& partition_by)
    : write_(context, target), numbered_(write::NamedByPosition(write_.old_fields)) {
  write_.Prepare({write_.old_fields, write_.table.last_column_id}, partition_by);
}

bool StoredResult::Fits(const std::vector<engine::Column>& columns) const {
  const std::vector<iceberg::Field>& fields = write_.old_fields;
  return iceberg::Evolve(fields, engine::ToTableFields(columns, fields),
                         write_.table.last_column_id)
             .fields == fields;
}

LiveFiles StoredResult::FilesWith(const engine::PlanValue& key, const KeySet& keys) const {
  return keys.FilesOf(write_.table, numbered_, {PositionalSql(key)});
}

StoredRows StoredResult::RowsWith(const engine::PlanValue& key, const KeySet& keys,
                                  const LiveFiles& files) const {
  StoredRows rows{keys.Has({PositionalSql(key)})};
  std::vector<iceberg::Field> fields;
  for (const size_t position : key.ColumnsRead())
    rows.field_ids.push_back(fields.emplace_back(numbered_.at(position)).id);
  if (files.data.empty()) return rows;
  const query::Context& context = write_.context;
  const std::string counts = fmt::format(
      "SELECT __file, count(*) FROM ({}) WHERE {} GROUP BY 1 ORDER BY 1",
      catalog::ScanFiles(context.store, write_.table, files, {&fields, /*places=*/true}),
      rows.condition);
  for (const Json& row : context.engine.Execute(counts, context.cancel)) {
    const iceberg::ManifestEntry& entry = files.data.at(row.at(0));
    rows.count += row.at(1).get<int64_t>();
    (row.at(1) == entry.file.record_count ? rows.whole_files : rows.mixed_files)
        .data.push_back(entry);
  }
  return rows;
}

StoredRows StoredResult::AllRows() const {
  return {.condition = "true",
          .count = Rows(),
          .whole_files = catalog::ListFiles(write_.context.store, write_.table)};
}

std::string StoredResult::Scan(const LiveFiles& files) const {
  return engine::NameScan(
      catalog::ScanFiles(write_.context.store, write_.table, files, {.is_for_rewrite = true}),
      numbered_, false);
}

std::string StoredResult::Select(const StoredRows& rows) const {
  LiveFiles files = rows.whole_files;
  files.data.insert(files.data.end(), rows.mixed_files.data.begin(), rows.mixed_files.data.end());
  return fmt::format("SELECT * FROM ({}) WHERE {}", Scan(files), rows.condition);
}

std::string StoredResult::Select(const DataFiles& files) const {
  std::vector<fs::path> paths;
  paths.reserve(files.size());
  for (const iceberg::DataFile& file : files) paths.emplace_back(file.path);
  return engine::NameScan(engine::ScanFiles(write_.old_fields, paths, /*as_written=*/true),
                          numbered_, false);
}

query::BoundQuery StoredResult::Bind(std::string select) const {
  query::BoundQuery rows = query::BindFiles(write_.context, std::move(select));
  for (size_t i = 0; i < rows.columns.size(); ++i)
    rows.columns[i].name = write_.old_fields.at(i).name;
  return rows;
}

DataFiles StoredResult::Write(const query::BoundQuery& rows) { return write_.WriteFiles(rows); }

DataFiles StoredResult::Write(std::string select) { return Write(Bind(std::move(select))); }

// Each refresh adds a file or two, so now and then one also rewrites a partition's small files.
void StoredResult::AddSmallFiles(const StoredRows& dropped, LiveFiles& rewritten) const {
  constexpr int64_t kMostSmallFiles = 12;
  // This is less than what compaction takes, so that no refresh rewrites very many rows.
  constexpr int64_t kSmallRows = engine::kRowsPerFile / 4;
  constexpr int64_t kSmallBytes = 32 << 20;
  if (write_.table.CurrentSnapshot()->Number("total-data-files") < kMostSmallFiles) return;
  std::set<std::string> taken;
  for (const LiveFiles* files : {&dropped.whole_files, &dropped.mixed_files}) {
    for (const iceberg::ManifestEntry& entry : files->data) taken.insert(entry.file.path);
  }
  std::map<iceberg::Partition, std::vector<iceberg::ManifestEntry>> small;
  for (iceberg::ManifestEntry& entry :
       catalog::ListFiles(write_.context.store, write_.table).data) {
    const iceberg::DataFile& file = entry.file;
    if (file.record_count < kSmallRows && file.size_bytes < kSmallBytes &&
        !taken.contains(file.path))
      small[file.partition].push_back(std::move(entry));
  }
  for (auto& [partition, entries] : small) {
    if (std::ssize(entries) >= kMostSmallFiles)
      std::ranges::move(entries, std::back_inserter(rewritten.data));
  }
}

write::StagedWrite StoredResult::Stage(const StoredRows& dropped, DataFiles added,
                                       const ResultOrder& order,
                                       const std::vector<catalog::InputVersion>& inputs) {
  write::StagedWrite& staged = write_.staged;
  if (dropped.count == 0 && added.empty()) {
    staged.rows = Rows();
    return std::move(staged);
  }
  if (order.sql.empty()) {
    write_.Add(std::move(added));
    *staged.rows += Rows() - dropped.count;
    for (const iceberg::ManifestEntry& entry : dropped.whole_files.data)
      staged.update.removed.push_back(entry.file.path);
    LiveFiles rewritten = dropped.mixed_files;
    AddSmallFiles(dropped, rewritten);
    write::RewriteWithout(write_, rewritten, {dropped.condition, dropped.field_ids},
                          engine::RowOrder::kAny);
  } else {
    query::BoundQuery rows = Bind(
        fmt::format("FROM (FROM ({}) WHERE NOT coalesce({}, false) UNION ALL {}) ORDER BY {}{}",
                    Scan(AllRows().whole_files), dropped.condition, Select(added), order.sql,
                    order.limit ? fmt::format(" LIMIT {}", *order.limit) : ""));
    rows.order = engine::RowOrder::kOneFile;
    staged.update.replace = true;
    write_.Add(Write(rows));
  }
  write::StagedWrite result = write_.Stage(inputs);
  // The table equals a rebuild, so none of its rows depends on earlier inputs any more.
  result.change.value().replaces = true;
  return result;
}

}  // namespace lakana::refresh
