#include "iceberg/schema.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

namespace lakana::iceberg {
namespace {

// In the order of TypeId.
constexpr std::array<std::string_view, 12> kPlainNames = {
    "boolean", "int",       "long",        "float",  "double", "date",
    "time",    "timestamp", "timestamptz", "string", "uuid",   "binary"};

Json TypeToJson(const Type& type);
Type TypeFromJson(const Json& json);

Json FieldsToJson(const std::vector<Field>& fields) {
  Json list = Json::array();
  for (const Field& field : fields) {
    Json& json = list.emplace_back();
    json["id"] = field.id;
    json["name"] = field.name;
    json["required"] = field.required;
    json["type"] = TypeToJson(field.type);
  }
  return list;
}

Json TypeToJson(const Type& type) {
  if (!type.IsNested()) return type.ToString();
  if (type.id == TypeId::kStruct)
    return {{"type", "struct"}, {"fields", FieldsToJson(type.fields)}};
  Json json = {{"type", type.id == TypeId::kList ? "list" : "map"}};
  for (const Field& part : type.fields) {
    json[part.name] = TypeToJson(part.type);
    json[part.name + "-id"] = part.id;
    if (part.name != "key") json[part.name + "-required"] = part.required;
  }
  return json;
}

std::vector<Field> FieldsFromJson(const Json& json) {
  std::vector<Field> fields;
  for (const Json& field : json.at("fields")) {
    fields.push_back(
        {field.at("id"), field.at("name"), TypeFromJson(field.at("type")), field.at("required")});
  }
  return fields;
}

Type TypeFromJson(const Json& json) {
  if (json.is_string()) {
    if (auto type = ParsePrimitive(json.get<std::string>())) return *type;
    throw Error(ErrorKind::kCorrupt, fmt::format("{} is not an Iceberg v2 type", DumpJson(json)));
  }
  const auto part = [&](const std::string& name) {
    return Field{json.at(name + "-id"), name, TypeFromJson(json.at(name)),
                 json.value(name + "-required", true)};
  };
  if (json.at("type") == "list") return {.id = TypeId::kList, .fields = {part("element")}};
  if (json.at("type") == "map") return {.id = TypeId::kMap, .fields = {part("key"), part("value")}};
  return {.id = TypeId::kStruct, .fields = FieldsFromJson(json)};
}

}  // namespace

bool Type::operator==(const Type& other) const = default;

std::string Type::ToString() const {
  std::vector<std::string> parts;
  parts.reserve(fields.size());
  for (const Field& field : fields) {
    parts.push_back((id == TypeId::kStruct ? field.name + ": " : "") + field.type.ToString());
  }
  switch (id) {
    case TypeId::kDecimal:
      return fmt::format("decimal({},{})", precision, scale);
    case TypeId::kFixed:
      return fmt::format("fixed[{}]", precision);
    case TypeId::kStruct:
      return fmt::format("struct<{}>", Join(parts, ", "));
    case TypeId::kList:
      return fmt::format("list<{}>", Join(parts, ", "));
    case TypeId::kMap:
      return fmt::format("map<{}>", Join(parts, ", "));
    default:
      return std::string(kPlainNames.at(static_cast<size_t>(id)));
  }
}

std::optional<Type> ParsePrimitive(std::string_view name) {
  if (const auto* found = std::ranges::find(kPlainNames, name); found != kPlainNames.end()) {
    return Type{static_cast<TypeId>(found - kPlainNames.begin())};
  }
  if (name.starts_with("fixed[") && name.ends_with(']')) {
    const int64_t length = ParseInteger(name.substr(6, name.size() - 7)).value_or(0);
    if (length > 0 && length <= INT32_MAX) return Type{TypeId::kFixed, static_cast<int>(length)};
  }
  if (name.starts_with("decimal(") && name.ends_with(')')) {
    const auto parts = Split(name.substr(8, name.size() - 9), ',');
    const int64_t precision = ParseInteger(Trim(parts.front())).value_or(0);
    const int64_t scale = ParseInteger(Trim(parts.back())).value_or(-1);
    if (parts.size() == 2 && precision >= 1 && precision <= 38 && scale >= 0 &&
        scale <= precision) {
      return Type{TypeId::kDecimal, static_cast<int>(precision), static_cast<int>(scale)};
    }
  }
  return std::nullopt;
}

bool IsSameOrWider(const Type& from, const Type& to) {
  if (from.id == TypeId::kDecimal && to.id == TypeId::kDecimal) {
    return from.scale == to.scale && from.precision <= to.precision;
  }
  return from == to || (from.id == TypeId::kInt && to.id == TypeId::kLong) ||
         (from.id == TypeId::kFloat && to.id == TypeId::kDouble);
}

const Field* FindField(const std::vector<Field>& fields, std::string_view name) {
  const std::string key = FoldColumn(name);
  const auto found = std::ranges::find_if(
      fields, [&](const Field& field) { return FoldColumn(field.name) == key; });
  return found == fields.end() ? nullptr : &*found;
}

FieldIndex::FieldIndex(const std::vector<Field>& fields) {
  for (const Field& field : fields) by_key_.emplace(FoldColumn(field.name), &field);
}

const Field* FieldIndex::Find(std::string_view name) const {
  const auto found = by_key_.find(FoldColumn(name));
  return found == by_key_.end() ? nullptr : found->second;
}

Json ToJson(const Schema& schema) {
  return {{"type", "struct"}, {"schema-id", schema.id}, {"fields", FieldsToJson(schema.fields)}};
}

Schema SchemaFromJson(const Json& json) {
  return {json.value("schema-id", 0), FieldsFromJson(json)};
}

}  // namespace lakana::iceberg
