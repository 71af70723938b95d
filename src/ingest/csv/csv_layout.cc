#include "ingest/csv/csv_layout.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <span>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "ingest/csv/csv_records.h"
#include "ingest/encoding.h"
#include "ingest/values/scan.h"

namespace lakana::ingest {
namespace {

constexpr size_t kSampleRows = 100;
constexpr size_t kSampleBytes = size_t{4} << 20;

// A row near the top of the file, not blank.
struct Row {
  std::vector<std::string> cells;  // The cells, without their padding.
  std::string_view source;
  std::int64_t line = 0;
  bool after_gap = false;
  size_t filled = 0;  // Cells that aren't empty.
  size_t data = 0;    // Cells that look like data.

  // The number of cells up to the last that isn't empty.
  size_t Extent() const {
    size_t extent = cells.size();
    while (extent > 0 && cells[extent - 1].empty()) --extent;
    return extent;
  }
  // Whether it is such as `Customer:,Acme`. In the header `Name:,Age:`, no label has a value.
  bool IsLabelAndValue() const {
    const auto label = std::ranges::find_if_not(cells, &std::string::empty);
    return filled > 1 && label->ends_with(':') && !cells[Extent() - 1].ends_with(':');
  }
  bool IsComment() const { return source.starts_with('#') || source.starts_with("//"); }
  // `#,name` and `# of seats` are headers, if they are as wide as the table.
  bool IsCommentAmong(size_t width) const {
    return IsComment() &&
           (cells.size() != width || (width == 1 && source.find(": ") != std::string_view::npos));
  }
};

// The top of the file, split at one delimiter.
struct Sample {
  char delimiter = ',';
  std::vector<Row> rows;
  bool broken = false;  // A misplaced quote ended it.
  size_t header = 0;    // The header's index in `rows`.

  std::span<const Row> Below(size_t index) const { return std::span(rows).subspan(index + 1); }
};

std::vector<std::string> TextsOf(const Record& record) {
  std::vector<std::string> texts;
  texts.reserve(record.cells.size());
  for (const Cell& cell : record.cells) texts.emplace_back(Unpadded(cell.text));
  return texts;
}

Sample TakeSample(const Reading& reading, std::string_view text, std::int64_t line,
                  char delimiter) {
  Sample sample{delimiter};
  RecordReader reader(reading, text.substr(0, kSampleBytes), line, delimiter);
  try {
    for (bool gap = false; sample.rows.size() < kSampleRows;) {
      const Record* record = reader.Next();
      if (record == nullptr) break;
      const bool after_gap = std::exchange(gap, record->IsBlank());
      if (gap) continue;
      Row row{TextsOf(*record), record->source, record->line, after_gap};
      row.filled = row.cells.size() - std::ranges::count(row.cells, "");
      row.data = std::ranges::count_if(row.cells, LooksLikeData);
      sample.rows.push_back(std::move(row));
    }
  } catch (const Error&) {
    sample.broken = true;  // If this delimiter is chosen, reading the rows reports the error.
  }
  return sample;
}

// The number of cells that most rows have; the greater in a tie.
size_t UsualWidth(std::span<const Row> rows) {
  std::map<size_t, size_t> counts;
  for (const Row& row : rows) counts[row.cells.size()] += row.IsComment() ? 0 : 1;
  std::pair<size_t, size_t> best;
  for (const auto& [width, count] : counts) best = std::max(best, {count, width});
  return best.second;
}

bool HasDataIn(std::span<const Row> rows, size_t column) {
  return std::ranges::any_of(rows, [&](const Row& row) {
    return column < row.cells.size() && LooksLikeData(row.cells[column]);
  });
}

bool HasData(std::span<const Row> rows) {
  return std::ranges::any_of(rows, [](const Row& row) { return row.data > 0; });
}

// Whether the rows above `index` are a block of labels and values, and that row has the names.
// Empty cells don't count, since a sheet pads such a block to the width of its table.
bool FollowsDetails(const Sample& sample, size_t index) {
  const Row& names = sample.rows[index];
  const std::span<const Row> block = std::span(sample.rows).first(index);
  const std::span<const Row> below = sample.Below(index);
  if (names.data > 0 || names.IsLabelAndValue() || below.empty() ||
      std::ranges::any_of(below, [&](const Row& row) { return row.Extent() > names.Extent(); }))
    return false;
  const auto has_at_most = [&](size_t cells) {
    return std::ranges::all_of(
        block, [&](const Row& row) { return row.filled <= cells || row.IsLabelAndValue(); });
  };
  const bool is_narrower = std::ranges::all_of(block, [&](const Row& row) {
    return row.filled < names.filled && row.Extent() < names.Extent();
  });
  const bool is_set_apart = names.after_gap && HasData(below);
  if (has_at_most(1) && std::ranges::any_of(block, &Row::IsLabelAndValue))
    return is_narrower || is_set_apart;
  return has_at_most(2) && is_narrower && is_set_apart;
}

// Returns the header's index. That is 0 unless the first rows are clearly a title: narrower than
// the table, and followed by a row of names.
size_t FindHeader(const Sample& sample) {
  const std::vector<Row>& rows = sample.rows;
  if (rows.empty()) return 0;
  // A long title may outnumber a short table, so only the second half counts.
  const size_t width = UsualWidth(std::span(rows).subspan(rows.size() / 2));
  const size_t fullest = std::ranges::max_element(rows, {}, &Row::filled)->filled;
  const auto is_title = [&](const Row& row) {
    if (row.IsCommentAmong(width)) return true;
    const bool lacks_index_name = width == 2 && row.cells.front().empty();
    const bool sparse = row.filled * 2 <= std::min(fullest, width) && !lacks_index_name;
    // Rows may end in a delimiter that the header lacks.
    return sparse || row.cells.size() < std::min(fullest, width);
  };
  for (size_t i = 1; i < rows.size(); ++i) {
    if (!is_title(rows[i]) && FollowsDetails(sample, i)) return i;
  }
  const auto found = std::ranges::find_if_not(rows, is_title);
  if (found == rows.begin() || found == rows.end()) return 0;
  const auto index = static_cast<size_t>(found - rows.begin());
  const std::span<const Row> title(rows.begin(), found);
  if (std::ranges::all_of(title, &Row::IsComment) && title[0].IsCommentAmong(width)) return index;
  // Names over rows like them, or only one short of the table, are a header over ragged rows.
  const size_t first_width = rows.front().cells.size();
  const bool has_names = first_width > 1 && first_width < width && rows.front().data == 0;
  const bool heads_rows = first_width + 1 == width || (index > 1 && rows[1].data > 0);
  if (has_names && heads_rows && !found->after_gap) return 0;
  if (found->after_gap && !LooksLikeData(found->cells.front())) return index;
  if (found->data > 0) return 0;
  const bool lone_cell = rows.front().filled == 1 && first_width > 2;
  return HasData(sample.Below(index)) || lone_cell ? index : 0;
}

// Returns a score that is greater for a likelier delimiter. Its first part is false if the
// delimiter splits nothing.
auto Score(const Sample& sample, char usual) {
  size_t width = 0;
  size_t alike = 0;
  size_t data = 0;
  bool all_split = false;
  if (!sample.rows.empty()) {
    width = sample.rows[sample.header].cells.size();
    const std::span<const Row> below = sample.Below(sample.header);
    for (const Row& row : below) {
      alike +=
          row.cells.size() == width || (row.cells.size() > width && row.filled <= width) ? 1 : 0;
      data += row.data;
    }
    // The header may be a title that FindHeader missed. The rows are then refused as ragged.
    all_split = below.size() > 1 && std::ranges::all_of(below, [&](const Row& row) {
                  return row.cells.size() > 1 && row.cells.size() == below[0].cells.size();
                });
  }
  return std::tuple(width > 1 || all_split, width > 1 ? alike : 0, !sample.broken,
                    sample.delimiter == '\t', data, width, sample.delimiter == usual);
}

Sample BestSample(const Reading& reading, std::string_view text, std::int64_t line,
                  std::optional<char> delimiter, char usual) {
  const auto sample_of = [&](char candidate) {
    Sample sample = TakeSample(reading, text, line, candidate);
    if (!reading.choices.skip_lines && reading.choices.header_rows != 0) {
      sample.header = FindHeader(sample);
    }
    return sample;
  };
  Sample best = sample_of(delimiter.value_or(usual));
  for (const char candidate : {',', ';', '\t', '|'}) {
    if (delimiter || candidate == usual) continue;
    Sample other = sample_of(candidate);
    const auto score = Score(other, usual);
    if (std::get<0>(score) && score > Score(best, usual)) best = std::move(other);
  }
  return best;
}

bool IsYear(std::string_view text) {
  const std::int64_t year = ParseInteger(text).value_or(0);
  return year >= 1800 && year <= 2200;
}

bool IsDate(std::string_view text) {
  return !ParseInteger(text) &&
         (ParseMoment(text, DateOrder::kDayFirst) || ParseMoment(text, DateOrder::kMonthFirst));
}

// The column's cells that aren't empty or marked as missing.
std::vector<std::string_view> ValuesIn(std::span<const Row> rows, size_t column) {
  std::vector<std::string_view> values;
  for (const Row& row : rows) {
    if (column < row.cells.size() && !row.cells[column].empty() &&
        !IsMissingMark(row.cells[column]))
      values.push_back(row.cells[column]);
  }
  return values;
}

// `ORD-17` and `ORD-204` both give `ORD-#`. Every email address gives `@`.
std::string PatternOf(std::string_view text) {
  if (text.find('@') != std::string_view::npos) return "@";
  std::string pattern;
  for (const char c : text) {
    if (!IsDigit(c)) {
      pattern += c;
    } else if (!pattern.ends_with('#')) {
      pattern += '#';
    }
  }
  return pattern;
}

// Whether `name` is a code, an amount or an address like all the values beneath it.
bool IsLikeValues(std::string_view name, const std::vector<std::string_view>& values) {
  const std::string pattern = PatternOf(name);
  return pattern != name && !values.empty() &&
         std::ranges::all_of(values, [&](auto value) { return PatternOf(value) == pattern; });
}

// Years and dates head the columns of a cross table. A number such as 2000 may also be an amount,
// so it counts as a year only beside a near one, or in a row that `has_name`.
bool HeadsFigures(const Row& header, size_t column, const std::vector<std::string_view>& values,
                  bool has_name) {
  constexpr std::int64_t kLongestStep = 10;
  const std::string& name = header.cells[column];
  const auto is_period = [](std::string_view text) { return IsYear(text) || IsDate(text); };
  if (column == 0 || !is_period(name) || values.empty()) return false;
  if (has_name ? std::ranges::all_of(values, is_period) : is_period(values.front())) return false;
  return has_name || IsDate(name) || std::ranges::any_of(header.cells, [&](const auto& other) {
           return other != name && IsYear(other) &&
                  std::abs(*ParseInteger(other) - *ParseInteger(name)) <= kLongestStep;
         });
}

// Whether it is how a file says that a value is missing, or isn't finite.
bool IsNoValue(std::string_view text) {
  return text.empty() || IsMissingMark(text) || !NonFinite(text).empty() ||
         text.find_first_not_of("-?.") == std::string_view::npos;
}

// Whether it could be an odd value among numbers, such as `15A`, `12-14` or `<5`. What starts with
// a year, as `2024F` does, is more likely a name.
bool IsAlmostNumber(std::string_view text) {
  constexpr size_t kMostLetters = 2;
  constexpr size_t kYearDigits = 4;
  const size_t end = text.find_first_not_of("0123456789 .,/-+<>~*");
  const std::string_view figures = text.substr(0, end);
  const std::string letters = AsciiLower(text.substr(figures.size()));
  return std::ranges::any_of(figures, IsDigit) && !IsYear(text.substr(0, kYearDigits)) &&
         letters.size() <= kMostLetters &&
         std::ranges::all_of(letters, [](char c) { return c >= 'a' && c <= 'z'; });
}

// Returns the end of a hint, for a row that may be the true header.
std::string HowToStartAt(const Reading& reading, const Row& row) {
  return fmt::format("; if the header is line {}, {}", row.line,
                     reading.HowToChoose("skip_lines", std::to_string(row.line - 1)));
}

// Refuses to turn what seems to be the first row of data into names. A word above numbers doesn't
// prove a header, since it may be one odd value: the house number `15A` above `16` and `17`.
void CheckIsHeader(const Reading& reading, const Sample& sample) {
  const Row& header = sample.rows[sample.header];
  const std::span<const Row> below = sample.Below(sample.header);
  std::vector<size_t> filled;
  std::vector<size_t> gaps;  // Columns of data whose first cell has no value.
  std::vector<size_t> odd;   // Columns of data whose first cell is almost a number.
  bool has_name = false;
  // A table that pandas wrote starts with an empty name for each level of its index.
  const auto first_named = std::ranges::find_if_not(header.cells, &std::string::empty);
  const auto index_levels = static_cast<size_t>(first_named - header.cells.begin());
  for (size_t i = 0; i < header.cells.size(); ++i) {
    const std::string& name = header.cells[i];
    if (!name.empty() && !LooksLikeData(name) && reading.TypeFor(name))
      return;  // The user or the table has a column of this name.
    if (IsNoValue(name)) {
      if (i >= index_levels && HasDataIn(below, i)) gaps.push_back(i);
      continue;
    }
    filled.push_back(i);
    if (LooksLikeData(name) || !HasDataIn(below, i)) continue;
    if (IsAlmostNumber(name)) {
      odd.push_back(i);
    } else {
      has_name = true;
    }
  }
  has_name = has_name || odd.size() > 1;  // Several, as in `ticker,1d,7d`, are names.
  const auto found = std::ranges::find_if(filled, [&](size_t i) {
    const std::string& name = header.cells[i];
    const std::vector<std::string_view> values = ValuesIn(below, i);
    if (!LooksLikeData(name)) return !has_name && IsLikeValues(name, values);
    if (HasDataIn(below, i)) return !HeadsFigures(header, i, values, has_name);
    return !has_name && (below.empty() || i == 0 || !(IsYear(name) || IsDate(name)));
  });
  if (found == filled.end() && (has_name || (odd.empty() && gaps.empty()))) return;
  const std::vector<size_t>& doubtful = odd.empty() ? gaps : odd;
  const std::string& cell = header.cells[found != filled.end() ? *found : doubtful.front()];
  const auto names = std::ranges::find_if(below, [&](const Row& row) {
    return row.data == 0 && row.filled >= header.filled + (row.after_gap ? 0 : 1);
  });
  reading.Fail(
      header.line,
      fmt::format("the first row has {}, which looks like data and not a column's name",
                  cell.empty() ? "an empty cell" : Show(cell)),
      fmt::format("if the file has no header, {}; if these are the names, {}{}",
                  reading.HowToChoose("header_rows", "0"), reading.HowToChoose("header_rows", "1"),
                  names != below.end() ? HowToStartAt(reading, *names) : ""));
}

// A row of words between the names and the figures is loaded, as it may be data.
void NoteUnitsRow(Reading& reading, const Sample& sample) {
  const std::span<const Row> below = sample.Below(sample.header);
  if (below.size() < 2 || below[0].data > 0) return;
  for (size_t i = 0; i < below[0].cells.size(); ++i) {
    const std::string& word = below[0].cells[i];
    if (word.empty() || IsMissingMark(word) || !NonFinite(word).empty() ||
        !HasDataIn(below.subspan(1, 1), i))
      continue;
    reading.notes.push_back(fmt::format(
        "line {} is loaded as a row; if it is a second header row, such as a row of units, {}",
        below[0].line, reading.HowToChoose("header_rows", "2")));
    return;
  }
}

// Takes Excel's `sep=;` line.
std::optional<char> TakeDelimiterLine(std::string_view& text) {
  std::string_view rest = text;
  std::string_view line = TakeLine(rest);
  if (line.size() > 2 && line.starts_with('"') && line.ends_with('"')) {
    line = line.substr(1, line.size() - 2);
  }
  if (!TakeWord(line, "sep=") || line.empty() ||
      line.find_first_not_of(line.front()) != std::string_view::npos) {
    return std::nullopt;
  }
  text = rest;
  return line.front();
}

std::vector<std::string> MakeUpHeader(const Reading& reading, size_t width) {
  const std::vector<ColumnType>& declared = reading.file.options.columns;
  std::vector<std::string> header;
  header.reserve(width);
  for (size_t i = 0; i < width; ++i) {
    header.push_back(declared.size() == width ? declared[i].name : fmt::format("column{}", i + 1));
  }
  return header;
}

// Moves `layout.body`, which begins with the header, past it.
void ReadHeader(const Reading& reading, CsvLayout& layout) {
  RecordReader reader(reading, layout.body, layout.body_line, layout.delimiter);
  const std::int64_t rows = reading.choices.header_rows.value_or(1);
  for (std::int64_t read = 0; read < std::max<std::int64_t>(rows, 1);) {
    const Record* record = reader.Next();
    if (record == nullptr) {
      reading.Fail(0, read == 0 ? "the file has no rows, and no header" : "the header is cut short",
                   "check that the export that made the file ran to its end");
    }
    // Under the names, a row of empty cells is one of the header's, such as units that none has.
    const bool is_gap = record->IsBlank() && (read == 0 || record->cells.size() == 1);
    if (is_gap || read++ > 0) continue;
    layout.header = rows == 0 ? MakeUpHeader(reading, record->cells.size()) : TextsOf(*record);
    layout.header_line = record->line;
  }
  if (rows == 0) return;
  layout.body = reader.rest();
  layout.body_line = reader.line();
}

}  // namespace

bool LooksLikeData(std::string_view text) {
  return ParseNumber(text, DecimalMark::kPoint) || ParseNumber(text, DecimalMark::kComma) ||
         ParseMoment(text, DateOrder::kDayFirst) || ParseMoment(text, DateOrder::kMonthFirst) ||
         ParseTrueOrFalse(text).has_value();
}

CsvLayout FindLayout(Reading& reading, std::string_view text, char usual) {
  const Choices& choices = reading.choices;
  const std::optional<char> stated = TakeDelimiterLine(text);
  std::int64_t line = stated ? 2 : 1;
  for (; line <= choices.skip_lines.value_or(0) && !text.empty(); ++line) TakeLine(text);

  const Sample sample =
      BestSample(reading, text, line, choices.delimiter ? choices.delimiter : stated, usual);
  if (sample.header > 0) {
    const Row& header = sample.rows[sample.header];
    text.remove_prefix(header.source.data() - text.data());
    line = header.line;
    // A title that is padded to the table's width may be a header with blank names.
    const Row& above = sample.rows[sample.header - 1];
    const bool may_be_names = !header.after_gap && above.cells.size() == header.cells.size();
    reading.notes.push_back(fmt::format(
        "skipped {} above the header, from {}; if the header is elsewhere, {}{}",
        Count(line - 1, "line"), Show(sample.rows.front().source),
        reading.HowToChoose("skip_lines", "N"), may_be_names ? HowToStartAt(reading, above) : ""));
  }
  if (!choices.header_rows && !sample.rows.empty()) {
    CheckIsHeader(reading, sample);
    NoteUnitsRow(reading, sample);
  }
  CsvLayout layout{.delimiter = sample.delimiter, .body = text, .body_line = line};
  ReadHeader(reading, layout);
  return layout;
}

}  // namespace lakana::ingest
