// Changes that a run has made and not yet published. Each is a row that one of its tasks owns, and
// only reads that ask for that run's changes see it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"
#include "catalog/publish.h"

namespace lakana::catalog {

// Says which staged changes a read sees: those that the run's tasks have shared, and one task's
// own.
struct StagedScope {
  std::string run_id;  // Empty to see no staged changes.
  std::string task;    // Empty to see only the shared changes.
};

struct StagedChange {
  std::string task;
  ObjectChange change;
};

// Replaces the run's staged change of that name. With `shared`, the run's other tasks read it too.
// REQUIRES: every file that it names is durable.
void Stage(db::Transaction& tx, const StagedScope& owner, const ObjectChange& change, bool shared);
// Makes `object` what the task's reads and writes of its name start from. It isn't a write itself.
void StageStart(db::Transaction& tx, const StagedScope& owner, const Object& object);
// Discards one task's staged changes, or the whole run's if `owner.task` is empty.
void DiscardStaged(db::Transaction& tx, const StagedScope& owner);
std::vector<StagedChange> ListStaged(db::Transaction& tx, const std::string& run_id);

// The object as it will be once it is published, with the version that it will have.
std::optional<Object> FindStaged(db::Transaction& tx, const StagedScope& scope,
                                 std::string_view name);
// Returns the staged object if there is one, and otherwise the published one.
std::optional<Object> FindObject(db::Transaction& tx, const Environment& environment,
                                 const StagedScope& scope, std::string_view name);

// What a caller's reads see: for a task token, its attempt's writes and what its run has shared.
StagedScope ScopeOf(const access::Caller& caller);
// Whether `name` is the output of the caller's attempt, which has staged a write to it.
bool HasStaged(db::Transaction& tx, const access::Caller& caller, std::string_view name);
// Returns what the caller's write starts from: the object that its attempt has staged, or else the
// result of FindOrNewObject.
Object FindWriteTarget(db::Transaction& tx, const access::Caller& caller,
                       const Environment& environment, std::string_view name,
                       ObjectKind kind = ObjectKind::kTable);
// Publishes the changes, except that a task token's write is only staged, for its worker to take
// when the attempt ends. Either way it checks the rights, and throws kCommitConflict if the object
// has changed since.
void PublishOrStage(db::Transaction& tx, const access::Caller& caller,
                    const Environment& environment, const ChangeSet& changes);

// Lists the staged objects of every run. Code that deletes files must keep these objects' files.
std::vector<Object> ListStagedObjects(db::Transaction& tx, const Environment& environment);

Json ObjectToJson(const Object& object);
Object ObjectFromJson(const Json& json);

}  // namespace lakana::catalog
