#include "ingest/reading.h"

#include <algorithm>
#include <climits>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/files.h"
#include "base/formats/shell_word.h"
#include "base/text.h"
#include "ingest/values/scan.h"

namespace lakana::ingest {
namespace {

bool IsPlainWord(std::string_view text, std::string_view also = {}) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return IsLetter(c) || IsDigit(c) || c == '_' || also.find(c) != std::string_view::npos;
  });
}

std::string ForYaml(std::string_view text) {
  if (IsPlainWord(text) || (IsPlainWord(text, "-") && !text.starts_with('-'))) {
    return std::string(text);
  }
  return fmt::format("'{}'", ReplaceAll(text, "'", "''"));
}

// A spreadsheet wraps long names over lines.
std::string OnOneLine(std::string_view cell) {
  std::string name = ReplaceAll(cell, "\r\n", " ");
  std::ranges::replace_if(name, [](char c) { return static_cast<unsigned char>(c) < ' '; }, ' ');
  return std::string(Trim(name));
}

}  // namespace

std::map<std::string, WantedType> WantedTypes(const DataFile& file) {
  std::map<std::string, WantedType> wanted;
  for (const ColumnType& declared : file.options.columns)
    wanted.emplace(FoldColumn(declared.name), WantedType{ParseColumnType(declared.type), true});
  for (const iceberg::Field& field : file.table_columns)
    wanted.emplace(FoldColumn(field.name), WantedType{field.type});
  return wanted;
}

fs::path Reading::ScratchFile(std::string_view name) const {
  if (part == nullptr) return scratch / name;
  // Parts share their folder, and may be read again.
  fs::path path = fmt::format("{}.{}", file.path.native(), name);
  fs::remove(path);
  return path;
}

std::optional<ProgressStep> Reading::Begin(std::string_view step, std::int64_t total) const {
  if (part != nullptr) return std::nullopt;
  return ProgressStep(fmt::format("{} {}", step, EscapeControls(file.name)), total);
}

Error Reading::Problem(std::int64_t line, std::string message, std::string hint) const {
  const auto shown = static_cast<int>(std::min<std::int64_t>(line, INT_MAX));
  return {ErrorKind::kInvalid, Location{file.name, shown}, std::move(message), std::move(hint)};
}

void Reading::Fail(std::int64_t line, std::string message, std::string hint) const {
  throw Problem(line, std::move(message), std::move(hint));
}

std::string Reading::HowToChoose(std::string_view key, std::string_view value) const {
  if (file.options_file.empty()) {
    return fmt::format("pass `--{} {}`", ReplaceAll(key, "_", "-"), ShellWord(value));
  }
  return fmt::format("set `{}: {}` in {}", key, ForYaml(value), file.options_file);
}

std::string Reading::HowToType(std::string_view column, std::string_view type) const {
  if (!file.options_file.empty()) {
    return fmt::format("set `columns: {{{}: {{type: {}}}}}` in {}", ForYaml(column), ForYaml(type),
                       file.options_file);
  }
  const std::string name = column.find_first_of(",:\"") == std::string_view::npos
                               ? std::string(column)
                               : fmt::format("\"{}\"", ReplaceAll(column, "\"", "\"\""));
  return HowToChoose("columns", fmt::format("{}:{}", name, type));
}

std::optional<WantedType> Reading::TypeFor(std::string_view column) const {
  const auto found = wanted.find(FoldColumn(column));
  return found != wanted.end() ? std::optional(found->second) : std::nullopt;
}

void Reading::CheckDeclaredAreAmong(const std::vector<std::string>& names) const {
  if (part != nullptr) return;
  std::set<std::string> keys;
  for (const std::string& name : names) keys.insert(FoldColumn(name));
  for (const ColumnType& declared : file.options.columns) {
    if (keys.contains(FoldColumn(declared.name))) continue;
    const std::string nearest = Suggest(declared.name, names);
    Fail(
        0,
        fmt::format("a type is given for {}, but the file has no such column", Show(declared.name)),
        nearest.empty() ? "its columns are " + EscapeControls(Join(names, ", ")) : nearest);
  }
}

std::vector<std::string> Reading::NameColumns(const std::vector<std::string>& header) {
  std::set<std::string> written;  // A made-up name never takes one that the file has.
  for (const std::string& cell : header) written.insert(FoldColumn(OnOneLine(cell)));
  std::set<std::string> taken;
  std::map<std::string, int> numbers;  // The last number given to each name.
  std::vector<std::string> names;
  for (const std::string& cell : header) {
    const size_t position = names.size() + 1;
    std::string name = OnOneLine(cell);
    const bool blank = name.empty();
    if (blank || taken.contains(FoldColumn(name))) {
      const std::string stem = blank ? fmt::format("column{}", position) : name;
      name = stem;
      for (int& n = numbers[FoldColumn(stem)];
           written.contains(FoldColumn(name)) || taken.contains(FoldColumn(name));)
        name = fmt::format("{}_{}", stem, ++n);
      notes.push_back(fmt::format("column {} {}: it is loaded as {}", position,
                                  blank ? "has no name" : "repeats the name " + Show(stem),
                                  Show(name)));
    } else if (name != Trim(cell)) {
      notes.push_back(fmt::format("column {} is loaded as {}", Show(cell), Show(name)));
    }
    taken.insert(FoldColumn(name));
    names.push_back(std::move(name));
  }
  return names;
}

std::string Show(std::string_view value) {
  constexpr size_t kMaxCharacters = 60;
  const std::string_view start = Prefix(value, kMaxCharacters);
  return fmt::format("`{}{}`", EscapeControls(start), start.size() < value.size() ? "..." : "");
}

}  // namespace lakana::ingest
