// A table's metadata file: its schemas and its snapshots. Unpartitioned, unsorted, one branch.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "iceberg/schema.h"

namespace lakana::iceberg {

struct Snapshot {
  std::int64_t id = 0;
  std::optional<std::int64_t> parent_id;
  std::int64_t sequence_number = 0;
  std::int64_t timestamp_ms = 0;
  std::string manifest_list;
  int schema_id = 0;
  std::map<std::string, std::string> summary;

  // A number of the summary, such as `total-records`; 0 if it is absent.
  std::int64_t Number(const std::string& key) const;
};

struct MetadataLogEntry {
  std::int64_t timestamp_ms = 0;
  std::string file;
};

struct TableMetadata {
  std::string uuid;
  std::string location;
  std::int64_t last_sequence_number = 0;
  std::int64_t last_updated_ms = 0;
  int last_column_id = 0;
  std::vector<Schema> schemas;
  int current_schema_id = 0;
  std::map<std::string, std::string> properties;
  std::vector<Snapshot> snapshots;  // Oldest first.
  std::optional<std::int64_t> current_snapshot_id;
  std::vector<MetadataLogEntry> metadata_log;

  const Schema& CurrentSchema() const;
  const Snapshot* CurrentSnapshot() const;
  std::int64_t Rows() const;

  // Makes these fields the current schema, adding one only if none is the same.
  void UseSchema(const std::vector<Field>& fields);
  // Starts the version that follows the one in `previous_file`. Time never steps back.
  void Advance(const std::string& previous_file, std::int64_t now_ms);
};

std::string WriteMetadata(const TableMetadata& metadata);
// Throws kCorrupt, naming `path`.
TableMetadata ReadMetadata(std::string_view bytes, std::string_view path);

}  // namespace lakana::iceberg
