#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"
#include "engine/sql/quote.h"
#include "ingest/formats.h"
#include "ingest/json/json_shape.h"
#include "ingest/rows/pieces.h"
#include "ingest/values/byte_search.h"

namespace lakana::ingest {
namespace {

// JSON leaves out keys at will, so the columns that the user or the table names are there even
// if no record has them. In a file with keys, though, an unknown declared name is a mistake.
void AddAbsentColumns(Reading& reading, Column& row) {
  if (row.children.empty()) {
    for (const ColumnType& declared : reading.file.options.columns)
      row.AddField(declared.name, Column::Absent(ParseColumnType(declared.type)));
  }
  const std::vector<iceberg::Field> present = row.type.fields;
  const iceberg::FieldIndex index(present);
  for (const iceberg::Field& field : reading.file.table_columns) {
    if (index.Find(field.name) != nullptr) continue;
    row.AddField(field.name, Column::Absent(field.type));
    if (!present.empty()) {
      reading.notes.push_back(fmt::format("no record has {}, so it is NULL", Show(field.name)));
    }
  }
  if (row.children.empty()) {
    reading.Fail(0, "the file has no keys, so there are no columns to load",
                 "to create the table anyway, " + reading.HowToType("NAME", "TYPE"));
  }
}

struct JsonSurvey : Survey {
  void Merge(const Reading& reading, Survey& next) override {
    shape.Merge(reading, dynamic_cast<JsonSurvey&>(next).shape, paths);
  }

  Column Settle(Reading& reading) const override {
    Conventions conventions;
    shape.Learn(conventions);
    Column row = shape.Settle(reading, conventions);
    if (reading.part == nullptr) AddAbsentColumns(reading, row);

    std::vector<std::string> names;
    for (const iceberg::Field& column : row.type.fields) {
      names.push_back(column.name);
      if (shape.objects() == 1 && column.type.id == iceberg::TypeId::kList &&
          column.type.fields.front().type.id == iceberg::TypeId::kStruct) {
        reading.notes.push_back(
            fmt::format("the file is one object, so it is one row; for a row per item of {}, "
                        "select `unnest({}, max_depth := 2)`",
                        Show(column.name), EscapeControls(engine::QuoteName(column.name))));
      }
    }
    reading.CheckDeclaredAreAmong(names);
    return row;
  }

  JsonShape shape;
  size_t paths = 0;
};

// Spreads records over their columns. In its functions, `lists` counts the lists around the value.
class JsonConverter {
 public:
  explicit JsonConverter(const Reading& reading) : reading_(reading) {}

  void AddMembers(Column& parent, const JsonValue& object, Level level, int lists) {
    const std::int64_t number = ++objects_;
    const size_t width = parent.children.size();
    size_t count = 0;
    size_t index = 0;  // Keys mostly come in the same order.
    for (const JsonValue& member : object) {
      if (index == width || member.key.empty() ||
          !AreSameBytes(member.key, parent.children[index].key)) {
        const auto found = parent.children_by_key.find(member.key);
        Require(found != parent.children_by_key.end(), member);
        index = found->second;
      }
      Column& column = parent.children[index++];
      Require(std::exchange(column.last_object, number) != number, member);
      Add(column, member, level, lists);
      ++count;
    }
    if (count == width) return;
    for (Column& column : parent.children) {
      if (column.last_object != number) column.AddNull(level);
    }
  }

 private:
  void Add(Column& column, const JsonValue& value, Level level, int lists) {
    using Kind = JsonValue::Kind;
    if (value.kind == Kind::kNull) {
      column.AddNull(level);
    } else if (column.type.id == iceberg::TypeId::kStruct) {
      Require(value.kind == Kind::kObject, value);
      AddMembers(column, value, level.Deeper(1), lists);
    } else if (column.type.id == iceberg::TypeId::kList) {
      Require(value.kind == Kind::kArray, value);
      if (value.inside == 0) column.AddNull(level.Deeper(1));
      for (const JsonValue& element : value) {
        Add(column.children.front(), element, level.Deeper(2), lists + 1);
        level.repetition = static_cast<std::uint8_t>(lists + 1);
      }
    } else if (value.IsScalar() && !column.holds_json) {
      column.Add(value.AsCell(), value.plain, value.line, reading_, level);
    } else {
      Require(column.type.id == iceberg::TypeId::kString, value);
      text_.clear();
      value.AppendTo(text_);
      column.page.AddText(text_);
      column.page.AddLevel(level.Deeper(1));
    }
  }

  // Columns that were guessed may not fit, and the error is then dropped. Settled ones do fit.
  void Require(bool fits, const JsonValue& value) const {
    if (!fits) reading_.Fail(value.line, "the value doesn't fit the file's other records");
  }

  const Reading& reading_;
  std::int64_t objects_ = 0;
  std::string text_;
};

class JsonRecords : public Records {
 public:
  JsonRecords(const Reading& reading, std::string_view text)
      : reading_(reading), end_(text.data() + text.size()) {
    JsonReader reader(reading, {text.data()}, end_);
    start_ = reader.place();
    if (text.size() < kChunkSize || reader.IsAtEnd()) return;
    reader.Next();
    const std::string_view second(reader.place().at, end_);
    gap_ = {reader.last_record_end() - 1, second.data()};
    // Objects inside a record are indented further. On one line, only their keys set them apart.
    const size_t key_end = second.substr(0, 64).find(':');
    const bool needs_key = CountLineEnds(gap_) == 0 && key_end != kNoPosition;
    boundary_ = std::string(gap_).append(second.substr(0, needs_key ? key_end : 1));
  }

  Place start() const { return start_; }

  std::unique_ptr<Survey> NewSurvey() const override { return std::make_unique<JsonSurvey>(); }

  const char* GuessStart(std::string_view /*behind*/, std::string_view ahead) const override {
    const size_t found = ahead.find(boundary_);
    return ahead.data() + (found != kNoPosition ? found + gap_.size() : 0);
  }

  Place Read(Place start, const char* limit, Survey* any_survey, PieceRows& rows) const override {
    auto* const survey = dynamic_cast<JsonSurvey*>(any_survey);
    JsonReader reader(reading_, start, end_);
    JsonConverter converter(reading_);
    // The last piece goes on, to report an array that is never closed.
    while (!reader.IsAtEnd() && (reader.place().at < limit || limit == end_)) {
      const JsonValue& record = reader.Next();
      if (survey != nullptr) survey->shape.Add(reading_, record, survey->paths);
      rows.Add([&](Column& row) { converter.AddMembers(row, record, {}, 0); });
    }
    return reader.place();
  }

 private:
  const Reading& reading_;
  const char* end_;
  Place start_;
  std::string_view gap_;  // From the first record's last character to the second record.
  std::string boundary_;  // That, and the start of the second record.
};

}  // namespace

CleanRows PrepareJson(Reading& reading, const Text& text) {
  const JsonRecords records(reading, text.content);
  return ReadInPieces(reading, Format::kJson, *text.file, records, records.start(),
                      text.content.data() + text.content.size());
}

}  // namespace lakana::ingest
