// The cells of one sheet that have a value.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "ingest/workbook/book.h"
#include "ingest/workbook/cell_range.h"

namespace lakana::ingest {

struct SheetCell {
  enum class Kind : std::uint8_t {
    kLiteral,     // A number, `true` or `false`.
    kText,        // Dates and times too, in ISO 8601.
    kError,       // Such as `#DIV/0!`.
    kUncomputed,  // A formula without a stored value.
  };

  CellPlace place;
  Kind kind = Kind::kText;
  bool is_formula = false;
  std::string_view text;
  bool sums_cells_above = false;  // Its formula is such as `SUM(B2:B6)`, in B7.
  bool may_be_rounded = false;    // It is a whole number with more digits than a sheet keeps.
};

// Calls `visit` row by row, from left to right, for as long as it returns true. Returns the ranges
// of the merged cells.
std::vector<CellRange> ReadSheetCells(const Reading& reading, const ZipArchive& archive,
                                      const Book& book, const Sheet& sheet,
                                      const std::function<bool(const SheetCell&)>& visit);

}  // namespace lakana::ingest
