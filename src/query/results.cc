#include "query/results.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "engine/result_stream.h"
#include "engine/sql/quote.h"
#include "engine/types/export_casts.h"
#include "engine/types/table_types.h"
#include "query/context.h"
#include "query/workbook/workbook_writer.h"

namespace lakana::query {
namespace {

constexpr std::string_view kFormulaStarts = "=+-@\t\r";

bool MayBeAnyText(const engine::SqlType& type) {
  return std::ranges::count(
             std::to_array<std::string_view>({"VARCHAR", "ENUM", "BLOB", "UNION", "VARIANT"}),
             type.name) > 0;
}

std::string ExportedColumn(const engine::Column& column, size_t index,
                           const ExportOptions& options) {
  std::string value = engine::PositionalName(index);
  std::string name = column.name;
  if (options.format == ResultFormat::kParquet)
    value = engine::ForParquet(value, column.type, name);
  if (options.format == ResultFormat::kDataFrame)
    value = engine::ForDataFrame(value, column.type, name);
  if (options.format == ResultFormat::kJson) value = engine::ForJson(value, column.type);
  if (options.format == ResultFormat::kCsv && options.escape_formulas) {
    if (name.find_first_of(kFormulaStarts) == 0) name.insert(0, 1, '\'');
    if (MayBeAnyText(column.type)) {
      value =
          fmt::format(R"(regexp_replace(CAST({} AS VARCHAR), '^([=+\-@\t\r])', '''\1'))", value);
    }
  }
  return fmt::format("{} AS {}", value, engine::QuoteName(name));
}

std::string_view CopyOptions(ResultFormat format) {
  if (format == ResultFormat::kCsv) return "FORMAT csv, HEADER true";
  if (format == ResultFormat::kJson) return "FORMAT json, ARRAY true";
  return "FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1";
}

}  // namespace

Json PreviewRows(const Context& context, const BoundQuery& query, size_t limit) {
  return engine::SelectAsText(query.sql, query.columns.size())
      .Wrap("", fmt::format(" LIMIT {}", limit))
      .Execute(context.engine, context.cancel);
}

ResultFormat ParseResultFormat(std::string_view name) {
  if (name == "csv") return ResultFormat::kCsv;
  if (name == "json") return ResultFormat::kJson;
  if (name == "parquet") return ResultFormat::kParquet;
  if (name == "xlsx") return ResultFormat::kWorkbook;
  if (name == "dataframe") return ResultFormat::kDataFrame;
  throw Error(ErrorKind::kUsage, fmt::format("there is no format `{}`", name),
              "the formats are csv, json, parquet and xlsx");
}

int64_t ExportRows(const Context& context, const BoundQuery& query, const ExportOptions& options,
                   const std::filesystem::path& file) {
  engine::RefuseDuplicateColumns(query.columns);
  std::vector<std::string> items;
  items.reserve(query.columns.size());
  for (size_t i = 0; i < query.columns.size(); ++i)
    items.push_back(ExportedColumn(query.columns[i], i, options));
  const std::string limit = options.row_limit ? fmt::format(" LIMIT {}", *options.row_limit) : "";
  const engine::SplicedSql rows =
      engine::SelectFrom(query.sql, query.columns.size(), Join(items, ", "));
  if (options.format == ResultFormat::kWorkbook) {
    WorkbookWriter workbook(context);
    const int64_t count = workbook.AddSheet(options.sheet, rows.Wrap("", limit));
    workbook.Save(file);
    return count;
  }
  return rows
      .Wrap("COPY (", fmt::format("{}) TO {} ({}, USE_TMP_FILE false)", limit,
                                  engine::QuoteText(file.native()), CopyOptions(options.format)))
      .Execute(context.engine, context.cancel)
      .at(0)
      .at(0);
}

}  // namespace lakana::query
