// Validates, deploys, rolls back and undeploys a project.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "project/compile.h"
#include "records/deploy_records.h"

namespace lakana::deploy {

// Why a candidate is accepted as the deployed project of the same name, whatever its origin.
enum class ProjectClaim : std::uint8_t {
  kNone,
  kOwnInstance,  // The instance is inside the project's folder.
  kTakeOver,     // The user passed `--take-over`.
};

// A working tree, compiled against one snapshot of the catalog.
struct Candidate {
  project::Tree tree;
  project::Compilation compilation;
  std::string manifest_bytes;
  records::Deployment deployment;
  // What is deployed now; empty if nothing is, or if we can't read it.
  project::Manifest deployed;
  // The objects that the caller may read, with the names and `renames` that a run would give them.
  std::vector<catalog::Object> existing;
  bool sees_all = true;  // Whether `existing` has every object of the environment.
  ProjectClaim claim = ProjectClaim::kNone;
};

records::DeployChanges Compare(const project::Manifest& before, const project::Manifest& after);

// For a clone, returns the entry under `environments` that configures it: its own, or else its
// source's. Returns "" for any other environment.
std::string SectionOf(const query::Context& context, const project::Tree& tree);

// What type checking takes a source's columns to be.
enum class SourceColumns : std::uint8_t {
  kAsLastBuilt,  // Its table's columns. A missing one only warns, as new files may bring it.
  kDeclared,     // Its table's columns, and the columns that its YAML file declares.
  kSampled,      // The columns in a sample of its files. With no files, it acts as kDeclared.
};

// Changes nothing.
Candidate CompileTree(const query::Context& context, const std::filesystem::path& root,
                      project::TreeOptions& options,
                      SourceColumns sources = SourceColumns::kAsLastBuilt);

struct DeployResult {
  records::DeployRecord record;
  bool created = false;            // False if the deployment stayed, or returned to an old version.
  records::DeployChanges changes;  // Compared with what was deployed just before.
};

// Stores the candidate as it is, problems and all, unless its files are already deployed. If the
// tree names a commit and `by_commit` is set, they must also have come from that one.
// With `by_commit`, an admin's deploy of a confined version's files also makes a new version.
DeployResult Deploy(const query::Context& context, Candidate& candidate, bool by_commit = false);
// Returns what Deploy would do with `by_commit` set. A new version's record has no id or number.
DeployResult RehearseDeploy(const query::Context& context, const Candidate& candidate);

// Deploys the same files as `other`, a deploy of another environment in the same store. Undeploys
// if `other` is empty.
DeployResult AdoptDeploy(db::Transaction& tx, const query::Context& context,
                         records::Deployment deployment, const project::Manifest& before,
                         const std::optional<records::DeployRecord>& other,
                         const project::Manifest& after);

// Rolls back to version `number`, or by default to the version that the current one replaced.
DeployResult Rollback(const query::Context& context, const std::string& project,
                      std::optional<std::int64_t> number);

// Whether a rollback is in force that only an explicit deploy ends. In `dev` and in clones, any
// change to the working tree ends it too.
bool RollbackHolds(const query::Context& context, const records::Deployment& deployment);

// Returns what was deployed. Tables stay.
DeployResult Undeploy(const query::Context& context, const std::string& project);

// Throws kNotFound if nothing is deployed.
const records::DeployRecord& CurrentDeploy(const records::Deployment& deployment);

}  // namespace lakana::deploy
