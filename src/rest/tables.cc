#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/ids.h"
#include "base/text.h"
#include "catalog/retry.h"
#include "catalog/roots/aftermath.h"
#include "catalog/roots/unused_files.h"
#include "catalog/security/policies.h"
#include "catalog/tables/clone_metadata.h"
#include "catalog/tables/table_files.h"
#include "iceberg/metadata/updates.h"
#include "iceberg/metadata/validation.h"
#include "iceberg/uuid_columns.h"
#include "rest/call.h"
#include "rest/hidden_history.h"
#include "rest/kept_policies.h"
#include "rest/own_files.h"

namespace lakana::rest {
namespace {

using access::Right;
using catalog::Object;
using iceberg::TableMetadata;

constexpr auto kTable = catalog::ObjectKind::kTable;
// Java's library deletes files unless this is false. It can't know that a clone shares them.
constexpr const char* kMayDeleteFiles = "gc.enabled";
// With this, clients delete old metadata files, which a clone may still point to.
constexpr const char* kDeletesOldMetadata = "write.metadata.delete-after-commit.enabled";

// Returns the properties with which Java's library writes no bounds for a uuid. It would misread
// them itself: see engine/parquet/uuid_statistics.h.
std::map<std::string, std::string> UuidProperties(const TableMetadata& metadata) {
  std::map<std::string, std::string> properties;
  for (const auto& path : iceberg::UuidColumns(metadata.CurrentSchema().fields)) {
    properties["write.metadata.metrics.column." + Join(path, ".")] = "counts";
    properties["write.parquet.stats-enabled.column." + Join(path, ".")] = "false";
  }
  return properties;
}

// A table that a request changes.
struct Change {
  const Json* request = nullptr;
  Object table;  // Once the new metadata is written, this points to `after`.
  TableMetadata before;
  TableMetadata after;
  bool replaces = false;
  bool is_written = false;
};

// A staged create leaves no record, so its id is self-verifying: the second half is a hash of the
// first half, the caller and the name. A client therefore can't claim another table's folder.
std::string StagedId(const Call& call, const std::string& name, std::string_view random) {
  constexpr size_t kHalf = 16;
  const std::string half(random.substr(0, kHalf));
  return half + Sha256(Join({half, call.environment.id, call.caller.id, FoldName(name)}, "\n"))
                    .substr(0, kHalf);
}

// Returns the id in the location that a staged create gave out, unless a table has ever used it.
std::optional<std::string> FindStagedId(const Call& call, db::Transaction& tx,
                                        const std::string& name, const Json& updates) {
  for (const Json& update : updates) {
    if (update.at("action") != "set-location") continue;
    std::string id = update.at("location");
    while (id.ends_with('/')) id.pop_back();
    id.erase(0, id.rfind('/') + 1);
    if (id == StagedId(call, name, id) &&
        !tx.QueryOne("SELECT 1 FROM objects WHERE id = ? UNION ALL SELECT 1 FROM dropped_objects "
                     "WHERE id = ?",
                     {id, id})) {
      return id;
    }
  }
  return std::nullopt;
}

// A clone is shown with the uuid and the folder that its first write will give it.
TableMetadata LoadOwn(const Call& call, const Object& table) {
  TableMetadata metadata = catalog::LoadMetadata(call.store, table);
  catalog::OwnMetadata(call.store, table, metadata);
  return metadata;
}

// A task may load what it has staged even under a policy, so the earlier snapshots must be hidden.
void HideHistory(TableMetadata& metadata) {
  std::set<int64_t> earlier;
  for (iceberg::Snapshot& snapshot : metadata.snapshots) {
    if (snapshot.id != metadata.current_snapshot_id) earlier.insert(snapshot.id);
    std::erase_if(snapshot.summary, [](const auto& item) { return item.first != "operation"; });
  }
  metadata.RemoveSnapshots(earlier);
  metadata.metadata_log.clear();
}

Json DescribeTable(const Call& call, const Object& table, TableMetadata metadata) {
  if (call.caller.task) {
    call.database.Read([&](db::Transaction& tx) {
      if (catalog::PoliciesFor(tx, call.caller, table).Any()) HideHistory(metadata);
    });
  }
  HideWithheldSnapshots(call, table, metadata);
  metadata.properties[kMayDeleteFiles] = "false";
  metadata.properties[kDeletesOldMetadata] = "false";
  metadata.properties.merge(UuidProperties(metadata));
  Json json;
  if (!table.metadata_key.empty())
    json["metadata-location"] = call.store.Location(table.metadata_key);
  json["metadata"] = ToJson(metadata);
  json["config"] = Json::object();
  return json;
}

void CheckPlace(const Call& call, const Object& table, TableMetadata& metadata) {
  CheckLocation(call.store, table, metadata);
  metadata.properties.erase(kDeletesOldMetadata);
  // These aren't stored when a client sends them back, since they would outlive a column's name.
  const auto ours = UuidProperties(metadata);
  std::erase_if(metadata.properties, [&](const auto& property) {
    return ours.contains(property.first) && ours.at(property.first) == property.second;
  });
  const auto given = metadata.properties.extract(kMayDeleteFiles);
  if (!given || AsciiLower(given.mapped()) == "false") return;
  throw Error(ErrorKind::kInvalid,
              fmt::format("`{}` must stay false, since tables may share files", kMayDeleteFiles),
              "`lakana table maintain` expires snapshots and removes unused files");
}

void Write(const Call& call, Change& change, std::vector<std::string> keys) {
  catalog::KeepFiles(call.database, call.store, keys);
  // A client on this machine doesn't sync the files that it writes.
  if (IsLocal(call.store)) {
    for (const std::string& key : keys) Sync(call.store.LocalPath(key));
  }
  change.table.metadata_key = catalog::PutMetadata(call.store, change.table, change.after);
  keys.push_back(change.table.metadata_key);
  call.store.Flush(keys);
  change.is_written = true;
}

void RequireToChangeTable(const Call& call, db::Transaction& tx, const Change& change) {
  if (!change.table.Exists()) return;
  RefuseUnderPolicy(call, tx, change.table);
  RequirePoliciesKept(call, tx, change.table, change.before, change.after);
  std::set<int64_t> kept;
  for (const iceberg::Snapshot& snapshot : change.after.snapshots) kept.insert(snapshot.id);
  const auto is_kept = [&](const iceberg::Snapshot& old) { return kept.contains(old.id); };
  if (!std::ranges::all_of(change.before.snapshots, is_kept))
    call.Guard(tx).RequireOnObject(Right::kMaintainTable, change.table.name);
}

void CommitChanges(const Call& call, const std::vector<Change>& changes) {
  catalog::ChangeSet set;
  for (const Change& change : changes) {
    if (!change.is_written) continue;
    set.objects.push_back({.object = change.table, .replaces = change.replaces});
    NoteReturnToPast(call, change.before, change.after, set.objects.back());
    if (change.table.Exists() && !call.caller.task) {
      set.objects.back().object.renames.columns = iceberg::FindRenames(
          change.before.CurrentSchema().fields, change.after.CurrentSchema().fields);
    }
  }
  if (set.objects.empty()) return;
  Commit(call, set, [&](db::Transaction& tx) {
    for (const Change& change : changes) {
      RequireToChangeTable(call, tx, change);
      if (change.is_written || call.caller.task) continue;
      // This table isn't written, but the request's requirements on it must still hold.
      const auto now = call.Find(tx, change.table.name);
      if (!now || now->id != change.table.id || now->version != change.table.version)
        throw Error(ErrorKind::kCommitConflict, "another writer changed a table meanwhile");
    }
  });
}

const Json& ListOf(const Json& request, const char* key) {
  static const Json kEmpty = Json::array();
  const Json& list = request.contains(key) ? request.at(key) : kEmpty;
  if (list.is_array()) return list;
  throw Error(ErrorKind::kInvalid, fmt::format("`{}` must be a list", key));
}

Object FindTarget(const Call& call, db::Transaction& tx, const std::string& name,
                  const Json& request) {
  const Json& requirements = ListOf(request, "requirements");
  const bool creates = std::any_of(requirements.begin(), requirements.end(), [](const Json& each) {
    return each.at("type") == "assert-create";
  });
  if (!creates) {
    if (call.caller.task) call.Guard(tx).RequireToWrite(name);
    if (!call.caller.task) call.Guard(tx).RequireOnObject(Right::kWriteTable, name);
    return GetReadable(call, tx, name, kTable);
  }
  call.Guard(tx).RequireOnObject(Right::kCreateTable, name);
  if (const auto other = call.Find(tx, name); other && other->kind == kTable)
    throw Error(ErrorKind::kConflict, "Requirement failed: table already exists");
  Object table = NewObject(call, tx, name, kTable);
  table.id = FindStagedId(call, tx, name, ListOf(request, "updates")).value_or(table.id);
  return table;
}

void Prepare(const Call& call, Change& change) {
  const Object& table = change.table;
  const Json& updates = ListOf(*change.request, "updates");
  change.after = change.before = LoadOwn(call, table);
  iceberg::CheckRequirements(table.Exists() ? &change.before : nullptr,
                             ListOf(*change.request, "requirements"));
  if (table.Exists() && updates.empty()) return;
  const bool has_own_file = table.metadata_key.starts_with(table.id);
  change.after.Advance(has_own_file ? call.store.Location(table.metadata_key) : "", NowMillis());
  iceberg::ApplyUpdates(change.after, updates);
  CheckPlace(call, table, change.after);
  call.database.Read([&](db::Transaction& tx) { RequireToChangeTable(call, tx, change); });
  NewFiles files = CheckFiles(call.store, table, change.before, change.after);
  change.replaces = files.replace;
  if (const iceberg::Snapshot* current = change.after.CurrentSnapshot();
      current && !files.replace) {
    const iceberg::Schema& schema = change.after.CurrentSchema();
    iceberg::CheckPromotions(*change.after.FindSchema(current->schema_id), schema);
    if (change.before.current_snapshot_id == current->id ||
        change.before.current_snapshot_id == current->parent_id)
      iceberg::CheckPromotions(change.before.CurrentSchema(), schema);
  }
  Write(call, change, std::move(files.keys));
}

// Commits all the changes or none. A commit that loses a race is checked again, against the new
// state.
std::vector<Change> CommitAll(const Call& call,
                              const std::vector<std::pair<std::string, const Json*>>& requests) {
  return catalog::RetryOnConflict([&](bool) {
    std::vector<Change> changes;
    call.database.Read([&](db::Transaction& tx) {
      changes.clear();
      for (const auto& [name, request] : requests) {
        Object table = FindTarget(call, tx, name, *request);
        changes.push_back({request, std::move(table)});
      }
    });
    for (Change& change : changes) Prepare(call, change);
    CommitChanges(call, changes);
    return changes;
  });
}

Json CommitTable(const Call& call) {
  Change change = std::move(CommitAll(call, {{call.Name(), &call.body}}).front());
  return DescribeTable(call, change.table, std::move(change.after));
}

Json CommitTransaction(const Call& call) {
  std::vector<std::pair<std::string, const Json*>> requests;
  std::set<std::string> seen;
  for (const Json& request : ListOf(call.body, "table-changes")) {
    const std::string name = NameFromJson(request.at("identifier"));
    if (!seen.insert(FoldName(name)).second)
      throw Error(ErrorKind::kInvalid, fmt::format("the transaction names `{}` twice", name));
    requests.emplace_back(name, &request);
  }
  if (requests.empty()) throw Error(ErrorKind::kInvalid, "the transaction has no `table-changes`");
  CommitAll(call, requests);
  return {};
}

Json CreateTable(const Call& call) {
  const std::string name = JoinName(call.levels, call.body.at("name"));
  const bool is_staged = Member<bool>(call.body, "stage-create").value_or(false);
  return catalog::RetryOnConflict([&](bool) {
    Change change;
    call.database.Read(
        [&](db::Transaction& tx) { change.table = NewObject(call, tx, name, kTable); });
    if (is_staged) change.table.id = StagedId(call, name, NewId());
    TableMetadata ours = LoadOwn(call, change.table);
    TableMetadata& metadata = change.after = iceberg::CreateMetadata(call.body);
    metadata.uuid = ours.uuid;
    metadata.location = Member<std::string>(call.body, "location").value_or(ours.location);
    if (metadata.location.starts_with(NamespaceLocation(call) + "/"))
      metadata.location = ours.location;
    metadata.properties.merge(ours.properties);
    metadata.Advance("", NowMillis());
    CheckPlace(call, change.table, metadata);
    if (!is_staged) Write(call, change, {});
    CommitChanges(call, {change});
    return DescribeTable(call, change.table, metadata);
  });
}

Json LoadTable(const Call& call) {
  Object table = call.database.Read(
      [&](db::Transaction& tx) { return GetReadable(call, tx, call.Name(), kTable); });
  TableMetadata metadata = LoadOwn(call, table);
  // A task may be loading a staged change.
  if (!call.caller.task) {
    catalog::RevealMetadata(call.store, table.metadata_key);
    table.metadata_key = catalog::MetadataInOwnFolder(call.store, table);
  }
  return DescribeTable(call, table, std::move(metadata));
}

}  // namespace

std::vector<Route> TableRoutes() {
  constexpr std::string_view kAll = "namespaces/{namespace}/tables";
  constexpr std::string_view kOne = "namespaces/{namespace}/tables/{table}";
  return {
      {"iceberg.list_tables", "GET", kAll,
       [](const Call& call) { return ListObjects(call, kTable); }},
      {"iceberg.create_table", "POST", kAll, CreateTable},
      {"iceberg.load_table", "GET", kOne, LoadTable},
      {"iceberg.table_exists", "HEAD", kOne,
       [](const Call& call) { return ObjectExists(call, kTable); }},
      {"iceberg.commit_table", "POST", kOne, CommitTable},
      {"iceberg.drop_table", "DELETE", kOne,
       [](const Call& call) { return DropObject(call, kTable); }},
      {"iceberg.rename_table", "POST", "tables/rename",
       [](const Call& call) { return RenameObject(call, kTable); }},
      {"iceberg.commit_transaction", "POST", "transactions/commit", CommitTransaction},
  };
}

}  // namespace lakana::rest
