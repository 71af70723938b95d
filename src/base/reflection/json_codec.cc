#include "base/reflection/json_codec.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/clock.h"
#include "base/text.h"

namespace lakana {
namespace {

constexpr std::string_view kSchemaPrefix = "#/components/schemas/";

// The keys that `ToJson(const Error&)` writes.
struct ErrorObject {
  std::string type;
  std::string message;
  Omitted<std::string> hint;
  Omitted<bool> needs_confirmation;
  Omitted<size_t> offset;
  Omitted<std::string> path;
  Omitted<int> line;
  Omitted<int> column;
  Omitted<std::string> source;
};

}  // namespace

Time::Time(int64_t millis) : text(FormatTime(millis)) {}

JsonCursor JsonCursor::At(const std::string& name) const {
  if (const auto found = json.find(name); found != json.end()) return {*found, this, name};
  throw JsonMismatch(fmt::format("lacks the key `{}`", JsonCursor{json, this, name}.Path()));
}

const Json& JsonCursor::Expect(bool is_as_expected, std::string_view expected) const {
  if (is_as_expected) return json;
  if (parent == nullptr) throw JsonMismatch(fmt::format("is not {}", expected));
  throw JsonMismatch(fmt::format("has `{}` at `{}`, which is not {}", Prefix(DumpJson(json), 40),
                                 Path(), expected));
}

size_t JsonCursor::IndexIn(const std::vector<std::string>& names) const {
  const auto found = std::ranges::find(names, JsonCodec<std::string>::Decode(*this));
  if (found == names.end()) Expect(false, "one of " + Join(names, ", "));
  return found - names.begin();
}

std::string JsonCursor::Path() const {
  if (parent == nullptr) return "";
  const std::string path = parent->Path();
  if (parent->json.is_array()) return fmt::format("{}[{}]", path, &json - &parent->json.front());
  return fmt::format("{}{}{}", path, path.empty() ? "" : ".", key);
}

Json JsonSchemas::Refer(std::string_view type, Json (*describe)(JsonSchemas&)) {
  if (type.ends_with('>')) return describe(*this);  // A template's instance has no usable name.
  const std::string name(type.substr(type.rfind(':') + 1));
  if (const auto [known, is_new] = types_.emplace(name, type); is_new) {
    definitions_[name] = describe(*this);
  } else if (known->second != type) {
    throw Error(ErrorKind::kInternal,
                fmt::format("the schemas of {} and {} have one name", known->second, type));
  }
  return {{"$ref", std::string(kSchemaPrefix) + name}};
}

Json JsonSchemas::OfType(const char* type, const char* key, Json value) {
  Json schema = {{"type", type}};
  if (key != nullptr) schema[key] = std::move(value);
  return schema;
}

Json JsonSchemas::AnyOf(std::vector<Json> schemas) { return {{"anyOf", std::move(schemas)}}; }

void JsonSchemas::AddProperty(Json& object, const std::string& key, Json schema, bool is_required) {
  object["properties"][key] = std::move(schema);
  if (is_required) object["required"].push_back(key);
}

void JsonSchemas::AddFlattened(Json& object, const Json& schema) const {
  const std::string reference = schema.value("$ref", "");
  const Json& flat =
      reference.empty() ? schema : definitions_.at(reference.substr(kSchemaPrefix.size()));
  if (flat.contains("anyOf")) object["allOf"].push_back(flat);
  if (flat.contains("properties")) object["properties"].update(flat["properties"]);
  for (const char* list : {"required", "allOf"}) {
    for (const Json& item : flat.value(list, Json())) object[list].push_back(item);
  }
}

template <JsonScalar T>
Json JsonCodec<T>::Encode(const T& value) {
  if constexpr (std::is_same_v<T, OptionalText>) {
    return TextOrNull(value);
  } else if constexpr (std::is_same_v<T, Time>) {
    return value.text;
  } else if constexpr (std::is_same_v<T, Error>) {
    return ToJson(value);
  } else {
    return value;
  }
}

template <JsonScalar T>
T JsonCodec<T>::Decode(const JsonCursor& at) {
  const Json& json = at.json;
  if constexpr (std::is_same_v<T, bool>) {
    return at.Expect(json.is_boolean(), "true or false");
  } else if constexpr (std::is_integral_v<T>) {
    const bool fits = json.is_number_unsigned()
                          ? std::in_range<T>(json.get<uint64_t>())
                          : json.is_number_integer() && std::in_range<T>(json.get<int64_t>());
    return at.Expect(fits, "an integer in range");
  } else if constexpr (std::is_floating_point_v<T>) {
    return at.Expect(json.is_number(), "a number");
  } else if constexpr (std::is_same_v<T, std::string>) {
    return at.Expect(json.is_string(), "text");
  } else if constexpr (std::is_same_v<T, OptionalText>) {
    return json.is_null() ? "" : JsonCodec<std::string>::Decode(at);
  } else if constexpr (std::is_same_v<T, Time>) {
    Time time;
    time.text = JsonCodec<std::string>::Decode(at);
    return time;
  } else if constexpr (std::is_same_v<T, Error>) {
    JsonCodec<ErrorObject>::Decode(at);  // This checks the keys and their types.
    return ErrorFromJson(json);
  } else {
    return json;
  }
}

template <JsonScalar T>
Json JsonCodec<T>::Schema([[maybe_unused]] JsonSchemas& schemas) {
  if (std::is_same_v<T, bool>) return JsonSchemas::OfType("boolean");
  if (std::is_integral_v<T>) return JsonSchemas::OfType("integer");
  if (std::is_floating_point_v<T>) return JsonSchemas::OfType("number");
  if (std::is_same_v<T, std::string>) return JsonSchemas::OfType("string");
  if (std::is_same_v<T, OptionalText>) return JsonSchemaOf<std::optional<std::string>>(schemas);
  if (std::is_same_v<T, Time>) return JsonSchemas::OfType("string", "format", "date-time");
  return std::is_same_v<T, Error> ? JsonSchemaOf<ErrorObject>(schemas) : Json::object();
}

template struct JsonCodec<bool>;
template struct JsonCodec<int>;
template struct JsonCodec<int64_t>;
template struct JsonCodec<uint64_t>;
template struct JsonCodec<double>;
template struct JsonCodec<std::string>;
template struct JsonCodec<OptionalText>;
template struct JsonCodec<Time>;
template struct JsonCodec<Error>;
template struct JsonCodec<Json>;

}  // namespace lakana
