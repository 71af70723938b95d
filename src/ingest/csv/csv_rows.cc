#include "ingest/csv/csv_rows.h"

#include <algorithm>
#include <array>
#include <deque>
#include <span>

#include <fmt/format.h>

#include "base/text.h"

namespace lakana::ingest {
namespace {

constexpr auto kTotalWords = std::to_array<std::string_view>(
    {"total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "totaal", "totale"});

// Whether the row has a label such as `Total`, and otherwise only figures.
bool LooksLikeTotal(const Record& row) {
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

bool RepeatsHeader(const Record& row, const CsvLayout& layout) {
  return layout.header.size() > 1 &&
         std::ranges::equal(row.cells, layout.header, [](Cell cell, std::string_view name) {
           Take(cell.text, "\ufeff");
           return Unpadded(cell.text) == name;
         });
}

// The body without the rows that the user calls its footer.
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

std::vector<std::string> NotesOnBlankRows(size_t width, std::int64_t blanks, std::int64_t at_end) {
  std::vector<std::string> notes;
  if (blanks > 0) {
    notes.push_back(width == 1
                        ? Count(blanks, "empty line") + " read as NULL, as the file has one column"
                        : "skipped " + Count(blanks, "empty row"));
  }
  if (width == 1 && at_end > 0)
    notes.push_back("skipped " + Count(at_end, "empty line") + " at the end");
  return notes;
}

}  // namespace

size_t NamedWidth(const CsvLayout& layout) {
  size_t width = layout.header.size();
  while (width > 1 && layout.header[width - 1].empty()) --width;
  return width;
}

std::vector<std::string> ForEachRow(const Reading& reading, MappedFile& file,
                                    const CsvLayout& layout,
                                    const std::function<void(const Record&)>& visit) {
  const size_t width = layout.header.size();
  const size_t named_width = NamedWidth(layout);
  const std::string_view body = WithoutFooter(reading, file, layout);
  RecordReader reader(reading, body, layout.body_line, layout.delimiter);
  std::int64_t rows = 0;
  std::int64_t gap = 0;  // Blank rows since the last row of data.
  std::int64_t blanks = 0;
  std::int64_t last_total = 0;
  std::int64_t totals = 0;
  size_t first_width = 0;
  while (Record* row = reader.Next()) {
    file.Reached(reader.position());
    if (row->IsBlank()) {
      ++(row->cells.size() > 1 && width > 1 ? blanks : gap);
      continue;
    }
    blanks += gap;
    // In a file of one column, programs write NULL as a blank line.
    for (; gap > 0 && width == 1; --gap) visit(Record{.cells = {Cell{}}, .line = row->line - gap});
    gap = 0;

    const size_t size = row->cells.size();
    if (rows == 0) first_width = size;
    // Empty cells past the header's are harmless only if every row has them: in one row alone,
    // they are the sign of an unquoted delimiter that pushed the others along.
    const bool fits =
        size > width ? size == first_width &&
                           std::ranges::all_of(std::span(row->cells).subspan(width), &Cell::IsBlank)
                     : size >= named_width && first_width <= width;
    if (!fits) {
      if (size == width) {
        reading.Fail(row->line, "the rows above end in an extra empty cell, but this one doesn't",
                     "make every row as long as the header");
      }
      FailAsRagged(reading, layout, *row, rows == 0, Trim(reader.rest()).empty());
    }
    row->cells.resize(width);
    if (!reading.choices.header_rows && RepeatsHeader(*row, layout)) {
      reading.Fail(row->line, "this row repeats the header, as when files are joined end to end",
                   "remove it; or, if it is data, " + reading.HowToChoose("header_rows", "1"));
    }
    last_total = LooksLikeTotal(*row) ? row->line : 0;
    totals += last_total != 0 ? 1 : 0;
    ++rows;
    visit(*row);
  }
  if (last_total != 0 && totals < rows && !reading.choices.footer_rows) {
    reading.Fail(
        last_total, "the last row looks like a total of the rows above it",
        fmt::format("to leave it out, {}; to load it, {}", reading.HowToChoose("footer_rows", "1"),
                    reading.HowToChoose("footer_rows", "0")));
  }
  std::vector<std::string> notes = NotesOnBlankRows(width, blanks, gap);
  if (HoldsRowOfData(reading, layout, layout.body.substr(body.size())))
    notes.emplace_back("a row that was left out as its footer looks like data");
  return notes;
}

}  // namespace lakana::ingest
