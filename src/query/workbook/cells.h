// Values as the cells of a sheet, in SpreadsheetML. A value that Excel would change becomes text,
// and no cell is a formula.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "engine/types/sql_type.h"

namespace lakana::query {

// Excel's limit on a cell's text, as ExcelLength counts it.
inline constexpr std::size_t kLongestCell = 32'767;

// Returns the length of `text` in UTF-16, where an emoji counts twice.
std::size_t ExcelLength(std::string_view text);

// Appends `text` as the content of an element or an attribute, from which Excel reads it unchanged.
void AppendSheetText(std::string& xml, std::string_view text);

// Returns the content of the workbook's `styleSheet`, which the cells refer to.
std::string CellStyles();

// Writes the cells of one column.
class SheetColumn {
 public:
  SheetColumn(const engine::SqlType& type, std::size_t index);

  // `value` is the text that DuckDB casts the value to. Rows count from 1.
  void AppendCell(std::string& xml, std::int64_t row, std::string_view value) const;
  void AppendHeading(std::string& xml, std::string_view name) const;

  const std::string& letters() const { return letters_; }
  // The width, in characters, that the column's format needs whatever the value.
  std::size_t least_width() const;

 private:
  enum class Kind : std::uint8_t { kText, kBoolean, kExact, kFloat, kMoment };

  void AppendText(std::string& xml, std::int64_t row, int style, std::string_view text) const;

  std::string letters_;
  Kind kind_ = Kind::kText;
  int style_ = 0;
};

}  // namespace lakana::query
