#include "iceberg/metadata/metadata.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "iceberg/metadata/commit_times.h"

namespace lakana::iceberg {
namespace {

constexpr size_t kMetadataLogLength = 100;

template <typename Item, typename Id>
const Item* FindById(const std::vector<Item>& items, Id id) {
  const auto found = std::ranges::find(items, id, &Item::id);
  return found == items.end() ? nullptr : &*found;
}

void InheritNotes(const Schema& before, Schema& schema) {
  if (before.docs.empty() && before.identifier_field_ids.empty()) return;
  const auto fields = FieldsById(schema.fields);
  schema.docs = before.docs;
  std::erase_if(schema.docs, [&](const auto& doc) { return !fields.contains(doc.first); });
  const auto is_required = [&](int id) { return fields.contains(id) && fields.at(id)->required; };
  if (std::ranges::all_of(before.identifier_field_ids, is_required))
    schema.identifier_field_ids = before.identifier_field_ids;
}

// Other engines refuse to load a table that is sorted by a column that it lacks.
void EndBrokenSortOrder(TableMetadata& metadata) {
  const SortOrder* order = FindById(metadata.sort_orders, metadata.default_sort_order_id);
  if (order == nullptr || order->fields.empty()) return;
  const auto fields = FieldsById(metadata.CurrentSchema().fields);
  const auto exists = [&](const SortField& field) { return fields.contains(field.source_id); };
  if (std::ranges::all_of(order->fields, exists)) return;
  metadata.default_sort_order_id = 0;
  if (FindById(metadata.sort_orders, 0) == nullptr) metadata.sort_orders.emplace_back();
}

}  // namespace

int64_t Snapshot::Number(const std::string& key) const {
  const auto found = summary.find(key);
  return found == summary.end() ? 0 : ParseInteger(found->second).value_or(0);
}

const Schema* TableMetadata::FindSchema(int id) const { return FindById(schemas, id); }

const PartitionSpec* TableMetadata::FindSpec(int id) const { return FindById(specs, id); }

const Snapshot* TableMetadata::FindSnapshot(int64_t id) const { return FindById(snapshots, id); }

const Schema& TableMetadata::CurrentSchema() const {
  if (const Schema* schema = FindSchema(current_schema_id)) return *schema;
  throw Error(ErrorKind::kCorrupt, "its current schema is missing");
}

const PartitionSpec& TableMetadata::DefaultSpec() const {
  if (const PartitionSpec* spec = FindSpec(default_spec_id)) return *spec;
  throw Error(ErrorKind::kCorrupt, "its default partition spec is missing");
}

const Snapshot* TableMetadata::CurrentSnapshot() const {
  return current_snapshot_id ? FindSnapshot(*current_snapshot_id) : nullptr;
}

int64_t TableMetadata::Rows() const {
  const Snapshot* snapshot = CurrentSnapshot();
  return snapshot == nullptr ? 0 : snapshot->Number("total-records");
}

void TableMetadata::UseSchema(const std::vector<Field>& fields,
                              const std::optional<std::map<int, std::string>>& docs) {
  const Schema* before = FindSchema(current_schema_id);
  if (before != nullptr && before->fields == fields && (!docs || before->docs == *docs)) return;
  Schema wanted{schemas.empty() ? 0 : std::ranges::max(schemas, {}, &Schema::id).id + 1, fields};
  if (before != nullptr) InheritNotes(*before, wanted);
  if (docs) wanted.docs = *docs;
  const auto same = std::ranges::find_if(schemas, [&](const Schema& schema) {
    return schema.fields == fields && schema.docs == wanted.docs &&
           schema.identifier_field_ids == wanted.identifier_field_ids;
  });
  current_schema_id = same != schemas.end() ? same->id : wanted.id;
  if (same == schemas.end()) schemas.push_back(std::move(wanted));
  EndBrokenSortOrder(*this);
}

void TableMetadata::RemoveSnapshots(const std::set<int64_t>& ids) {
  const auto is_of_one = [&](const auto& item) { return ids.contains(item.snapshot_id); };
  std::erase_if(snapshots, [&](const Snapshot& snapshot) { return ids.contains(snapshot.id); });
  std::erase_if(refs, [&](const auto& ref) {
    const bool follows = ref.first == kMainBranch && current_snapshot_id;
    return ids.contains(follows ? *current_snapshot_id : ref.second.snapshot_id);
  });
  if (current_snapshot_id && ids.contains(*current_snapshot_id)) current_snapshot_id.reset();
  std::erase_if(statistics, is_of_one);
  std::erase_if(partition_statistics, is_of_one);
  // Drop the earlier entries too. With a gap in the log, a query for a time in the gap would get an
  // older snapshot.
  const auto last = std::find_if(snapshot_log.rbegin(), snapshot_log.rend(), is_of_one);
  snapshot_log.erase(snapshot_log.begin(), last.base());
}

void TableMetadata::Advance(const std::string& previous_file, int64_t now_ms) {
  if (last_updated_ms > now_ms + kClockSkewMs) SetTimesBack(*this, now_ms);
  if (!previous_file.empty()) metadata_log.push_back({last_updated_ms, previous_file});
  if (metadata_log.size() > kMetadataLogLength) metadata_log.erase(metadata_log.begin());
  last_updated_ms = std::max(now_ms, last_updated_ms + 1);
}

}  // namespace lakana::iceberg
