#include "ingest/choices.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/formats/encoding.h"
#include "base/text.h"

namespace lakana::ingest {
namespace {

constexpr auto kChoices = std::to_array<ChoiceSpec>({
    {"format", "csv|tsv|json|jsonl|parquet|xlsx", "The file's format (default: detected)"},
    {"encoding", "NAME", "The text's encoding, such as windows-1251 or shift_jis"},
    {"delimiter", "CHAR|tab|space", "The character that separates the cells"},
    {"quote", "CHAR|none", "The character that encloses a cell (default: the double quote)"},
    {"escape", "CHAR",
     "The character that escapes a quote inside a quoted cell (default: another quote)"},
    {"skip_lines", "N", "How many lines come before the header"},
    {"header_rows", "N", "How many rows the header has; the first gives the names, 0 means none"},
    {"footer_rows", "N", "How many rows at the end aren't data"},
    {"decimal_mark", "point|comma",
     "The decimal separator: a point, as in 1.5, or a comma, as in 1,5"},
    {"date_order", "dmy|mdy|ymd", "The order of day, month and year in dates like 01/02/2024"},
    {"null_text", "TEXT", "A text that means NULL in every column", true},
    {"trim", "true|false", "Whether to remove the spaces around unquoted text (default: true)"},
    {"sheet", "NAME", "The workbook's sheet (default: the only one with data)"},
    {"range", "CELLS", "The sheet's cells to read, header included, such as B3:F100 or B3:F"},
});

[[noreturn]] void Refuse(const ChoiceSpec& spec, std::string_view value, std::string_view wanted) {
  throw Error(
      ErrorKind::kInvalid,
      fmt::format("the {} can't be `{}`", ReplaceAll(spec.key, "_", " "), EscapeControls(value)),
      fmt::format("give {}", wanted));
}

template <typename T>
T OneOf(const ChoiceSpec& spec, std::string_view value,
        std::initializer_list<std::pair<std::string_view, T>> words) {
  for (const auto& [word, meaning] : words) {
    if (word == AsciiLower(value)) return meaning;
  }
  Refuse(spec, value, fmt::format("one of {}", ReplaceAll(spec.value_name, "|", ", ")));
}

char Character(const ChoiceSpec& spec, std::string_view value) {
  if (value == "tab" || value == "\\t") return '\t';
  if (value == "space") return ' ';
  if (value.size() != 1 || value == "\n" || value == "\r" || FindInvalidUtf8(value)) {
    Refuse(spec, value, "one ASCII character");
  }
  return value.front();
}

std::int64_t Amount(const ChoiceSpec& spec, std::string_view value) {
  const std::int64_t amount = ParseInteger(value).value_or(-1);
  if (amount < 0) Refuse(spec, value, "a whole number, 0 or more");
  return amount;
}

void SetLayout(Choices& choices, const ChoiceSpec& spec, const std::string& value) {
  if (spec.key == "delimiter") choices.delimiter = Character(spec, value);
  if (spec.key == "quote") {
    choices.quote = value == "none" ? std::nullopt : std::optional(Character(spec, value));
  }
  if (spec.key == "escape") choices.escape = Character(spec, value);
  if (spec.key == "skip_lines") choices.skip_lines = Amount(spec, value);
  if (spec.key == "header_rows") choices.header_rows = Amount(spec, value);
  if (spec.key == "footer_rows") choices.footer_rows = Amount(spec, value);
  if (spec.key == "sheet") choices.sheet = value;
  if (spec.key == "range") {
    choices.range = ParseCellRange(value);
    if (!choices.range) Refuse(spec, value, "its first and last cells, as in `B3:F100` or `B3:F`");
  }
}

void Set(Choices& choices, const ChoiceSpec& spec, const std::string& value) {
  if (spec.key == "format") {
    choices.format = FormatNamed(AsciiLower(value));
    if (!choices.format) Refuse(spec, value, "one of csv, tsv, json, jsonl, parquet, xlsx");
  } else if (spec.key == "encoding") {
    if (!IsEncoding(value)) Refuse(spec, value, "a name that `iconv --list` shows");
    choices.encoding = value;
  } else if (spec.key == "decimal_mark") {
    using enum DecimalMark;
    choices.decimal_mark = OneOf<DecimalMark>(
        spec, value, {{"point", kPoint}, {".", kPoint}, {"comma", kComma}, {",", kComma}});
  } else if (spec.key == "date_order") {
    using enum DateOrder;
    choices.date_order = OneOf<DateOrder>(
        spec, value, {{"dmy", kDayFirst}, {"mdy", kMonthFirst}, {"ymd", kYearFirst}});
  } else if (spec.key == "null_text") {
    choices.null_text.push_back(value);
  } else if (spec.key == "trim") {
    choices.trim = OneOf<bool>(spec, value, {{"true", true}, {"false", false}});
  } else {
    SetLayout(choices, spec, value);
  }
}

void SetAll(Choices& choices, std::string_view key, const std::vector<std::string>& values) {
  const auto* spec = std::ranges::find(kChoices, key, &ChoiceSpec::key);
  if (spec == kChoices.end()) {
    throw Error(ErrorKind::kInvalid, fmt::format("`{}` is not an option for reading a file", key));
  }
  if (values.size() > 1 && !spec->repeats) Refuse(*spec, Join(values, ", "), "one value");
  for (const std::string& value : values) Set(choices, *spec, value);
}

}  // namespace

std::span<const ChoiceSpec> AllChoices() { return kChoices; }

void CheckChoice(std::string_view key, const std::vector<std::string>& values) {
  Choices unused;
  SetAll(unused, key, values);
}

Choices ParseChoices(const ReadOptions& options) {
  Choices choices;
  for (const auto& [key, values] : options.choices) SetAll(choices, key, values);
  if (choices.delimiter && choices.delimiter == choices.quote) {
    throw Error(ErrorKind::kInvalid, "the delimiter and the quote are the same character",
                "change `delimiter` or `quote`");
  }
  if (choices.escape == choices.quote) choices.escape.reset();
  return choices;
}

std::optional<Format> FormatNamed(std::string_view name) {
  if (name == "csv") return Format::kCsv;
  if (name == "tsv" || name == "tab") return Format::kTsv;
  if (name == "json" || name == "jsonl" || name == "ndjson") return Format::kJson;
  if (name == "parquet" || name == "pq") return Format::kParquet;
  if (name == "xlsx" || name == "xlsm") return Format::kWorkbook;
  return std::nullopt;
}

}  // namespace lakana::ingest
