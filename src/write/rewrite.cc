#include "write/rewrite.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/json.h"
#include "base/text.h"
#include "engine/parquet/parquet_writer.h"
#include "engine/parquet/scan.h"
#include "engine/sql/quote.h"
#include "query/context.h"
#include "storage/write_behind.h"

namespace lakana::write {
namespace {

std::string NoRowsWithPlaces(const std::vector<iceberg::Field>& fields) {
  return fmt::format("SELECT *, 0::BIGINT AS __file, 0::BIGINT AS __row FROM ({})",
                     engine::ScanFiles(fields, {}));
}

}  // namespace

std::vector<iceberg::Field> NamedByPosition(std::vector<iceberg::Field> fields) {
  for (size_t i = 0; i < fields.size(); ++i) fields[i].name = engine::PositionalName(i);
  return fields;
}

std::string ScanStored(const TableWrite& write, const catalog::LiveFiles& files) {
  const std::vector<iceberg::Field> fields = NamedByPosition(write.Fields());
  if (files.data.empty()) return NoRowsWithPlaces(fields);
  return catalog::ScanFiles(write.context.store, write.table, files,
                            {.fields = &fields, .places = true});
}

std::string ScanWritten(const TableWrite& write, const std::vector<iceberg::DataFile>& files) {
  const std::vector<iceberg::Field> fields = NamedByPosition(write.Fields());
  if (files.empty()) return NoRowsWithPlaces(fields);
  std::vector<fs::path> paths;
  paths.reserve(files.size());
  for (const iceberg::DataFile& file : files) paths.emplace_back(file.path);
  return engine::ScanFilesWithPlaces(fields, paths);
}

std::string SaveRows(TableWrite& write, const engine::SplicedSql& rows) {
  const fs::path file = write.NewFolder() / "saved.parquet";
  rows.Wrap("COPY (", fmt::format(") TO {} (FORMAT parquet, COMPRESSION uncompressed, "
                                  "DICTIONARY_SIZE_LIMIT 0, USE_TMP_FILE false)",
                                  engine::QuoteText(file.native())))
      .Execute(write.context.engine, write.context.cancel);
  return engine::ScanParquet(file);
}

// DuckDB estimates a scan by field id at one row, so for an ANTI JOIN it would hash the whole table
// instead of the list.
std::string IsAtPlace(const std::string& places) {
  return fmt::format(
      "(__file << 40) + __row IN (SELECT (f::BIGINT << 40) + r FROM ({}) AS __places(f, r))",
      places);
}

std::vector<iceberg::DataFile> WriteWithout(TableWrite& write, const std::string& scan,
                                            const std::string& unwanted, engine::RowOrder order) {
  std::vector<std::string> items;
  for (const iceberg::Field& field : write.Fields())
    items.push_back(engine::PositionalName(items.size()) + " AS " + engine::QuoteName(field.name));
  const engine::SplicedSql rows(fmt::format("SELECT {} FROM ({}) WHERE NOT coalesce({}, false)",
                                            Join(items, ", "), scan, unwanted));
  const fs::path folder = write.NewFolder();
  storage::WriteBehind syncing(folder);
  std::vector<iceberg::DataFile> files =
      engine::CopyToDataFiles(rows, write.Fields(), order, folder, write.context.engine,
                              write.context.cancel, write.Spec());
  syncing.Finish();
  return files;
}

void RewriteWithout(TableWrite& write, const catalog::LiveFiles& files,
                    const UnwantedRows& unwanted, engine::RowOrder order) {
  if (files.data.empty()) return;
  catalog::TableUpdate& update = write.staged.update;
  const std::vector<iceberg::Field> fields = NamedByPosition(update.fields);
  const std::string scan =
      catalog::ScanFiles(write.context.store, write.table, files,
                         {.fields = &fields, .places = true, .is_for_rewrite = true});
  for (iceberg::DataFile& file : WriteWithout(write, scan, unwanted.condition, order)) {
    update.carried.insert(update.files.size());
    update.files.push_back(std::move(file));
  }
  update.dropped_by = unwanted.decided_by;
  for (const iceberg::ManifestEntry& entry : files.data) update.removed.push_back(entry.file.path);
}

void RemovePlaces(TableWrite& write, const catalog::LiveFiles& files, std::vector<size_t> touched,
                  const std::string& places, std::vector<int> decided_by) {
  std::ranges::sort(touched);
  catalog::LiveFiles rewritten{.deletes = files.deletes};
  for (const size_t index : touched) rewritten.data.push_back(files.data.at(index));
  std::string condition =
      IsAtPlace(fmt::format("SELECT list_position([{}], old_file) - 1, old_row FROM ({})",
                            fmt::join(touched, ", "), places));
  RewriteWithout(write, rewritten, {std::move(condition), std::move(decided_by)},
                 engine::RowOrder::kAny);
}

}  // namespace lakana::write
