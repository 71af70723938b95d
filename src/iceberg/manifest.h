// Manifests, which list data files, and manifest lists. Unpartitioned, format version 2.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "iceberg/schema.h"

namespace lakana::iceberg {

struct DataFile {
  std::string path;
  std::int64_t record_count = 0;
  std::int64_t size_bytes = 0;
  // By field id. What is missing is unknown.
  std::map<int, std::int64_t> column_sizes;
  std::map<int, std::int64_t> value_counts;
  std::map<int, std::int64_t> null_counts;
  std::map<int, std::int64_t> nan_counts;
  std::map<int, std::string> lower_bounds;
  std::map<int, std::string> upper_bounds;
};

enum class EntryStatus : std::uint8_t { kExisting, kAdded, kDeleted };

struct ManifestEntry {
  EntryStatus status = EntryStatus::kAdded;
  std::int64_t snapshot_id = 0;
  // An added entry has none in its file: it inherits its manifest's.
  std::int64_t sequence_number = 0;
  std::int64_t file_sequence_number = 0;
  DataFile file;
};

// A row of a manifest list.
struct ManifestFile {
  std::string path;
  std::int64_t length = 0;
  std::int64_t sequence_number = 0;
  std::int64_t min_sequence_number = 0;
  std::int64_t added_snapshot_id = 0;
  std::int64_t added_files = 0;
  std::int64_t existing_files = 0;
  std::int64_t deleted_files = 0;
  std::int64_t added_rows = 0;
  std::int64_t existing_rows = 0;
  std::int64_t deleted_rows = 0;
};

struct Snapshot;

std::string WriteManifest(const Schema& schema, const std::vector<ManifestEntry>& entries);
std::string WriteManifestList(const Snapshot& snapshot, const std::vector<ManifestFile>& manifests);

// Both throw kCorrupt, naming the file, for what is damaged or what we can't read correctly.
std::vector<ManifestEntry> ReadManifest(std::string_view bytes, const ManifestFile& manifest);
std::vector<ManifestFile> ReadManifestList(std::string_view bytes, std::string_view path);

}  // namespace lakana::iceberg
