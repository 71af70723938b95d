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

// Whose staged changes a read sees: those that the run's tasks have shared, and one task's own.
struct StagedScope {
  std::string run_id;  // Empty for none.
  std::string task;    // Empty for only the shared ones.
};

struct StagedChange {
  std::string task;
  ObjectChange change;
};

// Replaces the run's staged change of that name. With `shared`, the run's other tasks read it too.
// REQUIRES: every file that it names is durable.
void Stage(db::Transaction& tx, const StagedScope& owner, const ObjectChange& change, bool shared);
// A task's; or the whole run's, for an empty `owner.task`.
void DiscardStaged(db::Transaction& tx, const StagedScope& owner);
std::vector<StagedChange> ListStaged(db::Transaction& tx, const std::string& run_id);

// The object as it will be once it is published, with the version that it will have.
std::optional<Object> FindStaged(db::Transaction& tx, const StagedScope& scope,
                                 std::string_view name);
// That, or else the published one.
std::optional<Object> FindObject(db::Transaction& tx, const Environment& environment,
                                 const StagedScope& scope, std::string_view name);

// What a caller's reads see: for a task token, its attempt's writes and what its run has shared.
StagedScope ScopeOf(const access::Caller& caller);
// Whether `name` is the output of the caller's attempt, which has staged a write to it.
bool HasStaged(db::Transaction& tx, const access::Caller& caller, std::string_view name);
// What the caller's write starts from: what its attempt has staged, or else as FindOrNewObject.
Object FindWriteTarget(db::Transaction& tx, const access::Caller& caller,
                       const Environment& environment, std::string_view name,
                       ObjectKind kind = ObjectKind::kTable);
// Publish; but a task token's write is only staged, for its worker to take when the attempt ends.
// Either way it checks the rights, and throws kCommitConflict if the object has changed since.
void PublishOrStage(db::Transaction& tx, const access::Caller& caller,
                    const Environment& environment, const ChangeSet& changes);

// Of every run. Whatever deletes files must keep theirs.
std::vector<Object> ListStagedObjects(db::Transaction& tx, const Environment& environment);

Json ObjectToJson(const Object& object);
Object ObjectFromJson(const Json& json);

}  // namespace lakana::catalog
