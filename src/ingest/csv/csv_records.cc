#include "ingest/csv/csv_records.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "ingest/encoding.h"

namespace lakana::ingest {

bool Record::IsBlank() const {
  if (!std::ranges::all_of(cells, &Cell::IsBlank)) return false;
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
      delimiter_(delimiter) {
  for (const char c : {delimiter, '\r', '\n'}) ends_cell_[static_cast<unsigned char>(c)] = true;
}

Record* RecordReader::Next() {
  constexpr std::int64_t kMostCells = 1'000'000;
  if (at_ == end_) return nullptr;
  record_.cells.clear();
  unescaped_.clear();
  record_.line = line_;
  const char* const start = at_;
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
  return &record_;
}

const char* RecordReader::SkipPadding(const char* at) const {
  while (at != end_ && (*at == ' ' || *at == '\t') && *at != delimiter_) ++at;
  return at;
}

void RecordReader::ReadCell() {
  const char* at = SkipPadding(at_);
  if (at != end_ && *at == reading_.choices.quote) {
    at_ = at + 1;
    ReadQuotedCell();
    return;
  }
  while (at != end_ && !EndsCell(*at)) ++at;
  record_.cells.emplace_back().text = {at_, at};
  at_ = at;
}

void RecordReader::ReadQuotedCell() {
  const char* const start = at_;
  const char quote = start[-1];
  const char escape = reading_.choices.escape.value_or(quote);
  const auto fail = [&](std::string_view why) {
    std::string_view cell(start - 1, end_);
    reading_.Fail(
        line_, fmt::format("the quote that opens {} {}", Show(TakeLine(cell)), why),
        fmt::format("write a quote inside a quoted cell twice; if a backslash comes "
                    "before it instead, {}; if quotes are ordinary characters here, {}",
                    reading_.HowToChoose("escape", "\\"), reading_.HowToChoose("quote", "none")));
  };
  std::string* copy = nullptr;
  const char* copied = start;
  for (;; ++at_) {
    while (at_ != end_ && *at_ != quote && *at_ != escape) ++at_;
    if (at_ == end_) fail("is never closed");
    if (at_ + 1 != end_ && (at_[1] == quote || at_[1] == *at_)) {
      if (copy == nullptr) copy = &unescaped_.emplace_back();
      copy->append(copied, at_);
      copied = ++at_;
    } else if (*at_ == quote) {
      break;
    }
  }
  const std::string_view written(start, at_);
  if (copy != nullptr) copy->append(copied, at_);
  record_.cells.push_back(
      {copy != nullptr ? std::string_view(*copy) : written, Cell::Kind::kQuoted});
  at_ = SkipPadding(at_ + 1);
  if (at_ != end_ && !EndsCell(*at_)) fail("is closed before the cell ends");
  line_ += CountLineEnds(written);
}

}  // namespace lakana::ingest
