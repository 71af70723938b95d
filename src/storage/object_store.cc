#include "storage/object_store.h"

#include <fmt/format.h>

#include "base/error.h"

namespace lakana::storage {

std::string ObjectStore::KeyOf(std::string_view location) const {
  const std::string root = Location("");
  const std::string_view key = location.substr(std::min(root.size(), location.size()));
  if (location.starts_with(root) && !key.starts_with('/') &&
      fmt::format("/{}/", key).find("/../") == std::string::npos) {
    return std::string(key);
  }
  throw Error(ErrorKind::kCorrupt,
              fmt::format("{} lies outside this instance's storage, {}", location, root));
}

std::vector<std::string> ObjectStore::List(const std::string& folder) {
  std::vector<std::string> keys;
  for (StoredObject& object : ListSized(folder)) keys.push_back(std::move(object.key));
  return keys;
}

}  // namespace lakana::storage
