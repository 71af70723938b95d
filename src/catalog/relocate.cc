#include "catalog/relocate.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/clock.h"
#include "base/ids.h"
#include "base/log.h"
#include "catalog/table_files.h"

namespace lakana::catalog {
namespace {

class Relocation {
 public:
  Relocation(storage::ObjectStore& store, const Object& object)
      : store_(store),
        object_(object),
        metadata_(LoadMetadata(store, object)),
        old_root_(metadata_.location.substr(0, metadata_.location.rfind('/') + 1)) {}

  // Returns the key of the table's metadata.
  std::string Run() {
    if (old_root_ == store_.Location("")) return object_.metadata_key;
    for (iceberg::Snapshot& snapshot : metadata_.snapshots) {
      auto manifests = iceberg::ReadManifestList(store_.Get(Key(snapshot.manifest_list)),
                                                 snapshot.manifest_list);
      for (iceberg::ManifestFile& manifest : manifests) manifest = Moved(manifest, snapshot);
      snapshot.manifest_list = Put(iceberg::WriteManifestList(snapshot, manifests));
    }
    // Older metadata files name the old place.
    metadata_.metadata_log.clear();
    metadata_.Advance("", NowMillis());
    OwnMetadata(store_, object_, metadata_);
    const std::string key = PutMetadata(store_, object_, metadata_);
    store_.Flush({key});
    return key;
  }

 private:
  std::string Key(const std::string& old_location) const {
    if (!old_location.starts_with(old_root_)) {
      throw Error(ErrorKind::kCorrupt,
                  fmt::format("{} lies outside its table's storage", old_location));
    }
    return old_location.substr(old_root_.size());
  }

  std::string Put(const std::string& bytes) {
    const std::string key = fmt::format("{}/metadata/{}.avro", object_.id, NewId());
    store_.Put(key, bytes);
    return store_.Location(key);
  }

  // A manifest is met first in the snapshot that added it, whose schema it has.
  const iceberg::ManifestFile& Moved(const iceberg::ManifestFile& old,
                                     const iceberg::Snapshot& snapshot) {
    const auto [moved, first] = moved_.try_emplace(old.path, old);
    if (!first) return moved->second;
    auto entries = iceberg::ReadManifest(store_.Get(Key(old.path)), old);
    for (auto& entry : entries) entry.file.path = store_.Location(Key(entry.file.path));
    const auto schema =
        std::ranges::find(metadata_.schemas, snapshot.schema_id, &iceberg::Schema::id);
    const std::string bytes = iceberg::WriteManifest(
        schema != metadata_.schemas.end() ? *schema : metadata_.CurrentSchema(), entries);
    moved->second.path = Put(bytes);
    moved->second.length = static_cast<int64_t>(bytes.size());
    return moved->second;
  }

  storage::ObjectStore& store_;
  const Object& object_;
  iceberg::TableMetadata metadata_;
  const std::string old_root_;  // A table's files may lie in other tables' folders.
  std::map<std::string, iceberg::ManifestFile> moved_;
};

}  // namespace

void RelocateTables(db::Database& database, storage::ObjectStore& store) {
  std::vector<Object> objects;
  database.Read([&](db::Transaction& tx) {
    for (const Environment& environment : ListEnvironments(tx)) {
      if (environment.storage_root != store.root()) continue;
      std::ranges::move(ListObjects(tx, environment), std::back_inserter(objects));
    }
  });
  for (const Object& object : objects) {
    if (object.metadata_key.empty() || object.IsArtifact()) continue;
    std::string key;
    try {
      key = Relocation(store, object).Run();
    } catch (const Error& error) {
      // One damaged table mustn't lock the user out of the others. A full disk must stop us.
      if (error.kind != ErrorKind::kCorrupt && !error.message.starts_with("can't open")) throw;
      LogWarning(fmt::format("`{}` can't be read here: {}", object.name, error.message));
      continue;
    }
    database.Write([&](db::Transaction& tx) {
      tx.Execute("UPDATE objects SET metadata_key = ? WHERE id = ?", {key, object.id});
    });
  }
}

}  // namespace lakana::catalog
