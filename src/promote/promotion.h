// Publishes what changed in a clone to the environment that it was cloned from.
#pragma once

#include <string>
#include <vector>

#include "catalog/objects.h"
#include "deploy/deploys.h"

namespace lakana::promote {

struct Promotion {
  struct Change {
    std::string name;
    catalog::ObjectKind kind;
    std::string change;  // `added`, `changed`, `removed` or `renamed`.
    std::string from;    // The name that a renamed object had.
  };
  struct Project {
    std::string name;
    deploy::DeployResult deploy;  // `deploy.record` has no id if the project was undeployed.
  };

  bool published = false;
  std::vector<Change> objects;
  // The changed tables whose accumulated rows are discarded, as their asset no longer keeps rows.
  std::vector<std::string> discarded;
  std::vector<Project> projects;
  std::vector<std::string> warnings;
};

// Publishes the clone's changes to `target.environment` in one transaction. Without `may_remove`, a
// promotion that would drop something or discard accumulated rows only lists its `objects`. Throws
// kConflict if the target has conflicting changes.
Promotion Promote(const query::Context& target, const catalog::Environment& clone, bool may_remove);

}  // namespace lakana::promote
