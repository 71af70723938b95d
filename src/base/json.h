// JSON for source files. Headers include json_fwd.h.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include "base/json_fwd.h"

namespace lakana {

// Throws kCorrupt, naming `source`.
Json ParseJson(std::string_view text, std::string_view source);

// Bytes that aren't UTF-8 become U+FFFD. A negative `indent` gives one line.
std::string DumpJson(const Json& json, int indent = -1);

// The member `key`, unless it is absent or null.
template <typename T>
std::optional<T> Member(const Json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return std::nullopt;
  return found->get<T>();
}

template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

inline Json TextOrNull(std::string_view text) { return text.empty() ? Json() : Json(text); }

}  // namespace lakana
