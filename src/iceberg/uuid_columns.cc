#include "iceberg/uuid_columns.h"

namespace lakana::iceberg {

std::vector<std::vector<std::string>> UuidColumns(const std::vector<Field>& fields) {
  std::vector<std::vector<std::string>> paths;
  for (const Field& field : fields) {
    if (field.type.id == TypeId::kUuid) paths.push_back({field.name});
    if (field.type.id != TypeId::kStruct) continue;
    for (std::vector<std::string>& path : UuidColumns(field.type.fields)) {
      path.insert(path.begin(), field.name);
      paths.push_back(std::move(path));
    }
  }
  return paths;
}

}  // namespace lakana::iceberg
