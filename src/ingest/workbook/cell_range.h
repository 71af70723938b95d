// A rectangle of a sheet's cells, such as `B3:F100`.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace lakana::ingest {

inline constexpr int kMostSheetRows = 1 << 20;
inline constexpr int kMostSheetColumns = 1 << 14;

// Rows and columns count from 1.
struct CellPlace {
  int row = 0;
  int column = 0;

  std::string Name() const;
};

// Parses `B3`, or `B` or `3`, which leave the other part 0.
std::optional<CellPlace> ParseCellPlace(std::string_view text);

struct CellRange {
  bool Contains(CellPlace cell) const {
    return cell.row >= first.row && cell.row <= last.row && cell.column >= first.column &&
           cell.column <= last.column;
  }

  CellPlace first;  // A part that is 0 wasn't given.
  CellPlace last{kMostSheetRows, kMostSheetColumns};
};

// Parses `B3:F100`. Any part may be left out, as in `B3:F`, `B:F` and `3:100`. `B3` has no end.
std::optional<CellRange> ParseCellRange(std::string_view text);

}  // namespace lakana::ingest
