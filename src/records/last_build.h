// The run that built a table as it is now.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/objects.h"
#include "project/manifest/manifest.h"
#include "storage/object_store.h"

namespace lakana::records {

struct LastBuild {
  std::string manifest_hash;
  std::vector<std::string> overrides;          // Its `--var` values.
  std::map<std::string, std::int64_t> inputs;  // The version of each input, by object id.
  std::string asset;  // The asset's name then. The table may have been renamed since.
};

// Returns nothing if the table's current version wasn't written by an asset's build.
std::optional<LastBuild> FindLastBuild(db::Transaction& tx, const catalog::Object& object);

// Loads each manifest once.
class Manifests {
 public:
  explicit Manifests(storage::ObjectStore& store) : store_(store) {}

  // Returns null if the manifest can't be read.
  const project::Manifest* Find(const std::string& hash);

 private:
  storage::ObjectStore& store_;
  std::map<std::string, std::optional<project::Manifest>> loaded_;
};

}  // namespace lakana::records
