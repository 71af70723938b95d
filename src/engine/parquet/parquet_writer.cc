#include "engine/parquet/parquet_writer.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "engine/parquet/parquet_adoption.h"
#include "engine/parquet/partition_key.h"
#include "engine/parquet/scan.h"
#include "engine/parquet/uuid_statistics.h"
#include "engine/sql/quote.h"
#include "engine/types/table_types.h"
#include "iceberg/manifests/bounds.h"
#include "iceberg/partitioning.h"
#include "iceberg/predicate.h"
#include "storage/write_behind.h"

namespace lakana::engine {
namespace {

using iceberg::Field;

constexpr int64_t kTargetFileBytes = 256 << 20;
constexpr const char* kOneFile = "rows.parquet";

std::string FieldIds(const std::vector<Field>& fields) {
  std::vector<std::string> entries;
  entries.reserve(fields.size());
  for (const Field& field : fields) {
    entries.push_back(QuoteText(field.name) + ": " +
                      (field.type.IsNested() ? fmt::format("{{__duckdb_field_id: {}, {}}}",
                                                           field.id, FieldIds(field.type.fields))
                                             : std::to_string(field.id)));
  }
  return Join(entries, ", ");
}

std::string SelectList(const WriteRequest& request) {
  std::map<std::string, size_t> positions;
  for (size_t i = 0; i < request.columns.size(); ++i) {
    positions.emplace(FoldColumn(request.columns[i].name), i);
  }
  std::vector<std::string> items;
  for (const Field& field : request.fields) {
    const auto found = positions.find(FoldColumn(field.name));
    const std::string value =
        found == positions.end()
            ? ExactCast("NULL", {"NULL"}, field.type, field.name)
            : ExactCast(PositionalName(found->second), request.columns[found->second].type,
                        field.type, field.name);
    items.push_back(fmt::format("{} AS {}", value, QuoteName(field.name)));
  }
  return Join(items, ", ");
}

// `all` has an entry for each column, under a path such as `"a"."b"`; every value is text.
void AddStatistics(const Json& all, const std::vector<Field>& fields, const std::string& prefix,
                   iceberg::DataFile& file) {
  for (const Field& field : fields) {
    const std::string path = prefix + QuoteName(field.name);
    // Inside a list, counts and bounds mean different things to different readers.
    if (field.type.id == iceberg::TypeId::kStruct) {
      AddStatistics(all, field.type.fields, path + ".", file);
    }
    const auto column = all.find(path);
    if (field.type.IsNested() || column == all.end()) continue;
    const auto count = [&](const char* key, std::map<int, int64_t>& counts) {
      if (const auto number = ParseInteger(column->value(key, ""))) counts[field.id] = *number;
    };
    count("column_size_bytes", file.column_sizes);
    count("null_count", file.null_counts);
    count("nan_count", file.nan_counts);
    file.value_counts[field.id] = file.record_count;
    if (column->value("min_is_exact", "") != "true" ||
        column->value("max_is_exact", "") != "true") {
      continue;
    }
    auto bounds =
        iceberg::BoundsFromText(field.type, column->value("min", ""), column->value("max", ""));
    if (bounds.lower) file.lower_bounds[field.id] = std::move(*bounds.lower);
    if (bounds.upper) file.upper_bounds[field.id] = std::move(*bounds.upper);
  }
}

// Returns the target of a COPY, and the start of its options.
std::string OneFile(const std::filesystem::path& folder) {
  return QuoteText((folder / kOneFile).native()) + " (USE_TMP_FILE false";
}

std::string FolderOfFiles(const std::filesystem::path& folder) {
  constexpr int64_t kRowsPerGroup = 122'880;  // DuckDB's default.
  return fmt::format("{} (FILE_SIZE_BYTES {}, ROW_GROUPS_PER_FILE {}, OVERWRITE true",
                     QuoteText(folder.native()), kTargetFileBytes, kRowsPerFile / kRowsPerGroup);
}

SplicedSql CopySql(const SplicedSql& rows, const std::vector<Field>& fields,
                   const std::string& target) {
  return rows.Wrap("COPY (", fmt::format(") TO {}, FORMAT parquet, COMPRESSION zstd, "
                                         "COMPRESSION_LEVEL 1, FIELD_IDS {{{}}}, RETURN_STATS)",
                                         target, FieldIds(fields)));
}

// Writes the rows under a spec that isn't partitioned, though it may have `void` fields.
std::vector<iceberg::DataFile> Copy(const SplicedSql& rows, const std::vector<Field>& fields,
                                    const iceberg::PartitionSpec& spec, const std::string& target,
                                    Engine& engine, const Cancellation& cancel) {
  std::vector<iceberg::DataFile> files;
  for (const Json& row : CopySql(rows, fields, target).Execute(engine, cancel)) {
    if (row.at(1) == 0) continue;
    iceberg::DataFile& file =
        files.emplace_back(iceberg::DataFile{row.at(0), row.at(1), row.at(2)});
    AddStatistics(row.at(4), fields, "", file);
    file.spec_id = spec.id;
    for (const iceberg::PartitionField& field : spec.fields) file.partition[field.id];
  }
  HideUuidStatistics(fields, files);
  return files;
}

// Finds the partitions of the files whose folder's name has only the hash of their key.
void ReadLongKeys(const std::vector<iceberg::DataFile*>& files, std::vector<Field> fields,
                  const iceberg::PartitionSpec& spec, Engine& engine, const Cancellation& cancel) {
  for (size_t i = 0; i < fields.size(); ++i) fields[i].name = PositionalName(i);
  std::vector<std::filesystem::path> paths;
  paths.reserve(files.size());
  for (const iceberg::DataFile* file : files) paths.emplace_back(file->path);
  const std::string keys =
      fmt::format("SELECT __file, {} FROM ({}) WHERE __row = 0", PartitionKeySql(spec, fields),
                  ScanFilesWithPlaces(fields, paths));
  for (const Json& row : engine.Execute(keys, cancel))
    files.at(row.at(0))->partition = ParsePartitionKey(spec, row.at(1).get<std::string>()).value();
}

// Sorts the files, so that each manifest of a large write covers a narrow range of the first
// partition field.
void SortByPartition(std::vector<iceberg::DataFile>& files, const std::vector<Field>& fields,
                     const iceberg::PartitionSpec& spec) {
  const iceberg::PartitionField& first = spec.fields.front();
  const auto path = iceberg::PathTo(fields, first.source_id);
  if (path.empty()) return;
  const iceberg::Type& source = path.back()->type;
  const iceberg::Type type = iceberg::TransformOf(first, source).ResultType(source);
  std::ranges::stable_sort(files, {}, [&](const iceberg::DataFile& file) {
    const std::optional<std::string>& value = file.partition.at(first.id);
    return value ? iceberg::RankOf(type, *value) : std::nullopt;
  });
}

// The engine sorts the rows by partition, on disk if it must, and has few files open at once.
std::vector<iceberg::DataFile> CopyPartitioned(const SplicedSql& rows,
                                               const std::vector<Field>& fields,
                                               const iceberg::PartitionSpec& spec,
                                               const std::filesystem::path& folder, Engine& engine,
                                               const Cancellation& cancel) {
  std::string column = "__partition";
  while (iceberg::FindField(fields, column) != nullptr) column += '_';
  const SplicedSql keyed =
      rows.Wrap(fmt::format("SELECT *, {} AS {} FROM (",
                            PartitionFolderSql(PartitionKeySql(spec, fields)), column),
                ")");
  // As text, the statistics of many files take a tenth of the memory.
  const SplicedSql copy =
      CopySql(keyed, fields, fmt::format("{}, PARTITION_BY ({})", FolderOfFiles(folder), column))
          .Wrap("WITH __written AS (",
                ") SELECT filename, count, file_size_bytes, column_statistics::JSON::VARCHAR, "
                "map_values(partition_keys)[1] FROM __written WHERE count > 0 ORDER BY filename");
  const Json written = copy.Execute(engine, cancel);
  std::vector<iceberg::DataFile> files(written.size());
  std::vector<iceberg::DataFile*> hashed;
  for (size_t i = 0; i < files.size(); ++i) {
    const Json& row = written[i];
    iceberg::DataFile& file = files[i] = {row.at(0), row.at(1), row.at(2)};
    AddStatistics(Json::parse(row.at(3).get_ref<const std::string&>()), fields, "", file);
    file.spec_id = spec.id;
    if (auto partition = ParsePartitionKey(spec, row.at(4).get_ref<const std::string&>())) {
      file.partition = std::move(*partition);
    } else {
      hashed.push_back(&file);
    }
  }
  if (!hashed.empty()) ReadLongKeys(hashed, fields, spec, engine, cancel);
  HideUuidStatistics(fields, files);
  SortByPartition(files, fields, spec);
  return files;
}

std::vector<iceberg::DataFile> AdoptOrCopy(const WriteRequest& request, Engine& engine,
                                           const Cancellation& cancel) {
  if (auto adopted = AdoptParquet(request, engine, cancel)) return {std::move(*adopted)};
  const SplicedSql rows = SelectFrom(request.rows, request.columns.size(), SelectList(request));
  return CopyToDataFiles(rows, request.fields, request.order, request.folder, engine, cancel,
                         request.spec);
}

}  // namespace

std::vector<iceberg::DataFile> WriteDataFiles(const WriteRequest& request, Engine& engine,
                                              const Cancellation& cancel) {
  storage::WriteBehind syncing(request.folder);
  std::vector<iceberg::DataFile> files = AdoptOrCopy(request, engine, cancel);
  syncing.Finish();
  return files;
}

std::vector<iceberg::DataFile> CopyToDataFiles(const SplicedSql& rows,
                                               const std::vector<Field>& fields, RowOrder order,
                                               const std::filesystem::path& folder, Engine& engine,
                                               const Cancellation& cancel,
                                               const iceberg::PartitionSpec& spec) {
  if (spec.IsPartitioned()) return CopyPartitioned(rows, fields, spec, folder, engine, cancel);
  if (order == RowOrder::kStreamed) {
    // To keep an order, DuckDB's threads buffer gigabytes of rows. A streaming window function
    // forces a single thread, which keeps the order anyway.
    return Copy(rows.Wrap("FROM (", ") QUALIFY row_number() OVER () > 0"), fields, spec,
                OneFile(folder) + ", PRESERVE_ORDER false", engine, cancel);
  }
  if (order == RowOrder::kOneFile) return Copy(rows, fields, spec, OneFile(folder), engine, cancel);
  const char* keeping = order == RowOrder::kAcrossFiles ? ", PRESERVE_ORDER true" : "";
  std::vector<iceberg::DataFile> files =
      Copy(rows, fields, spec, FolderOfFiles(folder) + keeping, engine, cancel);
  // The files' names end in their numbers.
  std::ranges::sort(files, {}, [](const iceberg::DataFile& file) {
    return std::pair(file.path.size(), file.path);
  });
  return files;
}

std::filesystem::path WriteEmptyFile(const std::vector<Field>& fields,
                                     const std::filesystem::path& folder, Engine& engine,
                                     const Cancellation& cancel) {
  Copy(SplicedSql(ScanFiles(fields, {})), fields, {}, OneFile(folder), engine, cancel);
  return folder / kOneFile;
}

}  // namespace lakana::engine
