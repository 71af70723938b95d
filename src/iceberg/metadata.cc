#include "iceberg/metadata.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

namespace lakana::iceberg {
namespace {

constexpr size_t kMetadataLogLength = 100;
constexpr int kNeverPartitioned = 999;

Json ToJson(const Snapshot& snapshot) {
  Json json;
  json["snapshot-id"] = snapshot.id;
  if (snapshot.parent_id) json["parent-snapshot-id"] = *snapshot.parent_id;
  json["sequence-number"] = snapshot.sequence_number;
  json["timestamp-ms"] = snapshot.timestamp_ms;
  json["manifest-list"] = snapshot.manifest_list;
  json["schema-id"] = snapshot.schema_id;
  json["summary"] = snapshot.summary;
  return json;
}

TableMetadata FromJson(const Json& json) {
  if (json.at("format-version") != 2) {
    throw Error(ErrorKind::kCorrupt, "only version 2 of Iceberg's format is supported");
  }
  TableMetadata metadata{.uuid = json.at("table-uuid"),
                         .location = json.at("location"),
                         .last_sequence_number = json.at("last-sequence-number"),
                         .last_updated_ms = json.at("last-updated-ms"),
                         .last_column_id = json.at("last-column-id"),
                         .current_schema_id = json.at("current-schema-id"),
                         .properties = json.at("properties"),
                         .current_snapshot_id = Member<int64_t>(json, "current-snapshot-id")};
  if (metadata.current_snapshot_id == -1) metadata.current_snapshot_id.reset();
  for (const Json& schema : json.at("schemas")) metadata.schemas.push_back(SchemaFromJson(schema));
  for (const Json& snapshot : json.at("snapshots")) {
    metadata.snapshots.push_back(
        {snapshot.at("snapshot-id"), Member<int64_t>(snapshot, "parent-snapshot-id"),
         snapshot.at("sequence-number"), snapshot.at("timestamp-ms"), snapshot.at("manifest-list"),
         snapshot.at("schema-id"), snapshot.at("summary")});
  }
  for (const Json& entry : json.at("metadata-log")) {
    metadata.metadata_log.push_back({entry.at("timestamp-ms"), entry.at("metadata-file")});
  }
  metadata.CurrentSchema();
  if (metadata.current_snapshot_id && metadata.CurrentSnapshot() == nullptr) {
    throw Error(ErrorKind::kCorrupt, "its current snapshot is missing");
  }
  return metadata;
}

}  // namespace

int64_t Snapshot::Number(const std::string& key) const {
  const auto found = summary.find(key);
  return found == summary.end() ? 0 : ParseInteger(found->second).value_or(0);
}

const Schema& TableMetadata::CurrentSchema() const {
  const auto found = std::ranges::find(schemas, current_schema_id, &Schema::id);
  if (found == schemas.end()) throw Error(ErrorKind::kCorrupt, "its current schema is missing");
  return *found;
}

const Snapshot* TableMetadata::CurrentSnapshot() const {
  const auto found = std::ranges::find(snapshots, current_snapshot_id, &Snapshot::id);
  return found == snapshots.end() ? nullptr : &*found;
}

int64_t TableMetadata::Rows() const {
  const Snapshot* snapshot = CurrentSnapshot();
  return snapshot == nullptr ? 0 : snapshot->Number("total-records");
}

void TableMetadata::UseSchema(const std::vector<Field>& fields) {
  const auto same = std::ranges::find(schemas, fields, &Schema::fields);
  if (same != schemas.end()) {
    current_schema_id = same->id;
    return;
  }
  current_schema_id = schemas.empty() ? 0 : std::ranges::max(schemas, {}, &Schema::id).id + 1;
  schemas.push_back({current_schema_id, fields});
}

void TableMetadata::Advance(const std::string& previous_file, int64_t now_ms) {
  if (!previous_file.empty()) metadata_log.push_back({last_updated_ms, previous_file});
  if (metadata_log.size() > kMetadataLogLength) metadata_log.erase(metadata_log.begin());
  last_updated_ms = std::max(now_ms, last_updated_ms + 1);
}

std::string WriteMetadata(const TableMetadata& metadata) {
  static const Json kConstant = {
      {"format-version", 2},
      {"partition-specs", Json::array({{{"spec-id", 0}, {"fields", Json::array()}}})},
      {"default-spec-id", 0},
      {"last-partition-id", kNeverPartitioned},
      {"sort-orders", Json::array({{{"order-id", 0}, {"fields", Json::array()}}})},
      {"default-sort-order-id", 0},
      {"snapshots", Json::array()},
      {"snapshot-log", Json::array()},
      {"metadata-log", Json::array()},
      {"refs", Json::object()}};
  Json json = kConstant;
  json["table-uuid"] = metadata.uuid;
  json["location"] = metadata.location;
  json["last-sequence-number"] = metadata.last_sequence_number;
  json["last-updated-ms"] = metadata.last_updated_ms;
  json["last-column-id"] = metadata.last_column_id;
  json["current-schema-id"] = metadata.current_schema_id;
  json["properties"] = metadata.properties;
  for (const Schema& schema : metadata.schemas) json["schemas"].push_back(ToJson(schema));
  for (const Snapshot& snapshot : metadata.snapshots) {
    json["snapshots"].push_back(ToJson(snapshot));
    json["snapshot-log"].push_back(
        {{"snapshot-id", snapshot.id}, {"timestamp-ms", snapshot.timestamp_ms}});
  }
  for (const auto& [timestamp_ms, file] : metadata.metadata_log) {
    json["metadata-log"].push_back({{"timestamp-ms", timestamp_ms}, {"metadata-file", file}});
  }
  if (const auto id = metadata.current_snapshot_id) {
    json["current-snapshot-id"] = *id;
    json["refs"]["main"] = {{"snapshot-id", *id}, {"type", "branch"}};
  }
  return DumpJson(json);
}

TableMetadata ReadMetadata(std::string_view bytes, std::string_view path) {
  try {
    return FromJson(Json::parse(bytes));
  } catch (const std::exception& error) {
    throw Error(ErrorKind::kCorrupt, fmt::format("{} can't be read: {}", path, error.what()));
  }
}

}  // namespace lakana::iceberg
