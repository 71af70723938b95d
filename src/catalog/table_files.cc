#include "catalog/table_files.h"

#include <algorithm>
#include <iterator>
#include <set>

#include <fmt/format.h>

#include "base/clock.h"
#include "base/ids.h"
#include "engine/scan.h"
#include "iceberg/required.h"

namespace lakana::catalog {
namespace {

using iceberg::EntryStatus;
using iceberg::ManifestEntry;
using iceberg::ManifestFile;
using iceberg::Snapshot;
using iceberg::TableMetadata;

constexpr const char* kEngineName = "lakana";

std::vector<ManifestFile> Manifests(storage::ObjectStore& store, const TableMetadata& metadata) {
  const Snapshot* snapshot = metadata.CurrentSnapshot();
  if (snapshot == nullptr) return {};
  return iceberg::ReadManifestList(store.Get(store.KeyOf(snapshot->manifest_list)),
                                   snapshot->manifest_list);
}

struct Totals {
  int64_t files = 0;
  int64_t rows = 0;
  int64_t bytes = 0;
};

Totals Sum(const std::vector<ManifestEntry>& entries, EntryStatus status) {
  Totals totals;
  for (const ManifestEntry& entry : entries) {
    if (entry.status != status) continue;
    totals = {totals.files + 1, totals.rows + entry.file.record_count,
              totals.bytes + entry.file.size_bytes};
  }
  return totals;
}

void Summarize(Snapshot& snapshot, const Snapshot* parent, const Totals& added,
               const Totals& deleted) {
  snapshot.summary = {{"operation", deleted.files == 0 ? "append" : "overwrite"},
                      {"engine-name", kEngineName},
                      {"total-delete-files", "0"},
                      {"total-position-deletes", "0"},
                      {"total-equality-deletes", "0"}};
  const auto put = [&](const std::string& what, const char* removal, int64_t more, int64_t fewer) {
    const int64_t before = parent != nullptr ? parent->Number("total-" + what) : 0;
    snapshot.summary["added-" + what] = std::to_string(more);
    if (deleted.files > 0) snapshot.summary[removal + what] = std::to_string(fewer);
    snapshot.summary["total-" + what] = std::to_string(before + more - fewer);
  };
  put("data-files", "deleted-", added.files, deleted.files);
  put("records", "deleted-", added.rows, deleted.rows);
  put("files-size", "removed-", added.bytes, deleted.bytes);
}

void AddProperties(Snapshot& snapshot, const Snapshot* parent, const TableUpdate& update) {
  for (const auto& [name, value] : update.properties) snapshot.summary[name] = value;
  if (parent == nullptr || update.replace) return;
  for (const auto& property : parent->summary) {
    if (property.first.starts_with("lakana.")) snapshot.summary.insert(property);
  }
}

ManifestEntry Deleted(const ManifestEntry& old, int64_t snapshot_id) {
  return {EntryStatus::kDeleted, snapshot_id, old.sequence_number, old.file_sequence_number,
          iceberg::DataFile{old.file.path, old.file.record_count, old.file.size_bytes}};
}

// Takes the manifests that list any of `paths` out of `manifests`, and returns their live entries:
// deleted if among `paths`, else existing.
std::vector<ManifestEntry> Remove(storage::ObjectStore& store, std::set<std::string> paths,
                                  int64_t snapshot_id, std::vector<ManifestFile>& manifests) {
  std::vector<ManifestEntry> entries;
  // Recent files are the likeliest to change.
  for (size_t i = manifests.size(); i-- > 0 && !paths.empty();) {
    auto listed = iceberg::ReadManifest(store.Get(store.KeyOf(manifests[i].path)), manifests[i]);
    std::erase_if(listed, [](auto& entry) { return entry.status == EntryStatus::kDeleted; });
    const size_t wanted = paths.size();
    for (ManifestEntry& entry : listed) {
      entry.status = EntryStatus::kExisting;
      if (paths.erase(entry.file.path) > 0) entry = Deleted(entry, snapshot_id);
    }
    if (paths.size() == wanted) continue;
    entries.insert(entries.end(), std::make_move_iterator(listed.begin()),
                   std::make_move_iterator(listed.end()));
    manifests.erase(manifests.begin() + static_cast<ptrdiff_t>(i));
  }
  if (!paths.empty()) {
    throw Error(ErrorKind::kCommitConflict,
                fmt::format("the table no longer has the file {}", *paths.begin()));
  }
  return entries;
}

// Writes the snapshot's manifest and manifest list.
Snapshot WriteSnapshot(storage::ObjectStore& store, const Object& object,
                       const TableMetadata& metadata, const TableUpdate& update) {
  Snapshot snapshot{.id = RandomPositive(),
                    .parent_id = metadata.current_snapshot_id,
                    .sequence_number = metadata.last_sequence_number + 1,
                    .timestamp_ms = metadata.last_updated_ms,
                    .schema_id = metadata.current_schema_id};
  std::vector<ManifestEntry> entries;
  std::vector<ManifestFile> manifests;
  if (update.replace) {
    for (const ManifestEntry& old : LiveEntries(store, metadata))
      entries.push_back(Deleted(old, snapshot.id));
  } else {
    manifests = Manifests(store, metadata);
    std::erase_if(manifests, [](auto& manifest) {
      return manifest.added_files + manifest.existing_files == 0;
    });
    entries = Remove(store, {update.removed.begin(), update.removed.end()}, snapshot.id, manifests);
  }
  int64_t oldest = snapshot.sequence_number;
  for (const ManifestEntry& entry : entries) {
    if (entry.status == EntryStatus::kExisting) oldest = std::min(oldest, entry.sequence_number);
  }
  for (const iceberg::DataFile& file : update.files) {
    entries.push_back({.status = EntryStatus::kAdded, .snapshot_id = snapshot.id, .file = file});
  }
  const Totals added = Sum(entries, EntryStatus::kAdded);
  const Totals existing = Sum(entries, EntryStatus::kExisting);
  const Totals deleted = Sum(entries, EntryStatus::kDeleted);
  Summarize(snapshot, metadata.CurrentSnapshot(), added, deleted);
  AddProperties(snapshot, metadata.CurrentSnapshot(), update);

  if (!entries.empty()) {
    const std::string key = fmt::format("{}/metadata/{}-m0.avro", object.id, NewId());
    const std::string bytes = iceberg::WriteManifest(metadata.CurrentSchema(), entries);
    store.Put(key, bytes);
    manifests.push_back({.path = store.Location(key),
                         .length = static_cast<int64_t>(bytes.size()),
                         .sequence_number = snapshot.sequence_number,
                         .min_sequence_number = oldest,
                         .added_snapshot_id = snapshot.id,
                         .added_files = added.files,
                         .existing_files = existing.files,
                         .deleted_files = deleted.files,
                         .added_rows = added.rows,
                         .existing_rows = existing.rows,
                         .deleted_rows = deleted.rows});
  }
  const std::string key = fmt::format("{}/metadata/snap-{}.avro", object.id, snapshot.id);
  store.Put(key, iceberg::WriteManifestList(snapshot, manifests));
  snapshot.manifest_list = store.Location(key);
  return snapshot;
}

}  // namespace

TableMetadata LoadMetadata(storage::ObjectStore& store, const Object& object) {
  if (object.metadata_key.empty()) {
    return {.uuid = NewUuid(),
            .location = store.Location(object.id),
            .properties = {{"write.parquet.compression-codec", "zstd"}}};
  }
  return iceberg::ReadMetadata(store.Get(object.metadata_key), store.Location(object.metadata_key));
}

std::vector<ManifestEntry> LiveEntries(storage::ObjectStore& store, const TableMetadata& metadata) {
  std::vector<ManifestEntry> live;
  int64_t rows = 0;
  for (const ManifestFile& manifest : Manifests(store, metadata)) {
    for (ManifestEntry& entry :
         iceberg::ReadManifest(store.Get(store.KeyOf(manifest.path)), manifest)) {
      if (entry.status == EntryStatus::kDeleted) continue;
      rows += entry.file.record_count;
      live.push_back(std::move(entry));
    }
  }
  if (rows != metadata.Rows()) {
    throw Error(ErrorKind::kCorrupt,
                fmt::format("{} lists {} rows, but its snapshot has {}",
                            metadata.CurrentSnapshot()->manifest_list, rows, metadata.Rows()));
  }
  std::ranges::stable_sort(live, {}, &ManifestEntry::sequence_number);
  return live;
}

std::string ScanTable(storage::ObjectStore& store, const TableMetadata& metadata) {
  return ScanEntries(store, metadata, LiveEntries(store, metadata));
}

std::string ScanEntries(storage::ObjectStore& store, const TableMetadata& metadata,
                        const std::vector<ManifestEntry>& entries) {
  std::set<int64_t> alike;  // The snapshots whose files hold just today's columns.
  for (const Snapshot& snapshot : metadata.snapshots) {
    const auto writer = snapshot.summary.find("engine-name");
    if (snapshot.schema_id == metadata.current_schema_id && writer != snapshot.summary.end() &&
        writer->second == kEngineName) {
      alike.insert(snapshot.id);
    }
  }
  std::vector<std::string> keys;
  bool as_written = true;
  for (const ManifestEntry& entry : entries) {
    keys.push_back(store.KeyOf(entry.file.path));
    as_written = as_written && alike.contains(entry.snapshot_id);
  }
  store.Prefetch(keys);
  std::vector<std::filesystem::path> paths;
  paths.reserve(keys.size());
  for (const std::string& key : keys) paths.push_back(store.LocalPath(key));
  return engine::ScanFiles(metadata.CurrentSchema().fields, paths, as_written);
}

void AdoptDataFiles(storage::ObjectStore& store, const Object& object,
                    std::vector<iceberg::DataFile>& files) {
  for (iceberg::DataFile& file : files) {
    const std::string key = fmt::format("{}/data/{}.parquet", object.id, NewId());
    store.Adopt(key, file.path);
    file.path = store.Location(key);
  }
}

std::string UuidOf(const Object& object) {
  std::string uuid = object.id;
  for (const size_t at : {8, 13, 18, 23}) uuid.insert(at, "-");
  return uuid;
}

void OwnMetadata(storage::ObjectStore& store, const Object& object, TableMetadata& metadata) {
  if (!metadata.location.ends_with("/" + object.id)) {
    metadata.uuid = UuidOf(object);
    metadata.metadata_log.clear();
  }
  metadata.location = store.Location(object.id);
}

Object StageTable(storage::ObjectStore& store, Object object, TableMetadata metadata,
                  const TableUpdate& update) {
  metadata.Advance(object.metadata_key.empty() ? "" : store.Location(object.metadata_key),
                   NowMillis());
  OwnMetadata(store, object, metadata);
  metadata.UseSchema(iceberg::KeepRequired(metadata, update.fields, update.files));
  metadata.last_column_id = std::max(metadata.last_column_id, update.last_column_id);
  if (update.replace || !update.files.empty() || !update.removed.empty() ||
      !update.properties.empty()) {
    Snapshot snapshot = WriteSnapshot(store, object, metadata, update);
    metadata.current_snapshot_id = snapshot.id;
    metadata.last_sequence_number = snapshot.sequence_number;
    metadata.snapshots.push_back(std::move(snapshot));
  }
  object.kind = ObjectKind::kTable;
  object.view_sql.clear();
  object.view_inputs.clear();
  object.metadata_key = PutMetadata(store, object, metadata);

  // The manifests share the metadata file's folder.
  std::vector<std::string> keys = {object.metadata_key};
  for (const iceberg::DataFile& file : update.files) keys.push_back(store.KeyOf(file.path));
  store.Flush(keys);
  return object;
}

std::string PutMetadata(storage::ObjectStore& store, const Object& object,
                        const TableMetadata& metadata) {
  std::string key =
      fmt::format("{}/metadata/{:05}-{}.metadata.json", object.id, object.version, NewUuid());
  store.Put(key, iceberg::WriteMetadata(metadata));
  return key;
}

}  // namespace lakana::catalog
