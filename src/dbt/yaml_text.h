// Writes keys as YAML, or as Python's literals.
#pragma once

#include <string>

#include "base/json.h"

namespace lakana::dbt {

// Keys keep the order in which they were added.
using Keys = nlohmann::ordered_json;

Keys ToKeys(const Json& json);

// The text never holds the end of a SQL comment, so it may be front-matter.
std::string YamlText(const Keys& keys);
std::string QuotedYaml(const std::string& text);
std::string PythonLiteral(const Keys& value);

}  // namespace lakana::dbt
