// Splits delimited text into records and cells.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/reading.h"
#include "ingest/values/byte_search.h"
#include "ingest/values/cell.h"

namespace lakana::ingest {

// A sheet is read as CSV with one line for each row. Its text is quoted, and its numbers aren't.
// These bytes, which UTF-8 never has, stand for the line breaks in its cells.
inline constexpr char kSheetLineFeed = '\xff';
inline constexpr char kSheetReturn = '\xfe';
// This one is a whole cell, which has an error such as `#DIV/0!`.
inline constexpr char kSheetError = '\xfd';
// This one starts the line of a row that the workbook itself shows to be a total.
inline constexpr char kSheetTotal = '\xfc';

struct Record {
  std::vector<Cell> cells;
  std::string_view source;  // The record's text, without its line end.
  std::int64_t line = 0;    // The line on which the record begins.
  bool has_errors = false;  // Some of its empty cells are a sheet's errors, so it isn't blank.
  bool is_marked_total = false;

  bool IsBlank() const { return cells.front().IsBlank() && HasOnlyBlankCells(); }
  bool HasOnlyBlankCells() const;
};

class RecordReader {
 public:
  // `line` is the number of the first line of `text`.
  RecordReader(const Reading& reading, std::string_view text, std::int64_t line, char delimiter);

  // The next record, good until the next call, or null at the end. Throws for a misplaced quote.
  Record* Next();

  const char* position() const { return at_; }
  std::string_view rest() const { return {at_, end_}; }
  std::int64_t line() const { return line_; }

 private:
  void ReadCell();
  void ReadQuotedCell();
  [[noreturn]] void FailAtQuote(const char* quote, std::string_view why) const;
  void RestoreSheetCells();
  const char* SkipPadding(const char* at) const;
  bool EndsCell(char c) const { return c == delimiter_ || c == '\n' || c == '\r'; }

  const Reading& reading_;
  const char* at_;
  const char* end_;
  std::int64_t line_;
  char delimiter_;
  ByteVector delimiters_ = Repeated(delimiter_);
  Record record_;
  std::deque<std::string> unescaped_;  // The text of the record's cells that had escapes.
};

}  // namespace lakana::ingest
