// A query's result, for a person to see or as a file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string_view>

#include "base/json_fwd.h"
#include "query/bind.h"

namespace lakana::query {

// The first `limit` rows, as arrays of text or null.
Json PreviewRows(const Context& context, const BoundQuery& query, std::size_t limit);

// kDataFrame is Parquet for Polars and PyArrow, as our Python package reads it.
enum class ResultFormat : std::uint8_t { kCsv, kJson, kParquet, kDataFrame, kWorkbook };

// Throws kUsage.
ResultFormat ParseResultFormat(std::string_view name);

struct ExportOptions {
  ResultFormat format = ResultFormat::kParquet;
  // In CSV, puts `'` before text that a spreadsheet would take for a formula.
  bool escape_formulas = false;
  std::optional<std::int64_t> row_limit;
  std::string sheet = "Result";  // The name of a workbook's sheet.
};

// Writes the rows to `file` in the scratch folder, with no value changed. Returns their number.
std::int64_t ExportRows(const Context& context, const BoundQuery& query,
                        const ExportOptions& options, const std::filesystem::path& file);

}  // namespace lakana::query
