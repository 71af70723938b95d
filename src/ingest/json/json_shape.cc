#include "ingest/json/json_shape.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "iceberg/schema.h"
#include "ingest/part.h"
#include "ingest/values/byte_search.h"

namespace lakana::ingest {
namespace {

using iceberg::TypeId;
using Kind = JsonValue::Kind;

constexpr size_t kMaxFields = 500;  // An object with more keys is a dictionary, keyed by data.
// Paths inside a dictionary don't become columns.
constexpr size_t kMaxPaths = 5 * iceberg::kMaxColumns;

void KeepFirst(std::int64_t& first, std::int64_t line) {
  if (first == 0) first = line;
}

}  // namespace

void JsonShape::Add(const Reading& reading, const JsonValue& value, size_t& paths) {
  if (value.kind == Kind::kNull) return;
  if (wanted_) CheckIsWanted(reading, value);
  if (value.IsScalar()) {
    KeepFirst(scalar_line_, value.line);
    profile_.Add(value.AsCell(), value.plain, value.line, reading.choices, wanted_.has_value());
    return;
  }
  KeepFirst(value.kind == Kind::kArray ? array_line_ : object_line_, value.line);
  if (wanted_ && !wanted_->type.IsNested()) return;
  if (value.kind == Kind::kObject) {
    AddMembers(reading, value, paths);
    return;
  }
  JsonShape& element = Element();
  for (const JsonValue& child : value) element.Add(reading, child, paths);
}

void JsonShape::Merge(const Reading& reading, const JsonShape& later, size_t& paths) {
  KeepFirst(scalar_line_, later.scalar_line_);
  KeepFirst(array_line_, later.array_line_);
  KeepFirst(object_line_, later.object_line_);
  profile_.Merge(later.profile_);
  objects_ += later.objects_;
  too_many_keys_ |= later.too_many_keys_;
  if (!repeat_) repeat_ = later.repeat_;
  for (const JsonShape& element : later.element_) Element().Merge(reading, element, paths);
  for (const JsonShape& field : later.fields_) {
    if (too_many_keys_) return;
    size_t index = 0;
    for (const auto& [key, line] : field.spellings_) index = Field(reading, key, line, paths);
    fields_[index].Merge(reading, field, paths);
  }
}

JsonShape& JsonShape::Element() {
  if (element_.empty()) {
    JsonShape& element = element_.emplace_back();
    element.path_ = path_ + "[]";
    element.depth_ = depth_ + 1;
    if (wanted_) element.wanted_ = {wanted_->type.fields.front().type, wanted_->declared};
  }
  return element_.front();
}

void JsonShape::CheckIsWanted(const Reading& reading, const JsonValue& value) const {
  const TypeId id = wanted_->type.id;
  const bool fits = id == TypeId::kString || (value.kind == Kind::kArray && id == TypeId::kList) ||
                    (value.kind == Kind::kObject && id == TypeId::kStruct) ||
                    (value.IsScalar() && !wanted_->type.IsNested());
  if (fits) return;
  std::string text;
  value.AppendTo(text);
  reading.Fail(
      value.line,
      fmt::format("column {} is {}{}, but {} is not", Show(path_), wanted_->type.ToString(),
                  wanted_->declared ? "" : reading.TypesOrigin(), Show(text)),
      "correct the value, or give the column a type that holds it; string holds any JSON");
}

void JsonShape::AddMembers(const Reading& reading, const JsonValue& object, size_t& paths) {
  ++objects_;
  size_t index = 0;  // Keys mostly come in the same order.
  for (const JsonValue& member : object) {
    if (too_many_keys_) return;
    if (index == fields_.size() || !AreSameBytes(member.key, fields_[index].spellings_.front().key))
      index = Field(reading, member.key, member.line, paths);
    JsonShape& field = fields_[index++];
    if (std::exchange(field.last_object_, objects_) == objects_ && !field.repeat_)
      field.repeat_ = Spelling{std::string(member.key), member.line};
    field.Add(reading, member, paths);
  }
}

size_t JsonShape::Field(const Reading& reading, std::string_view key, std::int64_t line,
                        size_t& paths) {
  if (const auto found = by_key_.find(key); found != by_key_.end()) return found->second;
  const auto [entry, is_new] = by_folded_key_.emplace(FoldColumn(key), fields_.size());
  const size_t index = entry->second;
  by_key_.emplace(key, index);
  if (!is_new) {
    fields_[index].spellings_.push_back({std::string(key), line});
    return index;
  }
  too_many_keys_ |= !IsRecord() && !wanted_ && index >= kMaxFields;
  if (fields_.size() == iceberg::kMaxColumns) {
    reading.Fail(
        line,
        fmt::format("the records have more than {} keys", WithThousands(iceberg::kMaxColumns)),
        "write an array of rows, not one object with a key for each row");
  }
  if (++paths > kMaxPaths) {
    reading.Fail(line,
                 fmt::format("the records have more than {} keys, with the nested ones",
                             WithThousands(kMaxPaths)),
                 "to keep a column as JSON text, " + reading.HowToType("NAME", "string"));
  }
  JsonShape& field = fields_.emplace_back();
  field.spellings_.push_back({std::string(key), line});
  field.path_ = IsRecord() ? std::string(key) : fmt::format("{}.{}", path_, key);
  field.depth_ = depth_ + 1;
  if (IsRecord()) field.wanted_ = reading.TypeFor(Trim(key));
  if (!wanted_) return index;
  if (const iceberg::Field* known = iceberg::FindField(wanted_->type.fields, Trim(key))) {
    field.wanted_ = {known->type, wanted_->declared};
  } else if (reading.part == nullptr || wanted_->declared || Trim(key).empty()) {
    // For a source, whether the table may gain a field is settled once all the files are read.
    reading.Fail(line,
                 fmt::format("column {} is {}, which has no field {}", Show(path_),
                             wanted_->type.ToString(), Show(key)),
                 "remove the key, or give the column a type that has it");
  }
  return index;
}

void JsonShape::Learn(Conventions& conventions) const {
  if (too_many_keys_) return;
  conventions.Learn(profile_, wanted_);
  for (const JsonShape& element : element_) element.Learn(conventions);
  for (const JsonShape& field : fields_) field.Learn(conventions);
}

std::string JsonShape::WhyJsonText() const {
  if (array_line_ != 0 && object_line_ != 0) {
    return fmt::format("it has an array (line {}) and an object (line {})", array_line_,
                       object_line_);
  }
  if (scalar_line_ != 0) {
    return fmt::format("it has a single value (line {}) and {} (line {})", scalar_line_,
                       array_line_ != 0 ? "an array" : "an object",
                       std::max(array_line_, object_line_));
  }
  if (too_many_keys_) return fmt::format("its objects have more than {} keys", kMaxFields);
  return object_line_ != 0 && fields_.empty() ? "its objects are all empty" : "";
}

Column JsonShape::Settle(Reading& reading, const Conventions& conventions) const {
  if (IsRecord()) return SettleFields(reading, conventions);
  if (wanted_ && wanted_->type.IsNested())
    return SettleAsWanted(reading, conventions, wanted_->type);
  if (wanted_ || (array_line_ == 0 && object_line_ == 0)) {
    Column column = InferColumn(reading, conventions, profile_, path_, wanted_, depth_ > 1);
    if (wanted_ && !wanted_->declared && profile_.string && array_line_ + object_line_ > 0) {
      reading.notes.push_back(fmt::format(
          "column {} is string{}, so its arrays and objects are stored as JSON, and its strings "
          "without quotes",
          Show(path_), reading.TypesOrigin()));
    }
    return column;
  }
  if (const std::string why = WhyJsonText(); !why.empty()) {
    // Other files may have keys in these objects.
    if (reading.part != nullptr && scalar_line_ + array_line_ == 0 && fields_.empty())
      reading.part->valueless.insert(FoldColumn(path_));
    reading.notes.push_back(
        fmt::format("column {} is string and holds JSON, because {}", Show(path_), why));
    Column column;
    column.holds_json = true;
    return column;
  }
  if (object_line_ != 0) return SettleFields(reading, conventions);
  Column list;
  list.AddField("element", element_.front().Settle(reading, conventions));
  list.type.id = TypeId::kList;
  return list;
}

Column JsonShape::SettleAsWanted(Reading& reading, const Conventions& conventions,
                                 const iceberg::Type& type) const {
  Column column = Column::Absent(type);
  std::vector<iceberg::Field>& fields = column.type.fields;
  const auto settle = [&](const JsonShape& shape, size_t index) {
    column.children[index] = shape.Settle(reading, conventions);
    fields[index].type = column.children[index].type;
  };
  for (const JsonShape& element : element_) settle(element, 0);
  for (const JsonShape& field : fields_) {
    const std::string name(Trim(field.spellings_.front().key));
    if (iceberg::FindField(fields, name) == nullptr) column.AddField(name, {});
    const size_t index = iceberg::FindField(fields, name) - fields.data();
    settle(field, index);
    field.AddKeysTo(reading, column, index);
  }
  return column;
}

Column JsonShape::SettleFields(Reading& reading, const Conventions& conventions) const {
  std::vector<std::string> keys;
  keys.reserve(fields_.size());
  for (const JsonShape& field : fields_) keys.push_back(field.spellings_.front().key);
  const std::vector<std::string> names = reading.NameColumns(keys);
  Column column;
  for (size_t i = 0; i < fields_.size(); ++i) {
    column.AddField(names[i], fields_[i].Settle(reading, conventions));
    fields_[i].AddKeysTo(reading, column, i);
  }
  return column;
}

void JsonShape::AddKeysTo(Reading& reading, Column& parent, size_t index) const {
  const std::string& first = spellings_.front().key;
  if (repeat_) {
    reading.Fail(repeat_->line,
                 fmt::format("an object has the key {} twice{}", Show(repeat_->key),
                             repeat_->key == first ? "" : ", in different letter case"),
                 "remove or rename one of them");
  }
  parent.children[index].key = first;
  for (const auto& [key, line] : spellings_) {
    parent.children_by_key.emplace(key, index);
    if (key == first) continue;
    reading.notes.push_back(
        fmt::format("the key {} (line {}) is read as column {}", Show(key), line, Show(path_)));
  }
}

}  // namespace lakana::ingest
