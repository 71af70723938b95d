#include "query/workbook/sheet.h"

#include <fcntl.h>

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "query/workbook/cells.h"

namespace lakana::query {
namespace {

constexpr int64_t kSheetRows = 1'048'576;
constexpr int64_t kSheetColumns = 16'384;

// Room for the sheet's `dimension`, which comes first but is known last.
constexpr size_t kDimensionSize = sizeof R"(<dimension ref="A1:XFD1048576"/>)";

[[noreturn]] void RefuseForSheet(const std::string& message, std::string_view remedy) {
  throw Error(ErrorKind::kTooLarge, message, fmt::format("{}, or use CSV or Parquet", remedy));
}

void CheckCellLength(std::string_view text, const std::string& column, int64_t row) {
  if (text.size() <= kLongestCell || ExcelLength(text) <= kLongestCell) return;
  RefuseForSheet(
      fmt::format(
          "{} has {}, and a workbook's cell holds {}",
          row == 0 ? "a column's name" : fmt::format("`{}` in row {}", column, WithThousands(row)),
          Count(static_cast<int64_t>(ExcelLength(text)), "character"), WithThousands(kLongestCell)),
      "shorten it with left(...)");
}

// Keeps the headings in view, and fits each column to its heading and its `first` rows. Excel shows
// `###` for a date or a number that doesn't fit.
std::string SheetLayout(const std::vector<SheetColumn>& columns,
                        const std::vector<engine::Column>& headings, const Json& first) {
  constexpr size_t kNarrowest = 10;
  constexpr size_t kWidest = 60;
  std::string xml = R"(<sheetViews><sheetView workbookViewId="0"><pane ySplit="1" )"
                    R"(topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView>)"
                    "</sheetViews><cols>";
  for (size_t i = 0; i < columns.size(); ++i) {
    size_t width = std::max({kNarrowest, columns[i].least_width(), DisplayWidth(headings[i].name)});
    for (const Json& row : first) {
      if (row[i].is_null()) continue;
      width = std::max(width, DisplayWidth(Prefix(row[i].get_ref<const std::string&>(), kWidest)));
    }
    xml += fmt::format(R"(<col min="{0}" max="{0}" width="{1}" customWidth="1"/>)", i + 1,
                       std::min(width, kWidest) + 2);
  }
  return xml + "</cols>";
}

}  // namespace

std::string OpenSpreadsheetPart(std::string_view root) {
  return fmt::format(
      R"(<?xml version="1.0" encoding="UTF-8" standalone="yes"?>{}<{} )"
      R"(xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main" )"
      R"(xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships">)",
      '\n', root);
}

int64_t WriteSheet(engine::ResultStream& rows, const fs::path& file) {
  const std::vector<engine::Column>& headings = rows.columns();
  if (std::ssize(headings) > kSheetColumns) {
    RefuseForSheet(fmt::format("there are {}, and a workbook's sheet holds {}",
                               Count(std::ssize(headings), "column"), WithThousands(kSheetColumns)),
                   "select fewer");
  }
  std::vector<SheetColumn> columns;
  columns.reserve(headings.size());
  for (const engine::Column& heading : headings) columns.emplace_back(heading.type, columns.size());

  const std::string start = OpenSpreadsheetPart("worksheet");
  Json batch = rows.Next();
  std::string xml = start + std::string(kDimensionSize, ' ') +
                    SheetLayout(columns, headings, batch) + R"(<sheetData><row r="1">)";
  for (size_t i = 0; i < columns.size(); ++i) {
    CheckCellLength(headings[i].name, "", 0);
    columns[i].AppendHeading(xml, headings[i].name);
  }
  xml += "</row>";

  const Fd out = OpenFile(file, O_WRONLY | O_CREAT | O_TRUNC);
  int64_t last_row = 1;
  for (; !batch.empty(); batch = rows.Next()) {
    if (last_row + std::ssize(batch) > kSheetRows) {
      RefuseForSheet(fmt::format("there are more than {}, which is all that a workbook's sheet "
                                 "holds below its headings",
                                 Count(kSheetRows - 1, "row")),
                     "filter the rows");
    }
    for (const Json& row : batch) {
      xml += fmt::format(R"(<row r="{}">)", ++last_row);
      for (size_t i = 0; i < columns.size(); ++i) {
        if (row[i].is_null()) continue;
        const auto& value = row[i].get_ref<const std::string&>();
        CheckCellLength(value, headings[i].name, last_row - 1);
        columns[i].AppendCell(xml, last_row, value);
      }
      xml += "</row>";
    }
    WriteAll(out.get(), xml, file.native());
    xml.clear();
  }
  WriteAll(out.get(), xml + "</sheetData></worksheet>", file.native());
  WriteAll(
      OpenFile(file, O_WRONLY).get(),
      fmt::format(R"({}<dimension ref="A1:{}{}"/>)", start, columns.back().letters(), last_row),
      file.native());
  return last_row - 1;
}

}  // namespace lakana::query
