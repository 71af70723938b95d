// The parsed form of the options that say how a file is read.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ingest/data_file.h"
#include "ingest/values/numbers.h"
#include "ingest/values/times.h"
#include "ingest/workbook/cell_range.h"

namespace lakana::ingest {

enum class Format : std::uint8_t { kCsv, kTsv, kJson, kParquet, kWorkbook };

// An unset choice is detected from the file.
struct Choices {
  std::optional<Format> format;
  std::optional<std::string> encoding;
  std::optional<char> delimiter;
  std::optional<char> quote = '"';  // Unset when quotes are ordinary characters.
  std::optional<char> escape;
  std::optional<std::int64_t> skip_lines;
  std::optional<std::int64_t> header_rows;
  std::optional<std::int64_t> footer_rows;
  std::optional<DecimalMark> decimal_mark;
  std::optional<DateOrder> date_order;
  std::vector<std::string> null_text;
  bool trim = true;
  std::optional<std::string> sheet;
  std::optional<CellRange> range;
};

// Throws kInvalid.
Choices ParseChoices(const ReadOptions& options);

// Returns the format for a file extension, given in lower case and without its dot.
std::optional<Format> FormatNamed(std::string_view name);

}  // namespace lakana::ingest
