// The names under which files without field ids hold a table's fields.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "iceberg/metadata.h"

namespace lakana::iceberg {

inline constexpr const char* kNameMappingProperty = "schema.name-mapping.default";

// By field id, at every depth.
using NameMapping = std::map<int, std::vector<std::string>>;

// Nothing if the table has none. Throws kCorrupt.
std::optional<NameMapping> ReadNameMapping(const TableMetadata& table);

}  // namespace lakana::iceberg
