#include "catalog/publish.h"

#include <set>

#include <fmt/format.h>

#include "access/audit.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/deployments.h"
#include "catalog/lineage.h"
#include "catalog/rename.h"
#include "catalog/roots/aftermath.h"
#include "catalog/roots/unused_files.h"
#include "catalog/security/guard.h"
#include "catalog/security/provenance.h"

namespace lakana::catalog {
namespace {

void RequireChanged(int64_t changed_rows, const Object& object) {
  if (changed_rows > 0) return;
  throw Error(
      ErrorKind::kCommitConflict,
      fmt::format("another writer changed `{}` meanwhile; nothing was written", object.name),
      "try again");
}

void InsertCommit(db::Transaction& tx, const access::Caller& caller, const ObjectChange& change,
                  const std::string& run_id) {
  const Object& object = change.object;
  Json inputs = Json::object();
  for (const InputVersion& input : change.inputs) inputs[input.object_id] = input.version;
  tx.Execute(
      "INSERT INTO commits (object_id, version, name, committed_at, principal_id, run_id, "
      "code_hash, inputs, policy_hash) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {object.id, object.version + 1, object.name, NowMillis(), caller.id, run_id, change.code_hash,
       DumpJson(inputs), PolicyHashOf(change.inputs)});
}

void RepeatCommit(db::Transaction& tx, const Object& object) {
  tx.Execute(
      "INSERT INTO commits (object_id, version, name, committed_at, principal_id, run_id, "
      "code_hash, inputs, policy_hash, is_maintenance) SELECT object_id, version + 1, name, "
      "committed_at, principal_id, run_id, code_hash, inputs, policy_hash, 1 FROM commits "
      "WHERE object_id = ? AND version = ?",
      {object.id, object.version});
}

void PublishObject(db::Transaction& tx, const access::Caller& caller,
                   const Environment& environment, const ObjectChange& change,
                   const std::string& run_id) {
  const Object& object = change.object;
  ApplyRenames(tx, caller, environment, object);
  const Guard guard(tx, caller, environment);
  guard.RequireOnObject(change.right.value_or(object.Exists() ? access::Right::kWriteTable
                                                              : access::Right::kCreateTable),
                        object.name);
  RequireUnswept(tx, environment, object);
  const std::string content_id =
      change.content_id.empty() ? NewContentId(object) : change.content_id;
  db::Row values = {object.name,
                    KindName(object.kind),
                    object.metadata_key,
                    object.view_sql,
                    DumpJson(object.view_inputs),
                    content_id,
                    object.view_metadata,
                    object.provenance,
                    object.id};
  int64_t changed = 0;
  if (object.Exists()) {
    values.emplace_back(object.version);
    changed = tx.Execute(
        "UPDATE objects SET name = ?, kind = ?, metadata_key = ?, view_sql = ?, view_inputs = ?, "
        "previous_key = metadata_key, content_id = ?, view_metadata = ?, provenance_id = ?, "
        "version = version + 1 WHERE id = ? AND version = ?",
        values);
  } else {
    values.insert(values.end(),
                  {environment.id, NamespaceFor(tx, caller, environment, object.name).id,
                   FoldName(object.name)});
    changed = tx.Execute(
        "INSERT INTO objects (name, kind, metadata_key, view_sql, view_inputs, content_id, "
        "view_metadata, provenance_id, id, environment_id, namespace_id, name_key, version) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1) ON CONFLICT DO NOTHING",
        values);
  }
  RequireChanged(changed, object);
  access::Audit(
      tx, caller, fmt::format("{}.{}", KindName(object.kind), object.Exists() ? "write" : "create"),
      environment.name, object.name, {{"id", object.id}, {"version", object.version + 1}});
  InsertCommit(tx, caller, change, run_id);
  RecordLineage(tx, change);
  if (change.provenance) InsertProvenance(tx, *change.provenance);
}

}  // namespace

std::string NewContentId(const Object& object) {
  return Sha256(object.IsView() ? object.view_sql + object.view_metadata : object.metadata_key)
      .substr(0, 32);
}

std::string ContentIdOf(db::Transaction& tx, const Object& object) {
  return tx.Query("SELECT content_id FROM objects WHERE id = ?", {object.id})[0][0].Text();
}

std::string PolicyHashOf(const std::vector<InputVersion>& inputs) {
  std::set<std::string> hashes;
  for (const InputVersion& input : inputs) {
    if (!input.policy_hash.empty()) hashes.insert(input.object_id + input.policy_hash);
  }
  return hashes.empty() ? "" : Sha256(Join({hashes.begin(), hashes.end()}, ""));
}

void Publish(db::Transaction& tx, const access::Caller& caller, const Environment& environment,
             const ChangeSet& changes) {
  for (const ObjectChange& change : changes.objects) {
    PublishObject(tx, caller, environment, change, changes.run_id);
  }
  if (changes.deployment) {
    Guard(tx, caller, environment).RequireOnEnvironment(access::Right::kDeploy);
    const DeploymentChange& change = *changes.deployment;
    SwitchDeployment(tx, environment, change.project_id, change.expected_version, change.deploy_id);
    for (const auto& [name, descriptions] : change.descriptions)
      SetProjectDescriptions(tx, environment, name, descriptions);
  }
  NoteCommit(tx, environment, changes);
}

void PublishMaintenance(db::Transaction& tx, const Environment& environment, const Object& staged) {
  RequireUnswept(tx, environment, staged);
  RequireChanged(tx.Execute("UPDATE objects SET previous_key = metadata_key, metadata_key = ?, "
                            "version = version + 1 WHERE id = ? AND version = ?",
                            {staged.metadata_key, staged.id, staged.version}),
                 staged);
  RepeatCommit(tx, staged);
  NoteCommit(tx, environment, {{ObjectChange{staged}}});
}

void PublishName(db::Transaction& tx, const Object& object, const std::string& namespace_id,
                 const std::string& name) {
  tx.Execute("UPDATE objects SET namespace_id = ?, name = ?, name_key = ? WHERE id = ?",
             {namespace_id, name, FoldName(name), object.id});
}

void PublishSameContent(db::Transaction& tx, const Object& object) {
  RequireChanged(tx.Execute("UPDATE objects SET version = version + 1 WHERE id = ? AND version = ?",
                            {object.id, object.version}),
                 object);
  RepeatCommit(tx, object);
}

void PublishRelocation(db::Transaction& tx, const Object& table, const std::string& current_key,
                       const std::string& previous_key) {
  tx.Execute(
      "UPDATE objects SET metadata_key = ?, previous_key = ? WHERE id = ? AND metadata_key = ?",
      {current_key, previous_key, table.id, table.metadata_key});
  tx.Execute("UPDATE recoverable_objects SET metadata_key = ? WHERE id = ? AND metadata_key = ?",
             {current_key, table.id, table.metadata_key});
}

}  // namespace lakana::catalog
