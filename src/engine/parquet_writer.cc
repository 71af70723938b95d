#include "engine/parquet_writer.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "engine/quote.h"
#include "engine/table_types.h"
#include "iceberg/bounds.h"

namespace lakana::engine {
namespace {

using iceberg::Field;

constexpr int64_t kTargetFileBytes = 256 << 20;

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

// Where COPY writes, and the start of its options.
std::string OneFile(const std::filesystem::path& folder) {
  return QuoteText((folder / "rows.parquet").native()) + " (USE_TMP_FILE false";
}

std::vector<iceberg::DataFile> Copy(const SplicedSql& rows, const std::vector<Field>& fields,
                                    const std::string& target, Engine& engine,
                                    const Cancellation& cancel) {
  const SplicedSql copy =
      rows.Wrap("COPY (", fmt::format(") TO {}, FORMAT parquet, COMPRESSION zstd, "
                                      "COMPRESSION_LEVEL 1, FIELD_IDS {{{}}}, RETURN_STATS)",
                                      target, FieldIds(fields)));
  std::vector<iceberg::DataFile> files;
  for (const Json& row : copy.Execute(engine, cancel)) {
    if (row.at(1) == 0) continue;
    iceberg::DataFile& file =
        files.emplace_back(iceberg::DataFile{row.at(0), row.at(1), row.at(2)});
    AddStatistics(row.at(4), fields, "", file);
  }
  return files;
}

}  // namespace

std::vector<iceberg::DataFile> WriteDataFiles(const WriteRequest& request, Engine& engine,
                                              const Cancellation& cancel) {
  const SplicedSql rows = SelectFrom(request.rows, request.columns.size(), SelectList(request));
  if (!request.streamed)
    return CopyToDataFiles(rows, request.fields, request.ordered, request.folder, engine, cancel);
  // To keep an order, DuckDB's threads buffer rows by the gigabyte. A streaming window leaves one
  // thread, which keeps it unasked.
  return Copy(rows.Wrap("FROM (", ") QUALIFY row_number() OVER () > 0"), request.fields,
              OneFile(request.folder) + ", PRESERVE_ORDER false", engine, cancel);
}

std::vector<iceberg::DataFile> CopyToDataFiles(const SplicedSql& rows,
                                               const std::vector<Field>& fields, bool ordered,
                                               const std::filesystem::path& folder, Engine& engine,
                                               const Cancellation& cancel) {
  const std::string target = ordered ? OneFile(folder)
                                     : fmt::format("{} (FILE_SIZE_BYTES {}, OVERWRITE true",
                                                   QuoteText(folder.native()), kTargetFileBytes);
  return Copy(rows, fields, target, engine, cancel);
}

}  // namespace lakana::engine
