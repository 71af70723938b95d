#include <vector>

#include <fmt/format.h>

#include "base/text.h"
#include "engine/sql/quote.h"
#include "ingest/formats.h"
#include "ingest/json/json_shape.h"
#include "ingest/part.h"

namespace lakana::ingest {
namespace {

template <typename Visit>
std::int64_t ForEachRecord(const Reading& reading, const Text& text, const Visit& visit) {
  JsonReader reader(reading, text.content);
  std::int64_t count = 0;
  for (JsonValue record; reader.Next(record); ++count) {
    text.file->Reached(reader.position());
    visit(record);
  }
  return count;
}

// JSON leaves out keys at will, so the columns that the user or the table names are there even
// if no record has them. In a file with keys, though, an unknown declared name is a mistake.
void AddAbsentColumns(Reading& reading, std::vector<iceberg::Field>& columns) {
  if (columns.empty()) {
    for (const ColumnType& declared : reading.file.options.columns) {
      columns.push_back({0, declared.name, ParseColumnType(declared.type)});
    }
  }
  const bool has_keys = !columns.empty();
  const std::vector<iceberg::Field> present = columns;
  const iceberg::FieldIndex index(present);
  for (const iceberg::Field& field : reading.file.table_columns) {
    if (index.Find(field.name) != nullptr) continue;
    columns.push_back(field);
    if (has_keys) {
      reading.notes.push_back(fmt::format("no record has {}, so it is NULL", Show(field.name)));
    }
  }
  if (columns.empty()) {
    reading.Fail(0, "the file has no keys, so there are no columns to load",
                 "to create the table anyway, " + reading.HowToType("NAME", "TYPE"));
  }
}

// `row` ends with an object.
void AddFileName(const Reading& reading, bool is_first_key, std::string& row) {
  row.pop_back();
  if (!is_first_key) row += ',';
  AppendJsonString(row, kFileColumn);
  row += ':';
  AppendJsonString(row, reading.file.name);
  row += '}';
}

}  // namespace

CleanRows PrepareJson(Reading& reading, const Text& text) {
  JsonShape shape;
  const std::int64_t records =
      ForEachRecord(reading, text, [&](const JsonValue& record) { shape.Add(reading, record); });
  Conventions conventions;
  shape.Learn(conventions);
  std::vector<iceberg::Field> columns = shape.Settle(reading, conventions).fields;
  if (reading.part == nullptr) AddAbsentColumns(reading, columns);

  std::vector<std::string> names;
  for (const iceberg::Field& column : columns) {
    names.push_back(column.name);
    if (records == 1 && column.type.id == iceberg::TypeId::kList &&
        column.type.fields.front().type.id == iceberg::TypeId::kStruct) {
      reading.notes.push_back(fmt::format(
          "the file is one object, so it is one row; for a row per item of {}, select `unnest({}, "
          "max_depth := 2)`",
          Show(column.name), EscapeControls(engine::QuoteName(column.name))));
    }
  }
  reading.CheckDeclaredAreAmong(names);

  RowWriter writer(reading.scratch / "rows.jsonl");
  ForEachRecord(reading, text, [&](const JsonValue& record) {
    shape.Write(reading, record, writer.row());
    if (reading.part != nullptr) AddFileName(reading, record.children.empty(), writer.row());
    writer.EndRow();
  });
  writer.Flush();
  shape.AddNotes(reading);
  return {Format::kJson, writer.path(), std::move(columns), writer.longest_row()};
}

}  // namespace lakana::ingest
