// The rows of a delimited file that are data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "ingest/csv/csv_layout.h"
#include "ingest/csv/csv_records.h"
#include "ingest/mapped_file.h"

namespace lakana::ingest {

// What RowRules::Admit has seen in some of the records.
struct RowCounts {
  void Merge(const RowCounts& next);

  std::int64_t rows = 0;
  std::int64_t totals = 0;              // Rows that look like a total.
  std::int64_t first_marked_total = 0;  // The line of the first that its workbook marks as one.
  std::int64_t footnotes = 0;           // Rows at the end such as `Source: the till`.
  // The last row above the footnotes.
  struct {
    std::string_view source;
    std::int64_t line = 0;
    bool is_total = false;
  } last;
  std::int64_t blanks = 0;
  std::int64_t blanks_at_end = 0;
};

// Thread-safe, and indifferent to the order in which it sees the records.
class RowRules {
 public:
  RowRules(const Reading& reading, MappedFile& file, const CsvLayout& layout);

  // The text after the header, without the rows that the user calls its footer.
  std::string_view body() const { return body_; }
  // The number of the header's cells, less the blank ones at its end.
  std::size_t named_width() const { return named_width_; }

  // Returns whether the record is a row, which then has as many cells as the header. Throws for a
  // row that is ragged, or that repeats the header.
  bool Admit(Record& record, RowCounts& counts) const;
  // Adds notes on what was left out. Throws if the last row seems to be a total.
  void Finish(Reading& reading, const RowCounts& counts) const;

 private:
  void CheckWidth(const Record& row) const;
  void CheckTotals(Reading& reading, const RowCounts& counts) const;

  const Reading& reading_;
  const CsvLayout& layout_;
  std::string_view body_;
  const char* data_end_;  // Only blank records start here or later.
  std::size_t named_width_;
  std::size_t first_width_ = 0;  // The number of the first row's cells.
  std::int64_t first_line_ = 0;
};

}  // namespace lakana::ingest
