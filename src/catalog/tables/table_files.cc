#include "catalog/tables/table_files.h"

#include <algorithm>
#include <iterator>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/clock.h"
#include "base/ids.h"
#include "base/log.h"
#include "base/text.h"
#include "catalog/tables/file_changes.h"
#include "catalog/tables/history.h"
#include "catalog/tables/manifest_merging.h"
#include "catalog/tables/manifests.h"
#include "iceberg/partitioning.h"
#include "iceberg/required.h"
#include "iceberg/shape.h"
#include "storage/checksums.h"

namespace lakana::catalog {
namespace {

using iceberg::EntryStatus;
using iceberg::FileContent;
using iceberg::ManifestEntry;
using iceberg::ManifestFile;
using iceberg::Snapshot;
using iceberg::TableMetadata;

struct Totals {
  int64_t files = 0;
  int64_t rows = 0;
  int64_t bytes = 0;
};

Totals Sum(const std::vector<ManifestEntry>& entries, EntryStatus status, FileContent content) {
  Totals totals;
  for (const ManifestEntry& entry : entries) {
    if (entry.status != status || entry.file.content != content) continue;
    totals = {totals.files + 1, totals.rows + entry.file.record_count,
              totals.bytes + entry.file.size_bytes};
  }
  return totals;
}

// What this snapshot adds and removes, and the totals that follow from its parent's.
void SummarizeChanges(Snapshot& snapshot, const Snapshot* parent, const TableUpdate& update,
                      const std::vector<ManifestEntry>& entries) {
  const Totals added = Sum(entries, EntryStatus::kAdded, FileContent::kData);
  const Totals deleted = Sum(entries, EntryStatus::kDeleted, FileContent::kData);
  const Totals positions = Sum(entries, EntryStatus::kDeleted, FileContent::kPositionDeletes);
  const Totals equalities = Sum(entries, EntryStatus::kDeleted, FileContent::kEqualityDeletes);
  const int64_t delete_files = positions.files + equalities.files;
  const int64_t removed_bytes = deleted.bytes + positions.bytes + equalities.bytes;
  const char* change = deleted.files + delete_files == 0 ? "append" : "overwrite";
  snapshot.summary = {{"operation", update.rewrite ? "replace" : change},
                      {"engine-name", kEngineName}};
  const auto put = [&](const char* key, int64_t number) {
    snapshot.summary[key] = std::to_string(number);
  };
  const auto put_total = [&](const char* key, int64_t more, int64_t fewer) {
    const bool anew = parent == nullptr || update.replace;
    put(key, more + (anew ? 0 : std::max<int64_t>(parent->Number(key) - fewer, 0)));
  };
  put("added-data-files", added.files);
  put("added-records", added.rows);
  put("added-files-size", added.bytes);
  if (deleted.files > 0) {
    put("deleted-data-files", deleted.files);
    put("deleted-records", deleted.rows);
  }
  if (deleted.files + delete_files > 0) put("removed-files-size", removed_bytes);
  if (delete_files > 0) put("removed-delete-files", delete_files);
  put_total("total-files-size", added.bytes, removed_bytes);
  put_total("total-position-deletes", 0, positions.rows);
  put_total("total-equality-deletes", 0, equalities.rows);
}

// Computes the totals that we rely on from the manifests, rather than trusting another writer's.
void SummarizeManifests(Snapshot& snapshot, const std::vector<ManifestFile>& manifests) {
  Totals data;
  Totals deletes;
  for (const ManifestFile& manifest : manifests) {
    Totals& totals = manifest.content == iceberg::ManifestContent::kData ? data : deletes;
    totals.files += manifest.added_files + manifest.existing_files;
    totals.rows += manifest.added_rows + manifest.existing_rows;
  }
  snapshot.summary["total-data-files"] = std::to_string(data.files);
  snapshot.summary["total-records"] = std::to_string(data.rows);
  snapshot.summary["total-delete-files"] = std::to_string(deletes.files);
}

void AddProperties(Snapshot& snapshot, const Snapshot* parent, const TableUpdate& update) {
  for (const auto& [name, value] : update.properties) snapshot.summary[name] = value;
  if (parent == nullptr || update.replace) return;
  for (const auto& property : parent->summary) {
    if (property.first.starts_with("lakana.")) snapshot.summary.insert(property);
  }
}

void NoteCarriedFiles(Snapshot& snapshot, const TableUpdate& update) {
  // Every later metadata file repeats the summary, so it must stay small.
  constexpr size_t kMostNames = 20;
  if (update.carried.empty() || update.carried.size() > kMostNames) return;
  // A reader would take a dropped 0.0 for a carried -0.0.
  for (const iceberg::Field& field : update.fields) {
    if (field.type.HoldsFloat() && std::ranges::count(update.dropped_by, field.id) > 0) return;
  }
  std::vector<std::string> names;
  for (const size_t position : update.carried) {
    const std::string& path = update.files.at(position).path;
    names.push_back(path.substr(path.rfind('/') + 1));
  }
  snapshot.summary[kCarriedFilesKey] = Join(names, ",");
  if (!update.dropped_by.empty())
    snapshot.summary[kDroppedByKey] = fmt::format("{}", fmt::join(update.dropped_by, ","));
}

void MarkDeleted(ManifestEntry& entry, int64_t snapshot_id) {
  entry.status = EntryStatus::kDeleted;
  entry.snapshot_id = snapshot_id;
  iceberg::DataFile& file = entry.file;
  file.column_sizes = file.value_counts = file.null_counts = file.nan_counts = {};
  file.lower_bounds = file.upper_bounds = {};
}

// Returns every live file's entry, marked as deleted. These entries are only a record, so damage
// doesn't stop a rebuild.
std::vector<ManifestEntry> RemoveAll(storage::ObjectStore& store, const TableMetadata& metadata,
                                     int64_t snapshot_id) {
  LiveFiles live;
  try {
    live = ListFiles(store, metadata);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kCorrupt) throw;
    LogDebug(error.message);
  }
  std::ranges::move(live.deletes, std::back_inserter(live.data));
  for (ManifestEntry& entry : live.data) MarkDeleted(entry, snapshot_id);
  return std::move(live.data);
}

// Takes the manifests that list any of `paths` out of `manifests`, and returns their live entries:
// deleted if among `paths`, else existing.
std::vector<ManifestEntry> Remove(storage::ObjectStore& store, std::set<std::string> paths,
                                  int64_t snapshot_id, std::vector<ManifestFile>& manifests) {
  std::vector<ManifestEntry> entries;
  // Recent files are the likeliest to change.
  for (size_t i = manifests.size(); i-- > 0 && !paths.empty();) {
    auto listed = ReadEntries(store, manifests[i]);
    std::erase_if(listed, [](auto& entry) { return entry.status == EntryStatus::kDeleted; });
    const size_t wanted = paths.size();
    for (ManifestEntry& entry : listed) {
      entry.status = EntryStatus::kExisting;
      if (paths.erase(entry.file.path) > 0) MarkDeleted(entry, snapshot_id);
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

// Writes the snapshot's manifests and manifest list.
Snapshot WriteSnapshot(storage::ObjectStore& store, const Object& object,
                       const TableMetadata& metadata, const TableUpdate& update) {
  Snapshot snapshot{.id = RandomPositive(),
                    .parent_id = metadata.current_snapshot_id,
                    .sequence_number = metadata.last_sequence_number + 1,
                    .timestamp_ms = metadata.last_updated_ms,
                    .schema_id = metadata.current_schema_id};
  std::vector<ManifestEntry> entries;
  std::vector<ManifestFile> manifests;
  const Snapshot* parent = metadata.CurrentSnapshot();
  if (update.replace) {
    entries = RemoveAll(store, metadata, snapshot.id);
  } else {
    if (parent != nullptr) manifests = ReadManifests(store, *parent);
    // Check the count first, or our new totals would make a damaged list look intact.
    if (parent != nullptr) CheckRowCount(*parent, manifests);
    std::erase_if(manifests, [](auto& manifest) {
      return manifest.added_files + manifest.existing_files == 0;
    });
    entries = Remove(store, {update.removed.begin(), update.removed.end()}, snapshot.id, manifests);
    MergeManifests(store, object, metadata, snapshot, manifests);
  }
  for (const iceberg::DataFile& file : update.files) {
    const auto older = update.sequence_numbers.find(file.path);
    entries.push_back(
        {.status = EntryStatus::kAdded,
         .snapshot_id = snapshot.id,
         .sequence_number = older != update.sequence_numbers.end() ? older->second : 0,
         .file = file});
  }
  SummarizeChanges(snapshot, parent, update, entries);
  AddProperties(snapshot, parent, update);
  NoteCarriedFiles(snapshot, update);
  // Other readers fail on a manifest whose spec has lost a column, even if nothing in it is live.
  std::erase_if(entries, [&](const ManifestEntry& entry) {
    return entry.status == EntryStatus::kDeleted &&
           !iceberg::FitsColumns(iceberg::SpecOf(metadata, entry.file.spec_id), update.fields);
  });
  std::ranges::move(PutManifests(store, object, metadata, snapshot, std::move(entries)),
                    std::back_inserter(manifests));
  SummarizeManifests(snapshot, manifests);
  snapshot.manifest_list = store.Location(PutManifestList(store, object, snapshot, manifests));
  return snapshot;
}

}  // namespace

TableMetadata LoadMetadata(storage::ObjectStore& store, const Object& object) {
  if (object.metadata_key.empty()) {
    return {.uuid = NewUuid(),
            .location = store.Location(object.id),
            .properties = {{"write.parquet.compression-codec", "zstd"}}};
  }
  return iceberg::ReadMetadata(storage::GetWhole(store, object.metadata_key),
                               store.Location(object.metadata_key));
}

iceberg::TableColumns LoadColumns(storage::ObjectStore& store, const Object& object) {
  if (object.metadata_key.empty()) return {};
  return iceberg::ReadColumns(storage::GetWhole(store, object.metadata_key),
                              store.Location(object.metadata_key));
}

void AdoptDataFiles(storage::ObjectStore& store, const Object& object,
                    std::vector<iceberg::DataFile>& files) {
  for (iceberg::DataFile& file : files) {
    const std::string stem = fmt::format("{}/data/{}", object.id, NewId());
    file.path = store.Location(storage::AdoptWithChecksum(store, stem, ".parquet", file.path));
  }
}

std::string UuidOf(const Object& object) {
  std::string uuid = object.id;
  for (const size_t at : {8, 13, 18, 23}) uuid.insert(at, 1, '-');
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
  iceberg::CheckShape(update.fields);
  metadata.Advance(object.metadata_key.empty() ? "" : store.Location(object.metadata_key),
                   NowMillis());
  OwnMetadata(store, object, metadata);
  metadata.UseSchema(
      update.rewrite ? update.fields : iceberg::KeepRequired(metadata, update.fields, update.files),
      update.docs);
  iceberg::FitDefaultSpec(metadata, update.fields);
  metadata.last_column_id = std::max(metadata.last_column_id, update.last_column_id);
  if (update.replace || !update.files.empty() || !update.removed.empty() ||
      !update.properties.empty()) {
    Snapshot snapshot = WriteSnapshot(store, object, metadata, update);
    metadata.current_snapshot_id = snapshot.id;
    metadata.last_sequence_number = snapshot.sequence_number;
    metadata.snapshots.push_back(std::move(snapshot));
    BoundHistory(metadata);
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

int64_t MetadataNumber(std::string_view key) {
  key.remove_prefix(key.rfind('/') + 1);
  return ParseInteger(key.substr(0, key.find('-'))).value_or(-1);
}

std::string PutMetadata(storage::ObjectStore& store, const Object& object,
                        const TableMetadata& metadata) {
  // Relocation writes files without a new version, so the version alone could repeat a number.
  const int64_t number = std::max(object.version, MetadataNumber(object.metadata_key) + 1);
  const std::string stem = fmt::format("{}/metadata/{:05}-{}", object.id, number, NewUuid());
  return storage::PutWithChecksum(store, stem, ".metadata.json", iceberg::WriteMetadata(metadata));
}

}  // namespace lakana::catalog
