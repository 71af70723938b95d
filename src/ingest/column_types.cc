// Types as users write them, for `--columns` and a seed's `columns`.
#include <array>
#include <utility>

#include <set>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "ingest/data_file.h"

namespace lakana::ingest {
namespace {

// SQL's words, without spaces, and Iceberg's for the same.
constexpr auto kSynonyms = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"bool", "boolean"},
    {"tinyint", "int"},
    {"smallint", "int"},
    {"integer", "int"},
    {"int4", "int"},
    {"int32", "int"},
    {"bigint", "long"},
    {"int8", "long"},
    {"int64", "long"},
    {"real", "float"},
    {"float4", "float"},
    {"float32", "float"},
    {"float8", "double"},
    {"float64", "double"},
    {"doubleprecision", "double"},
    {"varchar", "string"},
    {"text", "string"},
    {"json", "string"},
    {"datetime", "timestamp"},
    {"timestampwithouttimezone", "timestamp"},
    {"timestampwithtimezone", "timestamptz"},
    {"blob", "binary"},
    {"bytea", "binary"},
});

constexpr std::string_view kTypesHint =
    "the types are string, long, int, double, float, decimal(P,S), boolean, date, time, timestamp, "
    "timestamptz, uuid, binary, list<T> and struct<name: T, ...>";

// Splits at the commas that are outside parentheses, angle brackets and double quotes.
std::vector<std::string_view> SplitOutermost(std::string_view text) {
  std::vector<std::string_view> parts;
  int depth = 0;
  bool quoted = false;
  size_t start = 0;
  bool in_type = false;  // A name may contain an unpaired `<` or `(`, as in `size <5`.
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    if (c == ':') in_type = true;
    if (in_type && (c == '(' || c == '<')) ++depth;
    if (in_type && (c == ')' || c == '>')) --depth;
    if (c == ',' && depth <= 0) {
      parts.push_back(text.substr(start, at - start));
      start = at + 1;
      in_type = false;
    }
  }
  parts.push_back(text.substr(start));
  return parts;
}

ColumnType SplitNameAndType(std::string_view part) {
  part = Trim(part);
  const bool quoted = part.starts_with('"');
  size_t colon = part.find(':');
  for (size_t at = 0, quotes = 0; quoted && at < part.size(); ++at) {
    if (part[at] == '"') ++quotes;
    colon = part[at] == ':' && quotes % 2 == 0 ? at : std::string_view::npos;
    if (colon == at) break;
  }
  if (colon == std::string_view::npos || colon == 0) {
    throw Error(ErrorKind::kInvalid, fmt::format("`{}` is not a name and a type", part),
                "write them as in `id:long,price:decimal(9,2)`, with double quotes around a name "
                "that holds a comma or a colon");
  }
  std::string name(Trim(part.substr(0, colon)));
  if (quoted && name.size() > 1 && name.ends_with('"')) {
    name = ReplaceAll(name.substr(1, name.size() - 2), "\"\"", "\"");
  }
  return {std::move(name), std::string(Trim(part.substr(colon + 1)))};
}

iceberg::Type ListOf(std::string_view element) {
  return {.id = iceberg::TypeId::kList, .fields = {{0, "element", ParseColumnType(element)}}};
}

}  // namespace

iceberg::Type ParseColumnType(std::string_view type) {
  constexpr size_t kMaxLength = 4096;  // Bounds the recursion.
  type = Trim(type);
  if (type.size() > kMaxLength) throw Error(ErrorKind::kInvalid, "a column's type is too long");
  std::string word = ReplaceAll(AsciiLower(type), " ", "");
  if (type.ends_with("[]")) return ListOf(type.substr(0, type.size() - 2));
  if (word.ends_with('>')) {
    const size_t open = type.find('<');
    const std::string_view inside = type.substr(open + 1, type.size() - open - 2);
    if (word.starts_with("list<")) return ListOf(inside);
    if (word.starts_with("struct<")) {
      iceberg::Type fields{iceberg::TypeId::kStruct};
      for (const ColumnType& field : ParseColumnsFlag(inside)) {
        fields.fields.push_back({0, field.name, ParseColumnType(field.type)});
      }
      return fields;
    }
  }
  if (word.starts_with("varchar(") && word.ends_with(')')) word = "string";
  if (word.starts_with("numeric")) word.replace(0, std::string_view("numeric").size(), "decimal");
  if (word.starts_with("decimal(") && word.find(',') == std::string::npos) {
    word = ReplaceAll(word, ")", ",0)");
  }
  for (const auto& [sql, name] : kSynonyms) {
    if (word == sql) word = name;
  }
  const auto parsed = iceberg::ParsePrimitive(word);
  if (parsed && parsed->id != iceberg::TypeId::kFixed) return *parsed;
  throw Error(ErrorKind::kInvalid, fmt::format("`{}` is not a column type", type),
              word.starts_with("decimal")
                  ? "give its precision, at most 38, and its scale, as in `decimal(9,2)`"
                  : std::string(kTypesHint));
}

std::vector<ColumnType> ParseColumnsFlag(std::string_view text) {
  std::set<std::string> seen;
  std::vector<ColumnType> columns;
  for (const std::string_view part : SplitOutermost(text)) {
    ColumnType column = SplitNameAndType(part);
    if (!seen.insert(FoldColumn(column.name)).second)
      throw Error(ErrorKind::kInvalid, fmt::format("column `{}` is given twice", column.name));
    columns.push_back(std::move(column));
  }
  return columns;
}

}  // namespace lakana::ingest
