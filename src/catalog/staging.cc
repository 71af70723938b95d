#include "catalog/staging.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/reflection/json_codec.h"
#include "base/text.h"
#include "catalog/security/guard.h"
#include "catalog/security/provenance.h"

namespace lakana::catalog {
namespace {

// `writes` is the number of the attempt's writes that this change combines.
std::string WriteChange(const ObjectChange& change, int64_t writes) {
  Json inputs = Json::array();
  for (const InputVersion& input : change.inputs)
    inputs.push_back({input.object_id, input.version, input.policy_hash, input.beneath_view});
  return DumpJson({{"object", ObjectToJson(change.object)},
                   {"inputs", inputs},
                   {"code_hash", change.code_hash},
                   {"right", change.right ? Json(NameOf(*change.right)) : Json()},
                   {"replaces", change.replaces},
                   {"writes", writes}});
}

ObjectChange ReadChange(const db::Value& body) {
  const Json json = ParseJson(body.Text(), "a staged change");
  ObjectChange change;
  change.object = ObjectFromJson(json.at("object"));
  for (const Json& input : json.at("inputs"))
    change.inputs.push_back({input.at(0), input.at(1), input.at(2), input.at(3)});
  change.code_hash = json.at("code_hash");
  if (const auto right = Member<std::string>(json, "right"))
    change.right = access::ParseRight(*right);
  change.replaces = json.at("replaces");
  return change;
}

int64_t WritesOf(const db::Value& body) {
  return ParseJson(body.Text(), "a staged change").at("writes");
}

void PutRow(db::Transaction& tx, const StagedScope& owner, const ObjectChange& change, bool shared,
            int64_t writes) {
  if (change.provenance) InsertProvenance(tx, *change.provenance);
  tx.Execute(
      "INSERT INTO staged_changes (run_id, name_key, task_key, is_shared, body) "
      "VALUES (?, ?, ?, ?, ?) ON CONFLICT (run_id, name_key) DO UPDATE SET "
      "task_key = excluded.task_key, is_shared = excluded.is_shared, body = excluded.body",
      {owner.run_id, FoldName(change.object.name), FoldName(owner.task), shared ? 1 : 0,
       WriteChange(change, writes)});
}

std::optional<db::Row> OwnRow(db::Transaction& tx, const access::TaskScope& task) {
  return tx.QueryOne(
      "SELECT body FROM staged_changes WHERE run_id = ? AND name_key = ? AND is_shared = 0",
      {task.run_id, task.output});
}

// The row keeps the version that the attempt's first write was made from.
void StageWithAttempt(db::Transaction& tx, const access::Caller& caller,
                      const Environment& environment, ObjectChange change) {
  const access::TaskScope& task = *caller.task;
  Object& object = change.object;
  const Guard guard(tx, caller, environment);
  guard.RequireToWrite(object.name);
  if (change.right) guard.RequireOnObject(*change.right, object.name);
  if (object.IsView() || object.IsArtifact() != task.makes_artifact) {
    throw Error(
        ErrorKind::kForbidden,
        fmt::format("the asset `{}` makes {}, so its task can write no {}", object.name,
                    task.makes_artifact ? "an artifact" : "a table", KindName(object.kind)));
  }
  const auto current = FindObject(tx, environment, ScopeOf(caller), object.name);
  if (current ? current->id != object.id || current->version != object.version : object.Exists()) {
    throw Error(
        ErrorKind::kCommitConflict,
        fmt::format("another writer changed `{}` meanwhile; nothing was written", object.name),
        "try again");
  }
  int64_t earlier = 0;
  if (const auto row = OwnRow(tx, task)) {
    earlier = WritesOf((*row)[0]);
    change.replaces = change.replaces || ReadChange((*row)[0]).replaces;
  }
  object.version -= earlier;
  PutRow(tx, ScopeOf(caller), change, false, earlier + 1);
}

}  // namespace

void Stage(db::Transaction& tx, const StagedScope& owner, const ObjectChange& change, bool shared) {
  PutRow(tx, owner, change, shared, 1);
}

void StageStart(db::Transaction& tx, const StagedScope& owner, const Object& object) {
  // It is shared, since Spark reads under a token that sees no write of its own attempt. No other
  // task reads the name before this one has ended.
  PutRow(tx, owner, {.object = object}, true, 0);
}

void DiscardStaged(db::Transaction& tx, const StagedScope& owner) {
  tx.Execute("DELETE FROM staged_changes WHERE run_id = ? AND ? IN ('', task_key)",
             {owner.run_id, FoldName(owner.task)});
}

std::vector<StagedChange> ListStaged(db::Transaction& tx, const std::string& run_id) {
  std::vector<StagedChange> changes;
  for (const db::Row& row :
       tx.Query("SELECT task_key, body FROM staged_changes WHERE run_id = ? ORDER BY name_key",
                {run_id})) {
    changes.push_back({row[0].Text(), ReadChange(row[1])});
  }
  return changes;
}

std::optional<Object> FindStaged(db::Transaction& tx, const StagedScope& scope,
                                 std::string_view name) {
  if (scope.run_id.empty()) return std::nullopt;
  const auto row = tx.QueryOne(
      "SELECT body FROM staged_changes WHERE run_id = ? AND name_key = ? "
      "AND (is_shared = 1 OR task_key = ?)",
      {scope.run_id, FoldName(name), FoldName(scope.task)});
  if (!row) return std::nullopt;
  Object object = ReadChange((*row)[0]).object;
  object.version += WritesOf((*row)[0]);
  return object;
}

std::optional<Object> FindObject(db::Transaction& tx, const Environment& environment,
                                 const StagedScope& scope, std::string_view name) {
  if (auto staged = FindStaged(tx, scope, name)) return staged;
  return FindObject(tx, environment, name);
}

StagedScope ScopeOf(const access::Caller& caller) {
  if (!caller.task) return {};
  return {caller.task->run_id, caller.task->reads_only ? "" : caller.task->output};
}

bool HasStaged(db::Transaction& tx, const access::Caller& caller, std::string_view name) {
  const auto& task = caller.task;
  return task && !task->reads_only && FoldName(name) == task->output && OwnRow(tx, *task);
}

Object FindWriteTarget(db::Transaction& tx, const access::Caller& caller,
                       const Environment& environment, std::string_view name, ObjectKind kind) {
  const StagedScope scope = ScopeOf(caller);
  const auto staged = FoldName(name) == scope.task ? FindStaged(tx, scope, name) : std::nullopt;
  if (!staged) return FindOrNewObject(tx, environment, name, kind);
  if (staged->IsArtifact() != (kind == ObjectKind::kArtifact)) throw NameHeld(*staged);
  return *staged;
}

void PublishOrStage(db::Transaction& tx, const access::Caller& caller,
                    const Environment& environment, const ChangeSet& changes) {
  if (!caller.task) return Publish(tx, caller, environment, changes);
  if (changes.deployment) throw Error(ErrorKind::kForbidden, "a task token can't deploy");
  for (const ObjectChange& change : changes.objects)
    StageWithAttempt(tx, caller, environment, change);
}

std::vector<Object> ListStagedObjects(db::Transaction& tx, const Environment& environment) {
  std::vector<Object> objects;
  for (const db::Row& row : tx.Query("SELECT body FROM staged_changes s JOIN runs r ON r.id = "
                                     "s.run_id WHERE r.environment_id = ?",
                                     {environment.id})) {
    objects.push_back(ReadChange(row[0]).object);
  }
  return objects;
}

Json ObjectToJson(const Object& object) {
  Json json = {{"id", object.id},
               {"name", object.name},
               {"version", object.version},
               {"kind", KindName(object.kind)},
               {"metadata_key", object.metadata_key},
               {"view_sql", object.view_sql},
               {"view_inputs", object.view_inputs},
               {"environment_id", object.environment_id},
               {"provenance", object.provenance}};
  if (object.renames.Any()) json["renames"] = EncodeJson(object.renames);
  return json;
}

Object ObjectFromJson(const Json& json) {
  Object object{.id = json.at("id"),
                .name = json.at("name"),
                .version = json.at("version"),
                .metadata_key = json.at("metadata_key"),
                .view_sql = json.at("view_sql"),
                .view_inputs = json.at("view_inputs"),
                .environment_id = json.value("environment_id", ""),
                .provenance = json.value("provenance", "")};
  if (json.contains("renames")) object.renames = DecodeJson<Renames>(json.at("renames"));
  for (const ObjectKind kind : {ObjectKind::kView, ObjectKind::kArtifact}) {
    if (json.at("kind").get<std::string>() == KindName(kind)) object.kind = kind;
  }
  return object;
}

}  // namespace lakana::catalog
