#include "maintenance/used_files.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/log.h"
#include "catalog/staging.h"
#include "catalog/tables/clone_metadata.h"
#include "catalog/tables/manifests.h"
#include "catalog/tables/table_files.h"
#include "catalog/undrop.h"
#include "sources/ledger.h"
#include "storage/checksums.h"

namespace lakana::maintenance {
namespace {

enum class Holder : uint8_t { kCatalog, kRun, kCheck, kUndrop };

struct Pointer {
  catalog::Environment environment;
  catalog::Object table;
  Holder holder = Holder::kCatalog;
};

void AddChecks(db::Transaction& tx, const catalog::Environment& environment,
               std::vector<Pointer>& pointers, std::unordered_set<std::string>& kept_rows) {
  for (const db::Row& row :
       tx.Query("SELECT c.rows_key, c.inputs FROM check_results c JOIN runs r ON r.id = c.run_id "
                "WHERE c.rows_key <> '' AND r.environment_id = ?",
                {environment.id})) {
    kept_rows.insert(row[0].Text());
    for (const Json& input : ParseJson(row[1].Text(), "a check's inputs"))
      pointers.push_back({environment, catalog::ObjectFromJson(input.at(0)), Holder::kCheck});
  }
}

// A file that was truncated between two blocks still parses, so its entries must be counted.
void RequireAll(const std::string& path, int64_t found, int64_t expected) {
  if (found >= expected) return;
  throw Error(ErrorKind::kCorrupt,
              fmt::format("{} lists {} of its {} files", path, found, expected));
}

}  // namespace

UsedFiles::UsedFiles(storage::ObjectStore& store, const std::vector<storage::StoredObject>& listed,
                     const SnapshotsByTable& ignored, const Cancellation& cancel)
    : store_(store), ignored_(ignored), cancel_(cancel) {
  for (const storage::StoredObject& object : listed) listed_.insert(object.key);
}

void UsedFiles::Mark(db::Database& database) {
  std::vector<Pointer> pointers;
  database.Read([&](db::Transaction& tx) {
    for (const catalog::Environment& environment : catalog::ListEnvironments(tx)) {
      if (environment.storage_root != store_.root()) continue;
      for (catalog::Object& object : catalog::ListObjects(tx, environment))
        pointers.push_back({environment, std::move(object)});
      for (catalog::Object& object : catalog::ListStagedObjects(tx, environment))
        pointers.push_back({environment, std::move(object), Holder::kRun});
      for (catalog::Recoverable& each : catalog::ListRecoverable(tx, environment))
        pointers.push_back({environment, std::move(each.object), Holder::kUndrop});
      AddChecks(tx, environment, pointers, used_);
    }
  });
  for (const auto& [environment, table, holder] : pointers) {
    if (table.IsArtifact() || table.metadata_key.empty()) continue;
    folders_.insert(table.id);
    try {
      MarkTable(table, holder == Holder::kCatalog);
    } catch (const Error& error) {
      cancel_.Check();
      // This happens after the instance has moved, for example. The check can't run again,
      // whichever files are kept. And deleting a damaged table must let collections go on.
      if ((holder == Holder::kCheck || holder == Holder::kUndrop) &&
          error.kind == ErrorKind::kCorrupt) {
        LogDebug(error.message);
      } else {
        damage_.push_back(
            {environment, table.name, error.message, error.kind == ErrorKind::kStorage});
      }
    }
  }
}

bool UsedFiles::Outranks(const std::string& key) const {
  const auto current = numbers_.find(key.substr(0, key.find('/')));
  return storage::IsMetadataKey(key) && storage::HasChecksum(key) && !current_.contains(key) &&
         current != numbers_.end() && catalog::MetadataNumber(key) >= current->second;
}

void UsedFiles::MarkTable(const catalog::Object& table, bool is_published) {
  if (is_published) {
    published_.insert(table.metadata_key);
    current_.insert(table.metadata_key);
    numbers_[table.id] = catalog::MetadataNumber(table.metadata_key);
    if (const auto copy = catalog::MetadataCopyKey(table)) {
      used_.insert(*copy);
      published_.insert(*copy);
    }
  }
  if (followed_.contains(table.metadata_key)) return;
  Require(table.metadata_key);
  const iceberg::TableMetadata metadata = catalog::LoadMetadata(store_, table);
  for (const iceberg::MetadataLogEntry& entry : metadata.metadata_log) {
    used_.insert(store_.KeyOf(entry.file));
    if (is_published) published_.insert(store_.KeyOf(entry.file));
  }
  for (const auto* files : {&metadata.statistics, &metadata.partition_statistics}) {
    for (const iceberg::StatisticsFile& file : *files) used_.insert(store_.KeyOf(file.path));
  }
  const auto ignored = ignored_.find(table.id);
  const bool is_whole = ignored == ignored_.end();
  for (const iceberg::Snapshot& snapshot : metadata.snapshots) {
    if (is_whole || !ignored->second.contains(snapshot.id)) MarkSnapshot(snapshot);
  }
  if (is_whole) followed_.insert(table.metadata_key);
}

void UsedFiles::MarkSnapshot(const iceberg::Snapshot& snapshot) {
  for (std::string& key : sources::LedgerKeys(snapshot)) used_.insert(std::move(key));
  const std::string key = store_.KeyOf(snapshot.manifest_list);
  if (followed_.contains(key)) return;
  cancel_.Check();
  Require(key);
  int64_t files = 0;
  for (const iceberg::ManifestFile& manifest : catalog::ReadManifests(store_, snapshot)) {
    MarkManifest(manifest);
    files += manifest.added_files + manifest.existing_files;
  }
  RequireAll(snapshot.manifest_list, files,
             snapshot.Number("total-data-files") + snapshot.Number("total-delete-files"));
  followed_.insert(key);
}

void UsedFiles::MarkManifest(const iceberg::ManifestFile& manifest) {
  const std::string key = store_.KeyOf(manifest.path);
  if (followed_.contains(key)) return;
  Require(key);
  int64_t files = 0;
  for (const iceberg::ManifestEntry& entry : catalog::ReadEntries(store_, manifest)) {
    if (entry.status == iceberg::EntryStatus::kDeleted) continue;
    // A path with a flipped bit names no file, and leaves the real one unmarked.
    Require(store_.KeyOf(entry.file.path));
    ++files;
  }
  RequireAll(manifest.path, files, manifest.added_files + manifest.existing_files);
  followed_.insert(key);
}

void UsedFiles::Require(const std::string& key) {
  used_.insert(key);
  if (listed_.contains(key)) return;
  if (!store_.Exists(key)) throw Error(ErrorKind::kCorrupt, store_.Location(key) + " is missing");
  listed_.insert(key);
}

}  // namespace lakana::maintenance
