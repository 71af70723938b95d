#include "ingest/csv/csv_rows.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"
#include "ingest/values/numbers.h"

namespace lakana::ingest {
namespace {

constexpr auto kTotalWords = std::to_array<std::string_view>(
    {"total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "totaal", "totale"});

// Whether its workbook says so, or the row has a label such as `Total`, and otherwise only figures.
bool LooksLikeTotal(const Record& row) {
  if (row.is_marked_total) return true;
  const std::string_view start = row.cells.front().text;
  if (!start.empty() && IsDigit(start.front())) return false;
  const auto label = std::ranges::find_if_not(row.cells, &Cell::IsBlank);
  if (label == row.cells.end()) return false;
  std::string_view word = Unpadded(label->text);
  if (word.ends_with(':')) word.remove_suffix(1);
  const std::span<const Cell> rest(label + 1, row.cells.end());
  return std::ranges::any_of(kTotalWords, [&](auto total) { return IsWord(word, total); }) &&
         !std::ranges::all_of(rest, &Cell::IsBlank) &&
         std::ranges::all_of(rest, [](const Cell& cell) {
           return cell.IsBlank() || LooksLikeData(Unpadded(cell.text));
         });
}

// Whether the row is one text in a wider table, or a label such as `Printed:` and its value.
bool LooksLikeFootnote(const Record& row) {
  if (row.cells.size() < 2) return false;
  const bool has_label = row.cells[0].text.ends_with(':');
  if (!has_label && !row.cells[0].IsBlank() && !row.cells[1].IsBlank()) return false;
  const auto text = std::ranges::find_if_not(row.cells, &Cell::IsBlank);
  if (text == row.cells.end()) return false;
  const std::span<const Cell> rest = std::span(row.cells).subspan(text - row.cells.begin() + 1);
  return std::ranges::all_of(rest.subspan(has_label ? 1 : 0), &Cell::IsBlank) &&
         !LooksLikeData(Unpadded(text->text));
}

std::optional<double> FigureIn(const Cell& cell, DecimalMark mark) {
  const std::optional<Number> number = ParseNumber(Unpadded(cell.text), mark);
  return number ? number->ToDouble() : std::nullopt;
}

// Whether `last` alone lacks a first cell, and has only the sums of the rows above it.
bool IsUnlabelledTotal(const Reading& reading, const CsvLayout& layout, std::string_view last,
                       DecimalMark mark) {
  struct Sum {
    size_t column = 0;
    double stated = 0;
    double found = 0;
  };
  RecordReader last_reader(reading, last, layout.body_line, layout.delimiter);
  const Record* const total = last_reader.Next();
  if (total == nullptr || !total->cells.front().IsBlank()) return false;
  std::vector<Sum> sums;
  for (size_t i = 1; i < total->cells.size(); ++i) {
    if (total->cells[i].IsBlank()) continue;
    const std::optional<double> figure = FigureIn(total->cells[i], mark);
    if (!figure) return false;
    sums.push_back({i, *figure});
  }
  if (std::ranges::all_of(sums, [](const Sum& sum) { return sum.stated == 0; })) return false;
  RecordReader reader(reading, {layout.body.data(), last.data()}, layout.body_line,
                      layout.delimiter);
  std::int64_t rows = 0;
  while (const Record* row = reader.Next()) {
    if (row->IsBlank()) continue;
    if (row->cells.front().IsBlank()) return false;
    ++rows;
    for (Sum& sum : sums) {
      if (sum.column < row->cells.size())
        sum.found += FigureIn(row->cells[sum.column], mark).value_or(0);
    }
  }
  constexpr double kTolerance = 1e-9;
  return rows > 1 && std::ranges::all_of(sums, [](const Sum& sum) {
           return std::abs(sum.found - sum.stated) <= kTolerance * (1 + std::abs(sum.stated));
         });
}

bool RepeatsHeader(const Record& row, const CsvLayout& layout) {
  if (row.cells[0].text.find(layout.header[0]) == kNoPosition) return false;
  return layout.header.size() > 1 &&
         std::ranges::equal(row.cells, layout.header, [](Cell cell, std::string_view name) {
           Take(cell.text, "\ufeff");
           return Unpadded(cell.text) == name;
         });
}

std::string_view WithoutFooter(const Reading& reading, MappedFile& file, const CsvLayout& layout) {
  const auto rows = static_cast<size_t>(reading.choices.footer_rows.value_or(0));
  if (rows == 0) return layout.body;
  std::deque<const char*> starts;
  RecordReader reader(reading, layout.body, layout.body_line, layout.delimiter);
  while (const Record* record = reader.Next()) {
    const char* const start = record->source.data();
    file.Reached(start);
    if (!record->IsBlank()) starts.push_back(start);
    if (starts.size() > rows) starts.pop_front();
  }
  return starts.empty() ? layout.body : layout.body.substr(0, starts.front() - layout.body.data());
}

// One of a source's files may lack the footer that the others have.
bool HoldsRowOfData(const Reading& reading, const CsvLayout& layout, std::string_view footer) {
  RecordReader reader(reading, footer, layout.body_line, layout.delimiter);
  while (const Record* row = reader.Next()) {
    if (row->cells.size() == layout.header.size() && !LooksLikeTotal(*row) &&
        std::ranges::count(row->cells, false, &Cell::IsBlank) > 1)
      return true;
  }
  return false;
}

[[noreturn]] void FailAsRagged(const Reading& reading, const CsvLayout& layout, const Record& row,
                               bool first, bool last) {
  const bool wide = row.cells.size() > layout.header.size();
  std::string hint =
      wide ? fmt::format("put quotes around a value that holds {}", Show({&layout.delimiter, 1}))
           : "add the missing cells, even if they are empty";
  if (wide && layout.header.size() == 1) {
    hint += "; if the file has one column, " +
            reading.HowToChoose("delimiter", layout.delimiter == '\t' ? "," : "tab");
  }
  if (first) {
    hint += "; if the header is further down, " +
            reading.HowToChoose("skip_lines", std::to_string(row.line - 1));
  } else if (last && !wide) {
    hint += "; if this row isn't data, " +
            reading.HowToChoose("footer_rows",
                                std::to_string(reading.choices.footer_rows.value_or(0) + 1));
  }
  reading.Fail(
      row.line,
      fmt::format("{} has {}, but line {} has {}", Show(row.source),
                  Count(std::ssize(row.cells), "cell"), layout.header_line, layout.header.size()),
      std::move(hint));
}

// Returns the end of the last character that a blank row can't have.
const char* EndOfData(std::string_view body, char delimiter) {
  while (true) {
    const size_t before = body.size();
    body = body.substr(0, body.find_last_not_of(std::string{' ', '\t', '\r', '\n', delimiter}) + 1);
    if (body.ends_with("\u00a0")) body.remove_suffix(2);
    if (body.size() == before) return body.data() + body.size();
  }
}

}  // namespace

void RowCounts::Merge(const RowCounts& next) {
  if (next.rows > next.footnotes) {
    last = next.last;
    footnotes = 0;
  }
  footnotes += next.footnotes;
  if (first_marked_total == 0) first_marked_total = next.first_marked_total;
  rows += next.rows;
  totals += next.totals;
  blanks += next.blanks;
  blanks_at_end += next.blanks_at_end;
}

RowRules::RowRules(const Reading& reading, MappedFile& file, const CsvLayout& layout)
    : reading_(reading),
      layout_(layout),
      body_(WithoutFooter(reading, file, layout)),
      data_end_(EndOfData(body_, layout.delimiter)),
      named_width_(layout.header.size()) {
  while (named_width_ > 1 && layout.header[named_width_ - 1].empty()) --named_width_;
  RecordReader reader(reading, body_, layout.body_line, layout.delimiter);
  while (const Record* record = reader.Next()) {
    file.Reached(reader.position());
    if (record->IsBlank()) continue;
    first_width_ = record->cells.size();
    first_line_ = record->line;
    break;
  }
}

bool RowRules::Admit(Record& record, RowCounts& counts) const {
  const size_t width = layout_.header.size();
  if (record.IsBlank()) {
    const bool has_cells = record.cells.size() > 1 && width > 1;
    const bool is_at_end = !has_cells && record.source.data() >= data_end_;
    ++(is_at_end ? counts.blanks_at_end : counts.blanks);
    // In a file of one column, programs write NULL as a blank line.
    record.cells.assign(1, Cell());
    return width == 1 && !is_at_end;
  }
  if (record.cells.size() != width || first_width_ > width) {
    CheckWidth(record);
    record.cells.resize(width);
  }
  if (!reading_.choices.header_rows && RepeatsHeader(record, layout_)) {
    reading_.Fail(record.line, "this row repeats the header, as when files are joined end to end",
                  "remove it; or, if it is data, " + reading_.HowToChoose("header_rows", "1"));
  }
  const bool is_total = LooksLikeTotal(record);
  if (!is_total && LooksLikeFootnote(record)) {
    ++counts.footnotes;
  } else {
    counts.footnotes = 0;
    counts.last = {record.source, record.line, is_total};
  }
  if (record.is_marked_total && counts.first_marked_total == 0)
    counts.first_marked_total = record.line;
  counts.totals += is_total ? 1 : 0;
  ++counts.rows;
  return true;
}

void RowRules::CheckWidth(const Record& row) const {
  const size_t width = layout_.header.size();
  const size_t size = row.cells.size();
  // Empty cells past the header's are harmless only if every row has them: in one row alone,
  // they are the sign of an unquoted delimiter that pushed the others along.
  const bool fits =
      size > width ? size == first_width_ &&
                         std::ranges::all_of(std::span(row.cells).subspan(width), &Cell::IsBlank)
                   : size >= named_width_ && first_width_ <= width;
  if (fits) return;
  if (size == width) {
    reading_.Fail(row.line, "the rows above end in an extra empty cell, but this one doesn't",
                  "make every row as long as the header");
  }
  const std::string_view rest = body_.substr(row.source.data() + row.source.size() - body_.data());
  FailAsRagged(reading_, layout_, row, row.line == first_line_, Trim(rest).empty());
}

void RowRules::CheckTotals(Reading& reading, const RowCounts& counts) const {
  const auto& last = counts.last;
  if (counts.first_marked_total != 0 && counts.first_marked_total < last.line) {
    reading.notes.push_back(fmt::format(
        "line {} is a total of rows above it, and is loaded as a row; to end the table there, {}",
        counts.first_marked_total,
        reading.HowToChoose(
            "range", fmt::format("{}:{}", layout_.header_line, counts.first_marked_total - 1))));
  }
  const std::optional<std::int64_t> chosen = reading.choices.footer_rows;
  if (chosen == 0) return;
  const std::string leave_out = fmt::format(
      "to leave {} out, {}",
      counts.footnotes == 0 ? "it" : "it and the " + Count(counts.footnotes, "row") + " below it",
      reading.HowToChoose("footer_rows",
                          std::to_string(chosen.value_or(0) + counts.footnotes + 1)));
  const bool is_total = last.is_total && counts.totals < counts.rows - counts.footnotes;
  if (is_total && !chosen) {
    reading.Fail(
        last.line,
        fmt::format("{} looks like a total of the rows above it",
                    counts.footnotes == 0 ? "the last row" : "this row"),
        fmt::format("{}; to load it, {}", leave_out, reading.HowToChoose("footer_rows", "0")));
  }
  // Sums may agree by chance, so they get only a note.
  if (is_total || IsUnlabelledTotal(reading, layout_, last.source, DecimalMark::kPoint) ||
      IsUnlabelledTotal(reading, layout_, last.source, DecimalMark::kComma)) {
    reading.notes.push_back(
        fmt::format("line {} is loaded as a row, but looks like a total of the rows above it; {}",
                    last.line, leave_out));
  }
}

void RowRules::Finish(Reading& reading, const RowCounts& counts) const {
  CheckTotals(reading, counts);
  const bool has_one_column = layout_.header.size() == 1;
  if (counts.blanks > 0) {
    reading.notes.push_back(has_one_column ? Count(counts.blanks, "empty line") +
                                                 " read as NULL, as the file has one column"
                                           : "skipped " + Count(counts.blanks, "empty row"));
  }
  if (has_one_column && counts.blanks_at_end > 0)
    reading.notes.push_back("skipped " + Count(counts.blanks_at_end, "empty line") + " at the end");
  if (HoldsRowOfData(reading, layout_, layout_.body.substr(body_.size())))
    reading.notes.emplace_back("a row that was left out as its footer looks like data");
}

}  // namespace lakana::ingest
