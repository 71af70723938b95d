// A table's metadata file, in format version 1 or 2. All that the format defines survives a read
// and a write.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "iceberg/partition.h"
#include "iceberg/schema.h"

namespace lakana::iceberg {

inline constexpr const char* kMainBranch = "main";

struct Snapshot {
  std::int64_t id = 0;
  std::optional<std::int64_t> parent_id;
  std::int64_t sequence_number = 0;
  std::int64_t timestamp_ms = 0;
  std::string manifest_list;
  int schema_id = 0;
  std::map<std::string, std::string> summary;  // Always has `operation`.

  // Returns a number from the summary, such as `total-records`, or 0 if it is absent.
  std::int64_t Number(const std::string& key) const;
};

// A branch or a tag.
struct SnapshotRef {
  std::int64_t snapshot_id = 0;
  bool is_tag = false;
  std::optional<std::int64_t> max_ref_age_ms;
  std::optional<std::int64_t> max_snapshot_age_ms;
  std::optional<std::int64_t> min_snapshots_to_keep;

  bool operator==(const SnapshotRef& other) const = default;
};

struct SortField {
  int source_id = 0;
  std::string transform;
  bool descending = false;
  bool nulls_first = false;

  bool operator==(const SortField& other) const = default;
};

struct SortOrder {
  int id = 0;  // Order 0 is the unsorted order, with no fields.
  std::vector<SortField> fields;
};

// A table's or a partition's statistics, which we keep and never read.
struct StatisticsFile {
  std::int64_t snapshot_id = 0;
  std::string path;
  std::string rest;  // The entry's other members, as a JSON object.
};

// When a snapshot became the current one.
struct SnapshotLogEntry {
  std::int64_t timestamp_ms = 0;
  std::int64_t snapshot_id = 0;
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
  std::vector<Snapshot> snapshots;  // The snapshots of all branches, oldest first.
  std::optional<std::int64_t> current_snapshot_id;
  std::vector<MetadataLogEntry> metadata_log;
  int format_version = 2;  // A table of version 1 is written as 2 once it has a sequence number.
  std::vector<PartitionSpec> specs = {PartitionSpec{}};
  int default_spec_id = 0;
  int last_partition_id = kNeverPartitioned;
  std::vector<SortOrder> sort_orders = {SortOrder{}};
  int default_sort_order_id = 0;
  // Setting `current_snapshot_id` is enough: when the metadata is written, `main` follows it, and
  // the log gets an entry for it at `last_updated_ms`.
  std::map<std::string, SnapshotRef> refs;
  std::vector<SnapshotLogEntry> snapshot_log;  // Oldest first.
  std::vector<StatisticsFile> statistics;
  std::vector<StatisticsFile> partition_statistics;

  const Schema& CurrentSchema() const;
  const PartitionSpec& DefaultSpec() const;
  const Snapshot* CurrentSnapshot() const;
  // Each gives null for an unknown id.
  const Schema* FindSchema(int id) const;
  const PartitionSpec* FindSpec(int id) const;
  const Snapshot* FindSnapshot(std::int64_t id) const;
  // Counts the rows in the current snapshot's data files, without subtracting those in delete
  // files.
  std::int64_t Rows() const;

  // Makes these fields the current schema, reusing an identical schema if there is one. Columns
  // keep their docs. The identifier fields are kept as long as all of them are required. The
  // default sort order is dropped if it loses a column. `docs`, by field id, replaces the docs.
  void UseSchema(const std::vector<Field>& fields,
                 const std::optional<std::map<int, std::string>>& docs = std::nullopt);
  // Removes the snapshots, their refs and statistics, and the snapshot log up to the last of them.
  void RemoveSnapshots(const std::set<std::int64_t>& ids);
  // Starts the version that follows the one in `previous_file`. Time never steps back: if earlier
  // commits lie far ahead of `now_ms`, their times are set back instead.
  void Advance(const std::string& previous_file, std::int64_t now_ms);
};

std::string WriteMetadata(const TableMetadata& metadata);
// Throws kCorrupt, naming `path`.
TableMetadata ReadMetadata(std::string_view bytes, std::string_view path);

// JSON for the metadata and its parts, which the REST protocol uses too. The readers throw Error or
// Json's exceptions.
Json ToJson(const TableMetadata& metadata);
// A snapshot that names no schema gets `schema_id`.
Snapshot SnapshotFromJson(const Json& json, int schema_id);
SnapshotRef RefFromJson(const Json& json);
SortOrder SortOrderFromJson(const Json& json);
StatisticsFile StatisticsFromJson(const Json& json);

}  // namespace lakana::iceberg
