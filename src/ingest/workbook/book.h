// What the sheets of an Excel workbook share: their names, their texts and their number formats.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/packing/zip_archive.h"
#include "ingest/workbook/cell_range.h"
#include "ingest/workbook/serial_dates.h"

namespace lakana::ingest {

struct Sheet {
  std::string name;
  std::string entry;  // Its name in the archive.
  bool is_hidden = false;
};

struct Book {
  std::vector<Sheet> sheets;
  Epoch epoch = Epoch::k1900;
  bool wants_recalculation = false;   // Its writer may not have computed the formulas.
  std::vector<NumberFormat> formats;  // By the number of a cell's style.
  std::string texts;                  // The shared texts, end to end.
  std::vector<std::size_t> text_starts{0};
};

// Collects the text of a cell or a shared text, which may come in runs with different fonts.
struct RichText {
  void Open(std::string_view element) {
    if (element == "rPh") in_pronunciation = true;
    in_text = (element == "t" || element == "v") && !in_pronunciation;
  }
  void Close(std::string_view element) {
    if (element == "rPh") in_pronunciation = false;
    in_text = false;
  }
  void Characters(std::string_view text) {
    if (in_text) content += text;
  }

  std::string content;
  bool in_text = false;
  bool in_pronunciation = false;
};

Book ReadBook(const Reading& reading, const ZipArchive& archive);

// Returns the totals row of each of the sheet's tables that has one.
std::vector<CellRange> ReadTotalsRows(const Reading& reading, const ZipArchive& archive,
                                      const Sheet& sheet);

// Undoes escapes such as `_x000D_`, which stand for characters that XML can't hold.
std::string UnescapeCellText(std::string_view text);

}  // namespace lakana::ingest
