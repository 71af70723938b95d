#include "engine/scan.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "engine/quote.h"
#include "engine/table_types.h"

namespace lakana::engine {
namespace {

// Without these, `x > 5` skips a file's NaNs, and a folder named `a=1` adds a column.
constexpr std::string_view kReaderOptions = "can_have_nan = true, hive_partitioning = false";

// Nested fields are matched by name unless they are listed too.
std::string SchemaMap(const std::vector<iceberg::Field>& fields) {
  std::vector<std::string> entries;
  entries.reserve(fields.size());
  for (const iceberg::Field& field : fields) {
    entries.push_back(
        fmt::format("{}: {{name: {}, type: {}, default_value: NULL{}}}", field.id,
                    QuoteText(field.name), QuoteText(SqlTypeName(field.type)),
                    field.type.IsNested() ? ", children: " + SchemaMap(field.type.fields) : ""));
  }
  return fmt::format("map {{{}}}", Join(entries, ", "));
}

// DuckDB takes longer to parse and bind a scan's options than to read a small table.
bool NeedsNoOptions(const std::vector<iceberg::Field>& fields,
                    const std::vector<std::filesystem::path>& files) {
  const auto is_nested = [](const iceberg::Field& field) { return field.type.IsNested(); };
  const auto is_float = [](const iceberg::Field& field) {
    return field.type.id == iceberg::TypeId::kFloat || field.type.id == iceberg::TypeId::kDouble;
  };
  // Only its place in the query's text tells `id_1` from a second `id` that DuckDB renamed.
  const auto looks_renamed = [](const iceberg::Field& field) {
    return ParseInteger(field.name.substr(field.name.rfind('_') + 1)).has_value();
  };
  const auto looks_partitioned = [](const std::filesystem::path& file) {
    return file.native().find('=') != std::string::npos;
  };
  return std::ranges::none_of(fields, is_nested) && std::ranges::none_of(fields, is_float) &&
         std::ranges::none_of(fields, looks_renamed) &&
         std::ranges::none_of(files, looks_partitioned);
}

}  // namespace

std::string ScanFiles(const std::vector<iceberg::Field>& fields,
                      const std::vector<std::filesystem::path>& files, bool as_written) {
  std::vector<std::string> parts;
  if (files.empty()) {
    for (const iceberg::Field& field : fields) {
      parts.push_back(
          fmt::format("CAST(NULL AS {}) AS {}", SqlTypeName(field.type), QuoteName(field.name)));
    }
    return fmt::format("SELECT {} WHERE false", Join(parts, ", "));
  }
  parts.reserve(files.size());
  for (const auto& file : files) parts.push_back(QuoteFile(file));
  // `SELECT *` hides the reader's virtual columns, such as `filename`.
  if (as_written && NeedsNoOptions(fields, files)) {
    return fmt::format("SELECT * FROM read_parquet([{}])", Join(parts, ", "));
  }
  return fmt::format("SELECT * FROM read_parquet([{}], schema = {}, {})", Join(parts, ", "),
                     SchemaMap(fields), kReaderOptions);
}

std::string ScanFilesWithPlaces(const std::vector<iceberg::Field>& fields,
                                const std::vector<std::filesystem::path>& files) {
  constexpr std::string_view kStart = "SELECT *";
  return ScanFiles(fields, files)
      .insert(kStart.size(), ", file_index::BIGINT AS __file, file_row_number AS __row");
}

std::string ScanParquet(const std::filesystem::path& file) {
  return fmt::format("SELECT * FROM read_parquet({}, {})", QuoteFile(file), kReaderOptions);
}

}  // namespace lakana::engine
