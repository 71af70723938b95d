#include "test_runner/rows.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "engine/sql/quote.h"
#include "project/manifest/check.h"
#include "query/context.h"
#include "query/files.h"
#include "query/results.h"

namespace lakana::test_runner {
namespace {

using enum YamlNode::Kind;

// An unquoted number or boolean keeps its digits and its type.
std::string JsonOf(const YamlNode& node) {
  if (node.kind == kNull) return "null";
  if (node.kind == kScalar) {
    const Json plain = Json::parse(node.scalar, nullptr, /*allow_exceptions=*/false);
    return !node.quoted && (plain.is_number() || plain.is_boolean()) ? node.scalar
                                                                     : DumpJson(node.scalar);
  }
  std::vector<std::string> items;
  items.reserve(node.items.size());
  for (const YamlNode& item : node.items)
    items.push_back((node.kind == kMap ? DumpJson(item.key) + ":" : "") + JsonOf(item));
  return node.kind == kMap ? "{" + Join(items, ",") + "}" : "[" + Join(items, ",") + "]";
}

// Adds NULL for each field of a struct that the value leaves out.
YamlNode WithAllFields(YamlNode value, const engine::SqlType& type) {
  if (type.children.empty()) return value;
  if (type.name != "STRUCT" || value.kind != kMap) {
    for (YamlNode& item : value.items) item = WithAllFields(item, type.children.back().type);
    return value;
  }
  for (const engine::Column& field : type.children) {
    auto item = std::ranges::find(value.items, FoldColumn(field.name),
                                  [](const YamlNode& each) { return FoldColumn(each.key); });
    if (item == value.items.end()) item = value.items.emplace(item);
    *item = WithAllFields(*item, field.type);
    item->key = field.name;
  }
  return value;
}

std::string ValueAs(const YamlNode* value, const TypedColumn& column) {
  std::string literal = "NULL";
  if (value != nullptr && value->kind == kScalar) literal = engine::QuoteText(value->scalar);
  if (value != nullptr && (value->kind == kList || value->kind == kMap))
    literal = engine::QuoteText(JsonOf(WithAllFields(*value, column.parts))) + "::JSON";
  return fmt::format("CAST({} AS {})", literal, column.type);
}

// Whether a cast to the type would round the value, or drop its time or its zone.
bool WouldChange(const std::string& text, const std::string& type) {
  const size_t time = text.find(':');
  if (type == "DATE") return time != kNoPosition;
  if (type == "TIME" ||
      (type.starts_with("TIMESTAMP") && !type.ends_with('Z') && !type.ends_with("ZONE"))) {
    const size_t offset = text.find_first_of("+-", time);
    return offset != kNoPosition && text.find_first_of("123456789", offset) != kNoPosition;
  }
  if (type.ends_with("INT") || type == "INTEGER") return project::DecimalsOf(text) > 0;
  if (!type.starts_with("DECIMAL") || !type.ends_with(')')) return false;
  const size_t comma = type.find(',');
  return project::DecimalsOf(text) > ParseInteger(type.substr(comma + 1, type.size() - comma - 2));
}

Error DoesNotFit(const YamlNode& value, const TypedColumn& column) {
  return value.Problem(
      fmt::format("`{}` is {}, which can't hold {}", column.name, column.type,
                  value.kind == kScalar ? "`" + value.scalar + "`" : JsonOf(value)));
}

void CheckValue(const YamlNode& value, const TypedColumn& column) {
  if (value.kind == kScalar && WouldChange(value.scalar, column.type))
    throw DoesNotFit(value, column);
  const std::vector<engine::Column>& parts = column.parts.children;
  for (const YamlNode& item : value.items) {
    const bool is_field = column.parts.name == "STRUCT";
    const auto part = std::ranges::find_if(parts, [&](const engine::Column& each) {
      return is_field ? FoldColumn(each.name) == FoldColumn(item.key) : &each == &parts.back();
    });
    if (part == parts.end()) continue;
    CheckValue(item, {column.name + (is_field ? "." + part->name : "[]"), part->type.ToString(),
                      part->type});
  }
}

void CheckRow(const YamlNode& row, const TypedColumns& columns, const std::string& table) {
  for (const YamlNode& value : row.items) {
    const auto column =
        std::ranges::find(columns, FoldColumn(value.key),
                          [](const TypedColumn& each) { return FoldColumn(each.name); });
    if (column == columns.end()) {
      std::vector<std::string> names;
      for (const TypedColumn& each : columns) names.push_back(each.name);
      const std::string nearest = Suggest(value.key, names);
      throw value.Problem(fmt::format("{} has no column `{}`", table, value.key),
                          nearest.empty() ? "its columns are " + Join(names, ", ") : nearest);
    }
    if (FindValue(row, value.key) != &value)
      throw value.Problem(fmt::format("the row has `{}` twice", value.key), "keep one");
    CheckValue(value, *column);
  }
}

// The rows of a file all have the place of the `node` that names it.
Rows RowsOfFile(const query::Context& context, ingest::DataFile file, const YamlNode& node,
                const TypedColumns& columns) {
  const std::string table = node.key == "expect" ? "the result" : "`" + node.key + "`";
  // Values of known columns stay as they are written, and are cast as those of YAML are.
  const std::string ending = AsciiLower(fs::path(file.name).extension().string());
  for (size_t i = 0; (ending == ".csv" || ending == ".tsv") && i < columns.size(); ++i)
    file.table_columns.push_back({0, columns[i].name});
  const TempDir folder(context.scratch);
  std::vector<std::string> notes;
  const query::BoundQuery bound = query::BindDataFile(context, file, folder.path(), notes);
  const YamlNode place{.line = node.line, .column = node.column, .source = node.source};
  // The header is checked by itself, since there may be no rows.
  YamlNode header = place;
  for (const engine::Column& column : bound.columns)
    header.items.emplace_back(place).key = column.name;
  if (!columns.empty()) CheckRow(header, columns, table);
  Rows rows;
  for (const Json& values : query::PreviewRows(context, bound, INT32_MAX)) {
    YamlNode& row = rows.emplace_back(place);
    row.kind = kMap;
    for (const auto& [name, type] : bound.columns) {
      const Json& text = values.at(row.items.size());
      YamlNode& value = row.items.emplace_back(place);
      value.key = name;
      value.kind = text.is_null() ? kNull : kScalar;
      if (!text.is_null()) value.scalar = text;
      value.quoted = type.name == "VARCHAR";
    }
  }
  return rows;
}

}  // namespace

Rows ReadRows(const query::Context& context, const fs::path& root, const YamlNode& node,
              const TypedColumns& columns) {
  if (node.kind == kList) {
    for (const YamlNode& row : node.items) {
      if (row.kind != kMap) throw row.Problem("a row is a map, as in `{id: 1, net: 10.00}`");
    }
    return node.items;
  }
  if (node.kind != kScalar) {
    throw node.Problem(
        fmt::format("`{}` must be a list of rows, CSV text or a file's path", node.key),
        "write `[]` for no rows");
  }
  if (node.scalar.find('\n') == kNoPosition) {
    const fs::path path =
        (fs::path(node.source->path).parent_path() / node.scalar).lexically_normal();
    if (!fs::is_regular_file(root / path)) {
      throw node.Problem("there is no file " + path.string(),
                         "a path starts at the folder of this file, and CSV text follows a `|`");
    }
    return RowsOfFile(context, {root / path, path}, node, columns);
  }
  const TempDir folder(context.scratch);
  WriteFile(folder.path() / "rows", node.scalar);
  try {
    return RowsOfFile(context, {folder.path() / "rows", "rows.csv"}, node, columns);
  } catch (const Error& error) {
    if (!error.location || error.location->path == node.source->path) throw;
    throw Error(
        error.kind,
        Location::Line(node.source->path, node.source->text, node.line + error.location->line),
        error.message);
  }
}

TypedColumns GuessColumns(const query::Context& context, const Rows& rows) {
  if (std::ranges::all_of(rows, [](const YamlNode& row) { return row.items.empty(); })) return {};
  std::string lines;
  for (const YamlNode& row : rows) lines += JsonOf(row) + "\n";
  const TempDir copy(context.scratch);
  const TempDir folder(context.scratch);
  WriteFile(copy.path() / "rows", lines);
  std::vector<std::string> notes;
  TypedColumns columns;
  for (const auto& [name, type] :
       query::BindDataFile(context, {copy.path() / "rows", "rows.jsonl"}, folder.path(), notes)
           .columns)
    columns.push_back({name, type.ToString(), type});
  return columns;
}

const YamlNode* FindValue(const YamlNode& row, const std::string& column) {
  const auto found = std::ranges::find(row.items, FoldColumn(column),
                                       [](const YamlNode& value) { return FoldColumn(value.key); });
  return found == row.items.end() ? nullptr : &*found;
}

std::string SelectRows(const Rows& rows, const TypedColumns& columns, const std::string& table) {
  const auto values_of = [&](const YamlNode& row) {
    CheckRow(row, columns, table);
    std::vector<std::string> values;
    for (const TypedColumn& column : columns)
      values.push_back(ValueAs(FindValue(row, column.name), column));
    return Join(values, ", ");
  };
  std::vector<std::string> tuples;
  tuples.reserve(rows.size());
  for (const YamlNode& row : rows) tuples.push_back(values_of(row));
  std::vector<std::string> names;
  for (const TypedColumn& column : columns) names.push_back(engine::QuoteName(column.name));
  return fmt::format("SELECT * FROM (VALUES ({})) __rows({}){}",
                     rows.empty() ? values_of({}) : Join(tuples, "), ("), Join(names, ", "),
                     rows.empty() ? " LIMIT 0" : "");
}

void BlameValue(const query::Context& context, const Rows& rows, const TypedColumns& columns) {
  for (const YamlNode& row : rows) {
    for (const TypedColumn& column : columns) {
      const YamlNode* value = FindValue(row, column.name);
      if (value == nullptr || value->kind == kNull) continue;
      try {
        context.engine.Execute(fmt::format("SELECT {}::VARCHAR", ValueAs(value, column)),
                               context.cancel);
      } catch (const Error& error) {
        if (error.kind != ErrorKind::kQuery) throw;
        Error problem = DoesNotFit(*value, column);
        if (value->kind != kScalar) problem.hint = error.message;
        throw std::move(problem);
      }
    }
  }
}

}  // namespace lakana::test_runner
