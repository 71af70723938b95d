#include "base/json.h"

#include <fmt/format.h>

#include "base/error.h"

namespace lakana {

Json ParseJson(std::string_view text, std::string_view source) {
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    throw Error(ErrorKind::kCorrupt, fmt::format("{} is not valid JSON: {}", source, error.what()));
  }
}

std::string DumpJson(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace lakana
