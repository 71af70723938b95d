#include "iceberg/name_mapping.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/json.h"

namespace lakana::iceberg {

std::optional<NameMapping> ReadNameMapping(const TableMetadata& table) {
  const auto property = table.properties.find(kNameMappingProperty);
  if (property == table.properties.end()) return std::nullopt;
  NameMapping mapping;
  try {
    const Json root = Json::parse(property->second);
    std::vector<const Json*> levels = {&root};
    while (!levels.empty()) {
      const Json& level = *levels.back();
      levels.pop_back();
      for (const Json& field : level) {
        if (const auto id = Member<int>(field, "field-id")) field.at("names").get_to(mapping[*id]);
        if (field.contains("fields")) levels.push_back(&field.at("fields"));
      }
    }
  } catch (const Json::exception& error) {
    throw Error(ErrorKind::kCorrupt, fmt::format("the table's property `{}` can't be read: {}",
                                                 kNameMappingProperty, error.what()));
  }
  return mapping;
}

}  // namespace lakana::iceberg
