#include "ingest/workbook/cell_range.h"

#include "ingest/values/scan.h"

namespace lakana::ingest {

std::string CellPlace::Name() const {
  std::string name = std::to_string(row);
  for (int rest = column; rest > 0; rest = (rest - 1) / 26)
    name.insert(name.begin(), static_cast<char>('A' + ((rest - 1) % 26)));
  return name;
}

std::optional<CellPlace> ParseCellPlace(std::string_view text) {
  CellPlace place;
  Take(text, '$');
  for (; !text.empty() && IsLetter(text.front()); text.remove_prefix(1)) {
    place.column = (place.column * 26) + (Lower(text.front()) - 'a' + 1);
    if (place.column > kMostSheetColumns) return std::nullopt;
  }
  Take(text, '$');
  if (text.starts_with('0')) return std::nullopt;
  place.row = TakeInteger(text, 1, 7).value_or(0);
  if (!text.empty() || place.row > kMostSheetRows || place.row + place.column == 0)
    return std::nullopt;
  return place;
}

std::optional<CellRange> ParseCellRange(std::string_view text) {
  const size_t colon = text.find(':');
  const std::optional<CellPlace> first = ParseCellPlace(text.substr(0, colon));
  if (!first) return std::nullopt;
  CellRange range{*first};
  // A lone word is more likely a range's name than a column.
  if (colon == std::string_view::npos) return first->row > 0 ? std::optional(range) : std::nullopt;
  const std::optional<CellPlace> last = ParseCellPlace(text.substr(colon + 1));
  if (!last) return std::nullopt;
  if (last->row > 0) range.last.row = last->row;
  if (last->column > 0) range.last.column = last->column;
  if (range.last.row < first->row || range.last.column < first->column) return std::nullopt;
  return range;
}

}  // namespace lakana::ingest
