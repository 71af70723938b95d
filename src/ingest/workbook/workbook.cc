// Reads one sheet of a workbook. It becomes a form of CSV, so that the same rules find its header.
#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "iceberg/schema.h"
#include "ingest/csv/csv_records.h"
#include "ingest/formats.h"
#include "ingest/packing/unpacked_size.h"
#include "ingest/workbook/sheet_cells.h"

namespace lakana::ingest {
namespace {

std::string NamesOf(const std::vector<Sheet>& sheets) {
  std::vector<std::string> names;
  names.reserve(sheets.size());
  for (const Sheet& sheet : sheets)
    names.push_back(Show(sheet.name) + (sheet.is_hidden ? " (hidden)" : ""));
  return Join(names, ", ");
}

Sheet ChooseSheet(Reading& reading, const ZipArchive& archive, const Book& book) {
  if (const std::optional<std::string>& wanted = reading.choices.sheet) {
    for (const Sheet& sheet : book.sheets) {
      if (FoldName(Trim(sheet.name)) == FoldName(Trim(*wanted))) return sheet;
    }
    reading.Fail(0, "the workbook has no sheet " + Show(*wanted),
                 "its sheets are " + NamesOf(book.sheets));
  }
  if (book.sheets.size() == 1) return book.sheets.front();
  std::vector<Sheet> filled;
  for (const Sheet& sheet : book.sheets) {
    ReadSheetCells(reading, archive, book, sheet, [&](const SheetCell& /*cell*/) {
      filled.push_back(sheet);
      return false;
    });
  }
  if (filled.empty()) reading.Fail(0, "the workbook is empty");
  if (filled.size() == 1) return filled.front();
  reading.Fail(0,
               fmt::format("{} have data: {}", Count(std::ssize(filled), "sheet"), NamesOf(filled)),
               "to choose one, " + reading.HowToChoose("sheet", "NAME"));
}

// A scratch file that holds what a workbook of `packed` bytes unpacks to.
class SheetFile {
 public:
  SheetFile(const Reading& reading, std::string_view name, size_t packed)
      : reading_(reading), packed_(packed), path_(reading.ScratchFile(name)) {}

  void Write(std::string_view bytes) {
    buffer_ += bytes;
    if (buffer_.size() > kChunkSize) Flush();
  }

  std::unique_ptr<MappedFile> Finish() {
    Flush();
    auto file = std::make_unique<MappedFile>(path_, reading_.cancel);
    fs::remove(path_);
    return file;
  }

 private:
  void Flush() {
    reading_.cancel.Check();
    size_ += buffer_.size();
    CheckUnpackedSize(reading_, "the workbook", packed_, size_);
    WriteAll(output_.get(), buffer_, path_.native());
    buffer_.clear();
  }

  const Reading& reading_;
  size_t packed_;
  fs::path path_;
  Fd output_ = OpenFile(path_, O_WRONLY | O_CREAT | O_TRUNC);
  std::string buffer_;
  size_t size_ = 0;
};

std::string AsCsvCell(const SheetCell& cell) {
  if (cell.kind == SheetCell::Kind::kLiteral) return std::string(cell.text);
  if (cell.kind == SheetCell::Kind::kError) return {kSheetError};
  std::string text = '"' + ReplaceAll(cell.text, "\"", "\"\"") + '"';
  std::ranges::replace(text, '\n', kSheetLineFeed);
  std::ranges::replace(text, '\r', kSheetReturn);
  return text;
}

// The cells wait in a file, since a sheet lists its merged cells only after them all.
struct StoredCells {
  struct Header {
    CellPlace place;
    size_t size = 0;
  };

  std::unique_ptr<MappedFile> file;  // Has each cell's Header, and then its text in CSV.
  std::vector<CellRange> merged;
  std::set<int> totals;  // The rows that a table's definition or a formula shows to be totals.
  int first_column = kMostSheetColumns;
  int last_column = 0;
};

// Cells of one sort that get a note.
struct NotedCells {
  void Add(const SheetCell& cell) {
    if (count++ == 0) first = fmt::format("{} in {}", Show(cell.text), cell.place.Name());
  }

  std::int64_t count = 0;
  std::string first;
};

StoredCells StoreCells(Reading& reading, const ZipArchive& archive, const Book& book,
                       const Sheet& sheet, size_t packed) {
  const CellRange range = reading.choices.range.value_or(CellRange());
  SheetFile output(reading, "cells", packed);
  StoredCells stored;
  NotedCells errors;
  NotedCells zeros;
  NotedCells rounded;
  CellPlace rightmost;
  std::multimap<int, CellRange> totals;  // By row.
  for (const CellRange& row : ReadTotalsRows(reading, archive, sheet))
    totals.emplace(row.last.row, row);
  stored.merged = ReadSheetCells(reading, archive, book, sheet, [&](const SheetCell& cell) {
    if (!range.Contains(cell.place)) return true;
    if (cell.kind == SheetCell::Kind::kUncomputed) {
      reading.Fail(cell.place.row,
                   fmt::format("the formula in {} has no stored value", cell.place.Name()),
                   "open the workbook in a spreadsheet program, and save it, which computes it");
    }
    if (cell.is_formula && cell.text == "0" && book.wants_recalculation) zeros.Add(cell);
    if (cell.kind == SheetCell::Kind::kError) errors.Add(cell);
    if (cell.may_be_rounded) rounded.Add(cell);
    const auto [begin, end] = totals.equal_range(cell.place.row);
    if (cell.sums_cells_above || std::any_of(begin, end, [&](const auto& total) {
          return total.second.Contains(cell.place);
        }))
      stored.totals.insert(cell.place.row);
    if (cell.place.column > rightmost.column) rightmost = cell.place;
    const std::string text = AsCsvCell(cell);
    const StoredCells::Header header{cell.place, text.size()};
    output.Write({reinterpret_cast<const char*>(&header), sizeof header});
    output.Write(text);
    stored.first_column = std::min(stored.first_column, cell.place.column);
    return true;
  });
  stored.last_column = rightmost.column;
  if (stored.last_column == 0) {
    reading.Fail(0, fmt::format("sheet {} has no data{}", Show(sheet.name),
                                reading.choices.range ? " in that range" : ""));
  }
  if (const int width = stored.last_column - stored.first_column + 1;
      std::cmp_greater(width, iceberg::kMaxColumns)) {
    reading.Fail(
        rightmost.row,
        fmt::format("cell {} makes the sheet {} wide, and at most {} can be loaded",
                    rightmost.Name(), Count(width, "column"), WithThousands(iceberg::kMaxColumns)),
        "clear that cell, or " + reading.HowToChoose("range", "A:F") + " with the table's columns");
  }
  if (rounded.count > 0) {
    reading.notes.push_back(fmt::format(
        "{} like {} may have been rounded in the workbook, since Excel keeps only 15 digits; if "
        "these are identifiers, export them again as text",
        Count(rounded.count, "long number"), rounded.first));
  }
  if (errors.count > 0) {
    reading.notes.push_back(
        fmt::format("{} like {} read as NULL", Count(errors.count, "error cell"), errors.first));
  }
  if (zeros.count > 0) {
    reading.notes.push_back(fmt::format(
        "{} like {} may never have been computed; to be sure, open the workbook in a spreadsheet "
        "program, recalculate it, and save it",
        Count(zeros.count, "formula result"), zeros.first));
  }
  stored.file = output.Finish();
  return stored;
}

// Cells that are merged down several rows give their value to each of those rows.
class MergedRows {
 public:
  explicit MergedRows(const std::vector<CellRange>& merged) {
    for (const auto& [first, last] : merged) {
      if (last.row > first.row) last_rows_[{first.row, first.column}] = last.row;
    }
  }

  // Returns what the cell shows, given what it holds. Call this in the order of the cells.
  std::string_view Shown(CellPlace place, std::string_view text) {
    if (last_rows_.empty()) return text;
    auto& [last_row, value] = open_[place.column];
    if (const auto top = last_rows_.find({place.row, place.column}); top != last_rows_.end()) {
      last_row = top->second;
      value = text;
    } else if (place.row <= last_row && text.empty() && !value.empty()) {
      ++repeats;
      return value;
    }
    return text;
  }

  std::int64_t repeats = 0;

 private:
  std::map<std::pair<int, int>, int> last_rows_;          // By the top left cell.
  std::map<int, std::pair<int, std::string_view>> open_;  // By column.
};

// Returns a line for each of the sheet's rows, so that a line's number is the row's.
std::unique_ptr<MappedFile> WriteLines(Reading& reading, const StoredCells& stored, size_t packed) {
  SheetFile output(reading, "sheet", packed);
  MergedRows merged(stored.merged);
  std::vector<std::string_view> cells(stored.last_column + 1);
  std::string_view rest = stored.file->bytes();
  for (int row = 1; !rest.empty(); ++row) {
    stored.file->Reached(rest.data());
    bool has_cells = false;
    while (!rest.empty()) {
      StoredCells::Header header;
      std::memcpy(&header, rest.data(), sizeof header);
      if (header.place.row != row) break;
      cells[header.place.column] = rest.substr(sizeof header, header.size);
      rest.remove_prefix(sizeof header + header.size);
      has_cells = true;
    }
    if (stored.totals.contains(row)) output.Write({&kSheetTotal, 1});
    for (int column = stored.first_column; has_cells && column <= stored.last_column; ++column) {
      if (column > stored.first_column) output.Write(",");
      output.Write(merged.Shown({row, column}, std::exchange(cells[column], {})));
    }
    output.Write("\n");
  }
  if (merged.repeats > 0) {
    reading.notes.push_back(fmt::format("the values of merged cells are repeated in {} below them",
                                        Count(merged.repeats, "cell")));
  }
  return output.Finish();
}

}  // namespace

CleanRows PrepareWorkbook(Reading& reading, const MappedFile& file) {
  reading.Begin("unpacking", 0);
  const ZipArchive archive(reading, file);
  const Book book = ReadBook(reading, archive);
  const Sheet sheet = ChooseSheet(reading, archive, book);
  const size_t packed = file.bytes().size();
  const std::unique_ptr<MappedFile> lines =
      WriteLines(reading, StoreCells(reading, archive, book, sheet, packed), packed);
  Choices& choices = reading.choices;
  choices.delimiter = ',';
  if (choices.range && choices.range->first.row > 0 && !choices.skip_lines)
    choices.skip_lines = choices.range->first.row - 1;
  reading.is_sheet = true;
  return PrepareCsv(reading, {lines.get(), lines->bytes()}, ',');
}

}  // namespace lakana::ingest
