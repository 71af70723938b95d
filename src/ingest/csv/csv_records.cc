#include "ingest/csv/csv_records.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/text.h"
#include "ingest/encoding.h"

namespace lakana::ingest {

bool Record::HasOnlyBlankCells() const {
  if (has_errors || !std::ranges::all_of(cells, &Cell::IsBlank)) return false;
  // `""` is a value, unless the row's several cells are all quoted alike.
  const auto quoted = std::ranges::count(cells, Cell::Kind::kQuoted, &Cell::kind);
  return quoted == 0 || (quoted > 1 && quoted == std::ssize(cells));
}

RecordReader::RecordReader(const Reading& reading, std::string_view text, std::int64_t line,
                           char delimiter)
    : reading_(reading),
      at_(text.data()),
      end_(text.data() + text.size()),
      line_(line),
      delimiter_(delimiter) {}

Record* RecordReader::Next() {
  constexpr std::int64_t kMostCells = 1'000'000;
  if (at_ == end_) return nullptr;
  record_.cells.clear();
  if (!unescaped_.empty()) unescaped_.clear();
  record_.line = line_;
  const char* const start = at_;
  record_.is_marked_total = reading_.is_sheet && *at_ == kSheetTotal;
  if (record_.is_marked_total) ++at_;
  ReadCell();
  while (at_ != end_ && *at_ == delimiter_) {
    // The header has a stricter limit of its own. A wrong guess at the delimiter may give more
    // cells than that limit.
    if (std::ssize(record_.cells) == kMostCells) {
      reading_.Fail(record_.line,
                    fmt::format("the row has more than {} cells", WithThousands(kMostCells)),
                    "check that the file has a line break after each row");
    }
    ++at_;
    ReadCell();
  }
  record_.source = {start, at_};
  if (at_ != end_ && *at_ == '\r') ++at_;
  if (at_ != end_ && *at_ == '\n') ++at_;
  ++line_;
  if (reading_.is_sheet) RestoreSheetCells();
  return &record_;
}

void RecordReader::RestoreSheetCells() {
  constexpr std::array kBreaks = {kSheetLineFeed, kSheetReturn};
  record_.has_errors = false;
  for (Cell& cell : record_.cells) {
    if (cell.text.starts_with(kSheetError)) {
      cell.text.remove_prefix(1);
      record_.has_errors = true;
    }
    if (cell.text.empty()) continue;
    cell.kind = cell.kind == Cell::Kind::kQuoted ? Cell::Kind::kString : Cell::Kind::kLiteral;
    if (std::ranges::find_first_of(cell.text, kBreaks) == cell.text.end()) continue;
    std::string& text = unescaped_.emplace_back(cell.text);
    std::ranges::replace(text, kSheetLineFeed, '\n');
    std::ranges::replace(text, kSheetReturn, '\r');
    cell.text = text;
  }
}

inline const char* RecordReader::SkipPadding(const char* at) const {
  while (at != end_ && (*at == ' ' || *at == '\t') && *at != delimiter_) ++at;
  return at;
}

inline void RecordReader::ReadCell() {
  const char* at = SkipPadding(at_);
  if (at != end_ && *at == reading_.choices.quote) {
    at_ = at + 1;
    ReadQuotedCell();
    return;
  }
  at = FindByte(at, end_,
                [&](ByteVector c) { return (c == delimiters_) | (c == '\n') | (c == '\r'); });
  record_.cells.emplace_back().text = {at_, at};
  at_ = at;
}

void RecordReader::ReadQuotedCell() {
  const char* const start = at_;
  const char quote = start[-1];
  const char escape = reading_.choices.escape.value_or(quote);
  const auto needs_a_look = [quotes = Repeated(quote), escapes = Repeated(escape)](ByteVector c) {
    return (c == quotes) | (c == escapes) | (c == '\n') | (c == '\r');
  };
  std::string* copy = nullptr;
  const char* copied = start;
  bool spans_lines = false;
  for (;; ++at_) {
    at_ = FindByte(at_, end_, needs_a_look);
    if (at_ == end_) FailAtQuote(start - 1, "is never closed");
    if (*at_ == '\n' || *at_ == '\r') {
      spans_lines = true;
    } else if (at_ + 1 != end_ && (at_[1] == quote || at_[1] == *at_)) {
      if (copy == nullptr) copy = &unescaped_.emplace_back();
      copy->append(copied, at_);
      copied = ++at_;
    } else if (*at_ == quote) {
      break;
    }
  }
  const std::string_view written(start, at_);
  if (copy != nullptr) copy->append(copied, at_);
  Cell& cell = record_.cells.emplace_back();
  cell.text = copy != nullptr ? std::string_view(*copy) : written;
  cell.kind = Cell::Kind::kQuoted;
  at_ = SkipPadding(at_ + 1);
  if (at_ != end_ && !EndsCell(*at_)) FailAtQuote(start - 1, "is closed before the cell ends");
  if (spans_lines) line_ += CountLineEnds(written);
}

void RecordReader::FailAtQuote(const char* quote, std::string_view why) const {
  std::string_view cell(quote, end_);
  reading_.Fail(
      line_, fmt::format("the quote that opens {} {}", Show(TakeLine(cell)), why),
      fmt::format("write a quote inside a quoted cell twice; if a backslash comes "
                  "before it instead, {}; if quotes are ordinary characters here, {}",
                  reading_.HowToChoose("escape", "\\"), reading_.HowToChoose("quote", "none")));
}

}  // namespace lakana::ingest
