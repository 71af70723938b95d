#include "iceberg/metadata/updates.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "iceberg/metadata/validation.h"

namespace lakana::iceberg {
namespace {

constexpr int kLastAdded = -1;
constexpr int64_t kHighestSequenceNumber = INT64_MAX / 2;

// Clients' own tests look for these words.
[[noreturn]] void Fail(std::string_view why) {
  throw Error(ErrorKind::kConflict, fmt::format("Requirement failed: {}", why));
}

int SupportedVersion(int64_t version) {
  if (version == 1 || version == 2) return static_cast<int>(version);
  RefuseMetadata(
      fmt::format("version {} of Iceberg's format is not supported, only 1 and 2", version));
}

void CheckRef(const TableMetadata& base, const Json& requirement) {
  const std::string name = requirement.at("ref");
  const auto expected = Member<int64_t>(requirement, "snapshot-id");
  const auto ref = base.refs.find(name);
  if (ref == base.refs.end()) {
    if (expected) Fail(fmt::format("branch or tag {} is missing, expected {}", name, *expected));
    return;
  }
  const char* kind = ref->second.is_tag ? "tag" : "branch";
  if (!expected) Fail(fmt::format("{} {} was created concurrently", kind, name));
  if (*expected == ref->second.snapshot_id) return;
  Fail(fmt::format("{} {} has changed: expected id {} != {}", kind, name, *expected,
                   ref->second.snapshot_id));
}

void CheckRequirement(const TableMetadata& base, const Json& requirement) {
  const std::string type = requirement.at("type");
  const auto expect = [&](const char* key, int actual, std::string_view what) {
    const int64_t expected = requirement.at(key);
    if (expected != actual)
      Fail(fmt::format("{} changed: expected id {} != {}", what, expected, actual));
  };
  if (type == "assert-create") {
    Fail("table already exists");
  } else if (type == "assert-table-uuid") {
    const std::string expected = requirement.at("uuid");
    if (AsciiLower(expected) != AsciiLower(base.uuid))
      Fail(fmt::format("UUID does not match: expected {} != {}", expected, base.uuid));
  } else if (type == "assert-ref-snapshot-id") {
    CheckRef(base, requirement);
  } else if (type == "assert-last-assigned-field-id") {
    expect("last-assigned-field-id", base.last_column_id, "last assigned field id");
  } else if (type == "assert-current-schema-id") {
    expect("current-schema-id", base.current_schema_id, "current schema");
  } else if (type == "assert-last-assigned-partition-id") {
    expect("last-assigned-partition-id", base.last_partition_id, "last assigned partition id");
  } else if (type == "assert-default-spec-id") {
    expect("default-spec-id", base.default_spec_id, "default partition spec");
  } else if (type == "assert-default-sort-order-id") {
    expect("default-sort-order-id", base.default_sort_order_id, "default sort order");
  } else {
    RefuseMetadata(fmt::format("the requirement `{}` is not supported", type));
  }
}

// Adds `item` unless an equivalent one exists. Returns the id of the new or the existing item.
template <typename Item, typename IsSame>
int AddOnce(std::vector<Item>& items, Item item, int first_id, IsSame is_same) {
  item.id = first_id;
  for (const Item& other : items) {
    if (is_same(other, item)) return other.id;
    item.id = std::max(item.id, other.id + 1);
  }
  return items.emplace_back(std::move(item)).id;
}

constexpr auto kSameFields = [](const auto& a, const auto& b) { return a.fields == b.fields; };

int AddSchema(TableMetadata& metadata, Schema schema) {
  metadata.last_column_id =
      std::max(metadata.last_column_id, FieldsById(schema.fields).rbegin()->first);
  return AddOnce(metadata.schemas, std::move(schema), 0, [](const Schema& a, const Schema& b) {
    return a.fields == b.fields && a.docs == b.docs &&
           a.identifier_field_ids == b.identifier_field_ids;
  });
}

int AddPartitionSpec(TableMetadata& metadata, PartitionSpec spec) {
  for (const PartitionField& field : spec.fields)
    metadata.last_partition_id = std::max(metadata.last_partition_id, field.id);
  return AddOnce(metadata.specs, std::move(spec), 0, kSameFields);
}

int AddSortOrder(TableMetadata& metadata, SortOrder order) {
  if (!order.fields.empty()) return AddOnce(metadata.sort_orders, std::move(order), 1, kSameFields);
  if (std::ranges::count(metadata.sort_orders, 0, &SortOrder::id) == 0)
    metadata.sort_orders.emplace_back();
  return 0;
}

class Updater {
 public:
  explicit Updater(TableMetadata& metadata)
      : metadata_(metadata), is_new_(metadata.schemas.empty()) {
    if (!is_new_) return;
    metadata_.specs.clear();
    metadata_.sort_orders.clear();
  }

  void Apply(const Json& update) {
    const std::string action = update.at("action");
    if (!ChangeTable(action, update) && !ChangeLayout(action, update) &&
        !ChangeHistory(action, update)) {
      RefuseMetadata(fmt::format("the update `{}` is not supported", action));
    }
  }

  void Finish() {
    if (metadata_.specs.empty() && is_new_) AddPartitionSpec(metadata_, {});
    if (metadata_.sort_orders.empty()) AddSortOrder(metadata_, {});
    CheckMetadata(metadata_);
    // A reader who asks for the time of a new snapshot expects to get that snapshot.
    const Snapshot* current = metadata_.CurrentSnapshot();
    std::vector<SnapshotLogEntry>& log = metadata_.snapshot_log;
    if (current == nullptr || !added_.contains(current->id)) return;
    const int64_t earliest = log.empty() ? 0 : log.back().timestamp_ms;
    log.push_back({std::max(earliest, std::min(current->timestamp_ms, metadata_.last_updated_ms)),
                   current->id});
  }

 private:
  static int Chosen(const Json& update, const char* key, std::optional<int> last_added) {
    const int id = update.at(key);
    if (id == kLastAdded && !last_added)
      RefuseMetadata(fmt::format("`{}` is -1, but none has been added", key));
    return id == kLastAdded ? *last_added : id;
  }

  bool ChangeTable(const std::string& action, const Json& update) {
    if (action == "assign-uuid") {
      const std::string uuid = update.at("uuid");
      CheckUuid(uuid);
      if (!is_new_ && AsciiLower(uuid) != AsciiLower(metadata_.uuid))
        RefuseMetadata("a table's UUID can't change");
      metadata_.uuid = uuid;
    } else if (action == "upgrade-format-version") {
      const int version = SupportedVersion(update.at("format-version"));
      if (version < metadata_.format_version && (!is_new_ || !added_.empty()))
        RefuseMetadata("a table's format version can't be downgraded");
      metadata_.format_version = version;
    } else if (action == "set-location") {
      metadata_.location = update.at("location");
    } else if (action == "set-properties") {
      for (const auto& [name, value] : update.at("updates").get<Texts>())
        metadata_.properties[name] = value;
    } else if (action == "remove-properties") {
      for (const Json& name : update.at("removals")) metadata_.properties.erase(name);
    } else {
      return false;
    }
    return true;
  }

  bool ChangeLayout(const std::string& action, const Json& update) {
    const auto remove = [&](auto& items, const char* key) {
      const std::set<int> ids = update.at(key);
      std::erase_if(items, [&](const auto& item) { return ids.contains(item.id); });
    };
    if (action == "add-schema") {
      last_schema_ = AddSchema(metadata_, CheckedSchemaFromJson(update.at("schema")));
    } else if (action == "set-current-schema") {
      metadata_.current_schema_id = Chosen(update, "schema-id", last_schema_);
    } else if (action == "remove-schemas") {
      remove(metadata_.schemas, "schema-ids");
    } else if (action == "add-spec") {
      last_spec_ = AddPartitionSpec(
          metadata_, PartitionSpecFromJson(update.at("spec"), metadata_.last_partition_id));
    } else if (action == "set-default-spec") {
      metadata_.default_spec_id = Chosen(update, "spec-id", last_spec_);
    } else if (action == "remove-partition-specs") {
      remove(metadata_.specs, "spec-ids");
    } else if (action == "add-sort-order") {
      last_order_ = AddSortOrder(metadata_, SortOrderFromJson(update.at("sort-order")));
    } else if (action == "set-default-sort-order") {
      metadata_.default_sort_order_id = Chosen(update, "sort-order-id", last_order_);
    } else {
      return false;
    }
    return true;
  }

  bool ChangeHistory(const std::string& action, const Json& update) {
    if (action == "add-snapshot") {
      AddSnapshot(SnapshotFromJson(update.at("snapshot"), metadata_.current_schema_id));
    } else if (action == "remove-snapshots") {
      RemoveSnapshots(update.at("snapshot-ids"));
    } else if (action == "set-snapshot-ref") {
      SetRef(update.at("ref-name"), RefFromJson(update));
    } else if (action == "remove-snapshot-ref") {
      const std::string name = update.at("ref-name");
      metadata_.refs.erase(name);
      if (name == kMainBranch) metadata_.current_snapshot_id.reset();
    } else if (action == "set-statistics") {
      SetStatistics(metadata_.statistics, update.at("statistics"));
    } else if (action == "remove-statistics") {
      RemoveStatistics(metadata_.statistics, update.at("snapshot-id"));
    } else if (action == "set-partition-statistics") {
      SetStatistics(metadata_.partition_statistics, update.at("partition-statistics"));
    } else if (action == "remove-partition-statistics") {
      RemoveStatistics(metadata_.partition_statistics, update.at("snapshot-id"));
    } else {
      return false;
    }
    return true;
  }

  void AddSnapshot(Snapshot snapshot) {
    const int64_t number = snapshot.sequence_number;
    if (snapshot.id == -1 || removed_.contains(snapshot.id) ||
        metadata_.FindSnapshot(snapshot.id) != nullptr) {
      RefuseMetadata(fmt::format("the snapshot id {} is taken", snapshot.id));
    }
    if (number < 0 || number > (metadata_.format_version == 1 ? 0 : kHighestSequenceNumber))
      RefuseMetadata(fmt::format("the sequence number {} is out of range", number));
    // A snapshot with no parent shares no file with the others, so their sequence numbers don't
    // constrain it.
    if (metadata_.format_version > 1 && snapshot.parent_id &&
        number <= metadata_.last_sequence_number) {
      Fail(fmt::format("the sequence number {} is not above the table's, {}", number,
                       metadata_.last_sequence_number));
    }
    metadata_.last_sequence_number = std::max(metadata_.last_sequence_number, number);
    added_.insert(snapshot.id);
    metadata_.snapshots.push_back(std::move(snapshot));
  }

  void RemoveSnapshots(const std::set<int64_t>& ids) {
    for (const auto& [name, ref] : metadata_.refs) {
      if (ids.contains(ref.snapshot_id))
        Fail(fmt::format("the snapshot {} is in use by `{}`", ref.snapshot_id, name));
    }
    metadata_.RemoveSnapshots(ids);
    removed_.insert(ids.begin(), ids.end());
  }

  void RequireSnapshot(int64_t id) const {
    if (metadata_.FindSnapshot(id) == nullptr) Fail(fmt::format("there is no snapshot {}", id));
  }

  void SetRef(const std::string& name, const SnapshotRef& ref) {
    RequireSnapshot(ref.snapshot_id);
    if (ref.is_tag && (name == kMainBranch || ref.max_snapshot_age_ms || ref.min_snapshots_to_keep))
      RefuseMetadata(fmt::format("`{}` must be a branch", name));
    for (const auto& limit :
         {ref.max_ref_age_ms, ref.max_snapshot_age_ms, ref.min_snapshots_to_keep}) {
      if (limit && *limit <= 0)
        RefuseMetadata(fmt::format("the retention of `{}` must be positive", name));
    }
    metadata_.refs[name] = ref;
    if (name == kMainBranch) metadata_.current_snapshot_id = ref.snapshot_id;
  }

  void SetStatistics(std::vector<StatisticsFile>& files, const Json& json) {
    StatisticsFile file = StatisticsFromJson(json);
    RequireSnapshot(file.snapshot_id);
    if (!json.contains("file-size-in-bytes")) RefuseMetadata("a statistics file needs its size");
    RemoveStatistics(files, file.snapshot_id);
    files.push_back(std::move(file));
  }

  static void RemoveStatistics(std::vector<StatisticsFile>& files, int64_t snapshot_id) {
    std::erase_if(files, [&](const auto& file) { return file.snapshot_id == snapshot_id; });
  }

  TableMetadata& metadata_;
  const bool is_new_;
  std::optional<int> last_schema_;
  std::optional<int> last_spec_;
  std::optional<int> last_order_;
  std::set<int64_t> added_;
  std::set<int64_t> removed_;
};

// Numbers a struct's own fields before their nested fields. Fills `ids` with the new id for each
// old id.
void Renumber(std::vector<Field>& fields, std::map<int, int>& ids) {
  for (Field& field : fields)
    field.id = ids.emplace(field.id, static_cast<int>(ids.size()) + 1).first->second;
  for (Field& field : fields) Renumber(field.type.fields, ids);
}

}  // namespace

TableMetadata CreateMetadata(const Json& request) {
  const Schema given = CheckedSchemaFromJson(request.at("schema"));
  Schema schema{0, given.fields};
  std::map<int, int> ids;
  Renumber(schema.fields, ids);
  const auto renumbered = [&](int id) {
    if (!ids.contains(id)) RefuseMetadata(fmt::format("no column has the id {}", id));
    return ids.at(id);
  };
  for (const auto& [id, doc] : given.docs) schema.docs[renumbered(id)] = doc;
  for (const int id : given.identifier_field_ids)
    schema.identifier_field_ids.push_back(renumbered(id));
  std::ranges::sort(schema.identifier_field_ids);

  TableMetadata metadata;
  AddSchema(metadata, std::move(schema));
  if (const auto json = Member<Json>(request, "partition-spec")) {
    metadata.specs[0].fields = PartitionSpecFromJson(*json).fields;
    for (PartitionField& field : metadata.specs[0].fields) {
      field.source_id = renumbered(field.source_id);
      field.id = ++metadata.last_partition_id;
    }
  }
  if (const auto json = Member<Json>(request, "write-order")) {
    SortOrder order = SortOrderFromJson(*json);
    for (SortField& field : order.fields) field.source_id = renumbered(field.source_id);
    metadata.sort_orders.clear();
    metadata.default_sort_order_id = AddSortOrder(metadata, std::move(order));
  }
  metadata.properties = Member<Texts>(request, "properties").value_or(Texts());
  if (const auto version = metadata.properties.extract("format-version"))
    metadata.format_version = SupportedVersion(ParseInteger(version.mapped()).value_or(0));
  CheckMetadata(metadata);
  return metadata;
}

void CheckRequirements(const TableMetadata* base, const Json& requirements) {
  for (const Json& requirement : requirements) {
    if (base != nullptr) {
      CheckRequirement(*base, requirement);
    } else if (requirement.at("type") != "assert-create") {
      RefuseMetadata("a new table can have no requirement but `assert-create`");
    }
  }
}

void ApplyUpdates(TableMetadata& metadata, const Json& updates) {
  Updater updater(metadata);
  try {
    for (const Json& update : updates) updater.Apply(update);
  } catch (Error& error) {
    if (error.kind == ErrorKind::kCorrupt) error.kind = ErrorKind::kInvalid;
    throw;
  }
  updater.Finish();
}

}  // namespace lakana::iceberg
