// The one way to change a table, a view or a deployment: stage its files, then publish.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "access/access.h"
#include "catalog/descriptions.h"
#include "catalog/objects.h"

namespace lakana::catalog {

struct Provenance;

struct InputVersion {
  std::string object_id;
  std::int64_t version = 0;
  std::string policy_hash;    // The hash of the policies that the input was read under.
  bool beneath_view = false;  // True if read through a view, false if the code names it directly.
};

// Returns the hash of all the inputs' policies, as a commit records it, or "" if there were none.
std::string PolicyHashOf(const std::vector<InputVersion>& inputs);

// Returns an id for the content of a newly staged object. A clone, a promotion and a move keep it.
std::string NewContentId(const Object& object);

// Returns the content id of a published object.
std::string ContentIdOf(db::Transaction& tx, const Object& object);

struct ObjectChange {
  // The new state, with the version that it was made from.
  Object object;
  std::vector<InputVersion> inputs;
  std::string code_hash;
  // The right that the change requires, if it isn't WRITE_TABLE or CREATE_TABLE.
  std::optional<access::Right> right;
  bool replaces = false;   // True if no data from earlier inputs remains.
  std::string content_id;  // Set only if the content isn't new.
  // The record that `object.provenance` names, if it isn't stored yet.
  std::shared_ptr<const Provenance> provenance;
};

struct DeploymentChange {
  std::string project_id;
  std::int64_t expected_version = 0;
  std::optional<std::string> deploy_id;  // nullopt undeploys the project.
  std::map<std::string, std::optional<Descriptions>>
      descriptions;  // As SetProjectDescriptions takes them.
};

struct ChangeSet {
  std::vector<ObjectChange> objects;
  std::optional<DeploymentChange> deployment;
  std::string run_id;  // Set if a run made the changes.
};

// Checks the caller's rights, and applies and audits all of it inside the caller's transaction.
// Throws kCommitConflict if anything is no longer at the version that its change was made from.
// REQUIRES: every file that the changes name is durable.
void Publish(db::Transaction& tx, const access::Caller& caller, const Environment& environment,
             const ChangeSet& changes);

// The functions below publish a change that leaves an object's content, and so its content id, as
// it is. The caller checks the rights and writes the audit entry.

// Points the table at `staged.metadata_key`, as a new version with the previous commit's run, code
// and inputs. Throws kCommitConflict as Publish does.
void PublishMaintenance(db::Transaction& tx, const Environment& environment, const Object& staged);
// Changes only the name. A new version must follow, so that a write under the old name fails.
void PublishName(db::Transaction& tx, const Object& object, const std::string& namespace_id,
                 const std::string& name);
// Makes a new version with the previous commit's files, name, run, code and inputs.
void PublishSameContent(db::Transaction& tx, const Object& object);
// Replaces the table's current and previous metadata files with copies that name a moved store. The
// version stays. Does nothing if the table no longer points at `table.metadata_key`.
void PublishRelocation(db::Transaction& tx, const Object& table, const std::string& current_key,
                       const std::string& previous_key);

}  // namespace lakana::catalog
