// Iceberg v2's types and schemas.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"

namespace lakana::iceberg {

using Texts = std::map<std::string, std::string>;

inline constexpr int kMaxDecimalDigits = 38;
// The column limit for a table that we make from a file.
inline constexpr size_t kMaxColumns = 10'000;

enum class TypeId : std::uint8_t {
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kDate,
  kTime,
  kTimestamp,
  kTimestampTz,
  kString,
  kUuid,
  kBinary,
  kDecimal,
  kFixed,
  kStruct,
  kList,
  kMap,
};

struct Field;

struct Type {
  TypeId id = TypeId::kString;
  int precision = 0;  // A decimal's digits, or a fixed's bytes.
  int scale = 0;
  // A struct's fields, a list's `element`, or a map's `key` and `value`.
  std::vector<Field> fields;

  bool IsNested() const { return id >= TypeId::kStruct; }
  // Whether it is a float or a double, or has one inside.
  bool HoldsFloat() const;
  bool IsFloating() const { return id == TypeId::kFloat || id == TypeId::kDouble; }
  bool IsNumeric() const {
    return (id >= TypeId::kInt && id <= TypeId::kDouble) || id == TypeId::kDecimal;
  }
  // `long`, `decimal(9,2)`, `list<string>`, `struct<a: int>`
  std::string ToString() const;
  bool operator==(const Type& other) const;
};

struct Field {
  int id = 0;
  std::string name;
  Type type;
  bool required = false;

  bool operator==(const Field& other) const = default;
};

struct Schema {
  int id = 0;
  std::vector<Field> fields;
  // Other engines set these two. A database source also sets `docs`.
  std::map<int, std::string> docs;  // By field id.
  std::vector<int> identifier_field_ids;
};

// Every field, nested ones too, by id. Must not outlive `fields`.
std::map<int, const Field*> FieldsById(const std::vector<Field>& fields);

// Parses a primitive type from its name in Iceberg's JSON.
std::optional<Type> ParsePrimitive(std::string_view name);

// Whether `to` is `from` or a promotion of it: int to long, float to double, more decimal digits.
bool IsSameOrWider(const Type& from, const Type& to);

// Finds a field by name, ignoring case.
const Field* FindField(const std::vector<Field>& fields, std::string_view name);

// Returns a hint for a `name` that FindField didn't find: the nearest field, or else all of them.
std::string SuggestField(const std::vector<Field>& fields, std::string_view name);

// An index for repeated look-ups of fields by name. Must not outlive `fields`.
class FieldIndex {
 public:
  explicit FieldIndex(const std::vector<Field>& fields);
  const Field* Find(std::string_view name) const;

 private:
  std::map<std::string, const Field*> by_key_;
};

Json ToJson(const Schema& schema);
Schema SchemaFromJson(const Json& json);

}  // namespace lakana::iceberg
