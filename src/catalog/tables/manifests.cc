#include "catalog/tables/manifests.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/ids.h"
#include "iceberg/manifests/partition_record.h"
#include "storage/checksums.h"

namespace lakana::catalog {

using iceberg::EntryStatus;
using iceberg::ManifestEntry;
using iceberg::ManifestFile;

std::vector<ManifestFile> ReadManifests(storage::ObjectStore& store,
                                        const iceberg::Snapshot& snapshot) {
  std::vector<ManifestFile> manifests = iceberg::ReadManifestList(
      storage::GetWhole(store, store.KeyOf(snapshot.manifest_list)), snapshot.manifest_list);
  for (ManifestFile& manifest : manifests) {
    if (!manifest.counted) manifest.Count(ReadEntries(store, manifest));
  }
  return manifests;
}

void CheckRowCount(const iceberg::Snapshot& snapshot, const std::vector<ManifestFile>& manifests) {
  int64_t rows = 0;
  for (const ManifestFile& manifest : manifests) {
    if (manifest.content == iceberg::ManifestContent::kData)
      rows += manifest.added_rows + manifest.existing_rows;
  }
  if (!snapshot.summary.contains("total-records") || rows == snapshot.Number("total-records"))
    return;
  throw Error(ErrorKind::kCorrupt,
              fmt::format("{} lists {} rows, but its snapshot has {}", snapshot.manifest_list, rows,
                          snapshot.Number("total-records")));
}

std::vector<ManifestEntry> ReadEntries(storage::ObjectStore& store, const ManifestFile& manifest) {
  return iceberg::ReadManifest(storage::GetWhole(store, store.KeyOf(manifest.path)), manifest);
}

ManifestFile PutManifest(storage::ObjectStore& store, const Object& object,
                         const iceberg::TableMetadata& metadata, const iceberg::Snapshot& snapshot,
                         const std::vector<ManifestEntry>& entries) {
  const iceberg::DataFile& first = entries.at(0).file;
  ManifestFile manifest{.sequence_number = snapshot.sequence_number,
                        .min_sequence_number = snapshot.sequence_number,
                        .added_snapshot_id = snapshot.id,
                        .spec_id = first.spec_id,
                        .content = first.IsDeletes() ? iceberg::ManifestContent::kDeletes
                                                     : iceberg::ManifestContent::kData};
  manifest.partitions = iceberg::PartitionRecord(metadata, first.spec_id).Summarize(entries);
  manifest.summarized =
      manifest.partitions.size() == metadata.FindSpec(first.spec_id)->fields.size();
  manifest.Count(entries);
  for (const ManifestEntry& entry : entries) {
    const bool inherits = entry.status == EntryStatus::kAdded && entry.sequence_number == 0;
    if (entry.status != EntryStatus::kDeleted && !inherits)
      manifest.min_sequence_number = std::min(manifest.min_sequence_number, entry.sequence_number);
  }
  const std::string bytes = iceberg::WriteManifest(metadata, manifest, entries);
  manifest.length = std::ssize(bytes);
  const std::string stem = fmt::format("{}/metadata/{}", object.id, NewId());
  manifest.path = store.Location(storage::PutWithChecksum(store, stem, "-m0.avro", bytes));
  return manifest;
}

std::vector<ManifestFile> PutManifests(storage::ObjectStore& store, const Object& object,
                                       const iceberg::TableMetadata& metadata,
                                       const iceberg::Snapshot& snapshot,
                                       std::vector<ManifestEntry> entries) {
  // This limit bounds the memory needed to write or read one manifest.
  constexpr size_t kMostEntries = 2'000;
  std::map<std::pair<bool, int>, std::vector<ManifestEntry>> groups;
  std::vector<ManifestFile> manifests;
  const auto put = [&](std::vector<ManifestEntry>& group) {
    manifests.push_back(PutManifest(store, object, metadata, snapshot, group));
    group.clear();
  };
  for (ManifestEntry& entry : entries) {
    std::vector<ManifestEntry>& group = groups[{entry.file.IsDeletes(), entry.file.spec_id}];
    if (group.size() == kMostEntries) put(group);
    group.push_back(std::move(entry));
  }
  for (auto& [kind, group] : groups) put(group);
  return manifests;
}

std::string PutManifestList(storage::ObjectStore& store, const Object& object,
                            const iceberg::Snapshot& snapshot,
                            const std::vector<ManifestFile>& manifests) {
  return storage::PutWithChecksum(store, fmt::format("{}/metadata/snap-{}", object.id, snapshot.id),
                                  ".avro", iceberg::WriteManifestList(snapshot, manifests));
}

}  // namespace lakana::catalog
