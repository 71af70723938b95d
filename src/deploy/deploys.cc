#include "deploy/deploys.h"

#include <set>

#include <fmt/format.h>

#include "access/audit.h"
#include "base/clock.h"
#include "base/formats/shell_word.h"
#include "base/hash.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "catalog/clones.h"
#include "catalog/publish.h"
#include "catalog/retry.h"
#include "deploy/abandoned_inputs.h"
#include "deploy/compile_steps.h"
#include "deploy/pending_renames.h"
#include "deploy/project_identity.h"
#include "deploy/type_checks.h"
#include "jobs/job_records.h"
#include "jobs/job_selection.h"
#include "platform/parallel.h"
#include "project/files/git_commit.h"
#include "project/manifest/asset_json.h"
#include "project/manifest/manifest_json.h"
#include "project/read/config.h"
#include "records/code_store.h"
#include "records/producers.h"

namespace lakana::deploy {
namespace {

using project::Asset;
using project::Manifest;

// A manifest that is damaged, or too new for us, mustn't stop the deploy that replaces it.
Manifest DeployedManifest(const query::Context& context, const records::Deployment& deployment,
                          std::string* bytes = nullptr) {
  if (!deployment.current) return {};
  try {
    std::string stored = records::LoadCode(context.store, deployment.current->manifest_hash);
    Manifest manifest = project::ReadManifest(stored);
    if (bytes != nullptr) *bytes = std::move(stored);
    return manifest;
  } catch (const Error& error) {
    LogDebug(error.message);
  }
  return {};
}

// The asset's JSON without its links to other assets, so that adding or removing another asset
// doesn't count as a change to this one.
Json Definition(const Asset& asset) {
  Json json = ToJson(asset);
  json.erase("parents");
  json.erase("mentions");
  return json;
}

// Points the deployment at `deploy_id`, and publishes the descriptions that differ.
void Switch(db::Transaction& tx, const query::Context& context,
            const records::Deployment& deployment, const std::optional<std::string>& deploy_id,
            const Manifest& after, const records::DeployChanges& changes) {
  catalog::DeploymentChange change{deployment.project_id, deployment.version, deploy_id};
  for (const std::string& name : changes.removed) change.descriptions[name] = std::nullopt;
  for (const auto* names : {&changes.added, &changes.changed}) {
    for (const std::string& name : *names) {
      const Asset& asset = *after.Find(name);
      if (asset.problems.empty()) change.descriptions[name] = asset.descriptions;
    }
  }
  catalog::Publish(tx, context.caller, context.environment, {.deployment = std::move(change)});
  records::ClaimAssets(tx, context.environment, deployment.project_id, after);
  jobs::SyncJobs(tx, context, deployment.project_id, after.jobs);
}

records::Deployment ReadDeployment(const query::Context& context, const std::string& project) {
  return context.database.Read(
      [&](db::Transaction& tx) { return records::FindDeployment(tx, context, project); });
}

// Returns the version to roll back to. That isn't always the previous number, which may be the very
// version that an earlier rollback moved away from.
int64_t NumberBefore(const records::DeployRecord& record) {
  if (record.number > 1) return record.replaced > 0 ? record.replaced : record.number - 1;
  throw Error(ErrorKind::kNotFound, "version 1 is deployed, and there is none before it",
              "`lakana undeploy` removes the deployment");
}

void RequireCommit(db::Transaction& tx, const query::Context& context,
                   const records::DeployRecord& record, std::string_view what, std::string hint) {
  if (!record.commit.empty() || !catalog::IsProtected(tx, context.environment)) return;
  throw Error(
      ErrorKind::kForbidden,
      fmt::format(
          "the environment `{}` is protected, so it only accepts a git commit, and {} is not one",
          context.environment.name, what),
      std::move(hint));
}

void RequireCommittedTree(db::Transaction& tx, const query::Context& context,
                          const records::DeployRecord& record) {
  RequireCommit(tx, context, record, "the working tree",
                fmt::format("commit the project, and `lakana deploy --env {} --ref HEAD`; `lakana "
                            "run --no-deploy` runs what is deployed",
                            ShellWord(context.environment.name)));
}

bool IsOfAnotherCommit(const records::DeployRecord& record, const project::Tree& tree) {
  const std::string commit = tree.commit.value_or("");
  return !record.commit.empty() && !commit.empty() && record.commit != commit;
}

// Whether `lakana deploy` makes a new version even though the files are the same.
bool NeedsNewVersion(const records::DeployRecord& current, const project::Tree& tree,
                     bool is_admin) {
  return IsOfAnotherCommit(current, tree) || (current.is_confined && is_admin);
}

// Fills in the record's git commit, since files may be committed after they are deployed. Runs git
// only if the tree names a commit or an artifact will record it.
records::DeployRecord WithCommit(const query::Context& context, const Candidate& candidate,
                                 records::DeployRecord record) {
  const bool is_wanted =
      candidate.tree.commit || std::ranges::any_of(candidate.compilation.manifest.assets,
                                                   &project::Asset::Is<project::Artifact>);
  if (!record.commit.empty() || !is_wanted) return record;
  record.commit = project::FindCommit(candidate.tree, context.cancel);
  if (!record.commit.empty())
    context.database.Write([&](db::Transaction& tx) { records::SaveCommit(tx, record); });
  return record;
}

}  // namespace

records::DeployChanges Compare(const Manifest& before, const Manifest& after) {
  records::DeployChanges changes;
  std::set<std::string> of_assets;
  // The list that each asset belongs in, or null if it is unchanged.
  std::vector<std::vector<std::string>*> lists(after.assets.size());
  ParallelFor(lists.size(), UsableCores(), [&](size_t i) {
    const Asset& asset = after.assets[i];
    if (const Asset* old = before.Find(asset.name); old == nullptr) {
      lists[i] = &changes.added;
    } else if (before.files.at(old->path) != after.files.at(asset.path) ||
               (*old != asset && Definition(*old) != Definition(asset))) {
      lists[i] = &changes.changed;
    }
  });
  for (size_t i = 0; i < lists.size(); ++i) {
    const Asset& asset = after.assets[i];
    of_assets.insert({asset.path, asset.KeysPath()});
    if (lists[i] != nullptr) lists[i]->push_back(asset.name);
  }
  for (const Asset& asset : before.assets) {
    of_assets.insert({asset.path, asset.KeysPath()});
    if (after.Find(asset.name) == nullptr) changes.removed.push_back(asset.name);
  }
  if (before.files.empty() || after.files.empty()) return changes;
  for (const auto& [path, hash] : after.files) {
    const auto old = before.files.find(path);
    if (!of_assets.contains(path) && (old == before.files.end() || old->second != hash))
      changes.changed_files.push_back(path);
  }
  for (const auto& [path, hash] : before.files) {
    if (!of_assets.contains(path) && !after.files.contains(path))
      changes.changed_files.push_back(path);
  }
  return changes;
}

std::string SectionOf(const query::Context& context, const project::Tree& tree) {
  const std::vector<std::string> names = context.database.Read(
      [&](db::Transaction& tx) { return catalog::AncestryOf(tx, context.environment); });
  if (names.size() == 1 || !tree.files.contains(project::kConfigFile)) return "";
  return project::FindSection(tree.Read(project::kConfigFile), names);
}

std::string ReadCatalog(const query::Context& context, Candidate& candidate) {
  const std::string name = project::ProjectName(candidate.tree.root);
  context.database.Read([&](db::Transaction& tx) {
    candidate.deployment = records::FindDeployment(tx, context, name);
    candidate.existing = catalog::ListObjects(tx, context.environment);
    const catalog::Guard guard = context.Guard(tx);
    candidate.sees_all = guard.MayOnEnvironment(access::Right::kReadTable);
    if (!candidate.sees_all) {
      std::erase_if(candidate.existing, [&](const catalog::Object& object) {
        return !guard.MayOnObject(access::Right::kReadTable, object.name);
      });
    }
  });
  std::string deployed_bytes;
  candidate.deployed = DeployedManifest(context, candidate.deployment, &deployed_bytes);
  return deployed_bytes;
}

void CompileCandidate(const query::Context& context, Candidate& candidate,
                      std::optional<project::InferredSchemas>& schemas, SourceColumns sources,
                      CompileCache* cache) {
  project::CompileInput input{candidate.tree, context.environment.name, candidate.existing,
                              &candidate.deployed};
  if (auto section = SectionOf(context, candidate.tree); !section.empty())
    input.environment = section;
  input.indexes = context.database.Read(secrets::ListIndexes);
  if (cache != nullptr) {
    input.previous = cache->had_project_errors ? nullptr : &cache->manifest;
    input.python_cache = &cache->python;
  }
  candidate.compilation = project::Compile(input, context.settings, context.engine, context.cancel);
  PlanRenames(context, candidate);
  if (HasPendingRenames(candidate))
    AssumeRenames(candidate, schemas.emplace(context, candidate.existing));
  context.database.Read([&](db::Transaction& tx) {
    std::ranges::move(
        records::FindContestedAssets(tx, context.environment, candidate.deployment.project_id,
                                     candidate.compilation.manifest),
        std::back_inserter(candidate.compilation.project_errors));
    RefuseAbandonedInputs(tx, context, candidate);
  });
  jobs::CheckJobSelections(candidate.compilation);
  CheckTypes(context, candidate, *schemas, sources, cache);
}

Candidate CompileTree(const query::Context& context, const std::filesystem::path& root,
                      project::TreeOptions& options, SourceColumns sources) {
  Candidate candidate{.tree = project::ReadTree(root, options, context.cancel)};
  const std::string deployed_bytes = ReadCatalog(context, candidate);
  std::optional<project::InferredSchemas> schemas(std::in_place, context, candidate.existing);
  schemas->ReadAhead(candidate.deployed);  // This overlaps with the engine's start.
  CompileCandidate(context, candidate, schemas, sources, nullptr);
  candidate.manifest_bytes =
      project::WriteManifest(candidate.compilation.manifest, candidate.deployed, deployed_bytes);
  return candidate;
}

DeployResult Deploy(const query::Context& context, Candidate& candidate, bool by_commit) {
  const Manifest& manifest = candidate.compilation.manifest;
  const std::string hash = Sha256(candidate.manifest_bytes);
  records::Deployment& deployment = candidate.deployment;
  bool is_admin = false;
  const bool is_new_origin = context.database.Read([&](db::Transaction& tx) {
    is_admin = access::IsAdmin(tx, context.caller);
    return IsNewOrigin(tx, candidate);
  });
  // A file that is already stored may be unused so far, and mustn't be collected meanwhile.
  std::unique_ptr<db::AdvisoryLock> lease;
  if (!deployment.current || deployment.current->manifest_hash != hash)
    lease = context.database.Share(records::kCodeFolder);
  // Store the files even if nothing changed, which restores any stored file that was lost.
  records::StoreDeploy(context, candidate.tree, candidate.manifest_bytes, hash);
  return catalog::RetryOnConflict([&](bool is_retry) -> DeployResult {
    if (is_retry) {
      deployment = ReadDeployment(context, deployment.project);
      candidate.deployed = DeployedManifest(context, deployment);
      RequireSameProject(context, candidate);
    }
    // Inferred types are only a cache, so a change in them alone doesn't make a new version.
    if (deployment.current && deployment.current->manifest_hash != hash &&
        project::SameDefinitions(candidate.deployed, manifest)) {
      deployment.current->manifest_hash = hash;
      context.database.Write(
          [&](db::Transaction& tx) { records::SaveManifest(tx, *deployment.current); });
    }
    if (deployment.current && deployment.current->manifest_hash == hash &&
        !(by_commit && (NeedsNewVersion(*deployment.current, candidate.tree, is_admin) ||
                        RollbackHolds(context, deployment)))) {
      if (is_new_origin)
        context.database.Write([&](db::Transaction& tx) { SaveOrigin(tx, context, candidate); });
      return {WithCommit(context, candidate, *deployment.current)};
    }
    records::DeployRecord record{
        NewId(), 0, hash, NowMillis(), context.caller.name, Compare(candidate.deployed, manifest)};
    record.commit = project::FindCommit(candidate.tree, context.cancel);
    record.is_confined = !is_admin;
    context.database.Write([&](db::Transaction& tx) {
      if (lease) lease->Check();
      RequireCommittedTree(tx, context, record);
      records::InsertDeploy(tx, context, deployment, record);
      if (is_new_origin) SaveOrigin(tx, context, candidate);
      Switch(tx, context, deployment, record.id, manifest, record.changes);
      Json detail = {{"version", record.number}};
      if (!record.commit.empty()) detail["commit"] = record.commit;
      access::Audit(tx, context.caller, "deployment.deploy", context.environment.name,
                    deployment.project, detail);
    });
    return {record, true, record.changes};
  });
}

DeployResult RehearseDeploy(const query::Context& context, const Candidate& candidate) {
  const Manifest& manifest = candidate.compilation.manifest;
  const std::optional<records::DeployRecord>& current = candidate.deployment.current;
  const bool is_admin = context.database.Read(
      [&](db::Transaction& tx) { return access::IsAdmin(tx, context.caller); });
  if (current && project::SameDefinitions(candidate.deployed, manifest) &&
      !NeedsNewVersion(*current, candidate.tree, is_admin) &&
      !RollbackHolds(context, candidate.deployment)) {
    return {*current};
  }
  records::DeployRecord record{.created_at = NowMillis(), .created_by = context.caller.name};
  record.commit = project::FindCommit(candidate.tree, context.cancel);
  context.database.Read([&](db::Transaction& tx) { RequireCommittedTree(tx, context, record); });
  return {record, true, Compare(candidate.deployed, manifest)};
}

DeployResult AdoptDeploy(db::Transaction& tx, const query::Context& context,
                         records::Deployment deployment, const Manifest& before,
                         const std::optional<records::DeployRecord>& other, const Manifest& after) {
  DeployResult result;
  result.changes = Compare(before, after);
  std::optional<std::string> id;
  if (other) {
    RequireCommit(tx, context, *other,
                  fmt::format("the clone's deploy of `{}`", deployment.project),
                  "nothing was promoted; commit the project, and `lakana deploy` it to the clone");
    id = NewId();
    result.created = true;
    result.record = {*id,
                     0,
                     other->manifest_hash,
                     NowMillis(),
                     context.caller.name,
                     result.changes,
                     0,
                     other->commit,
                     other->is_confined};
    records::InsertDeploy(tx, context, deployment, result.record);
  }
  Switch(tx, context, deployment, id, after, result.changes);
  access::Audit(tx, context.caller, other ? "deployment.deploy" : "deployment.undeploy",
                context.environment.name, deployment.project,
                {{"version", other ? result.record.number : CurrentDeploy(deployment).number}});
  return result;
}

DeployResult Rollback(const query::Context& context, const std::string& project,
                      std::optional<int64_t> number) {
  const records::Deployment deployment = ReadDeployment(context, project);
  const int64_t target = number ? *number : NumberBefore(CurrentDeploy(deployment));
  DeployResult result;
  context.database.Read([&](db::Transaction& tx) {
    result.record = records::GetDeploy(tx, context, deployment, target);
  });
  const Manifest manifest = records::LoadManifest(context.store, result.record.manifest_hash);
  result.changes = Compare(DeployedManifest(context, deployment), manifest);
  context.database.Write([&](db::Transaction& tx) {
    records::GetDeploy(tx, context, deployment, target);  // It may have been purged meanwhile.
    RequireCommit(tx, context, result.record, fmt::format("version {}", target),
                  "name another version, or deploy an earlier commit with `--ref`");
    Switch(tx, context, deployment, result.record.id, manifest, result.changes);
    access::Audit(tx, context.caller, "deployment.rollback", context.environment.name,
                  deployment.project, {{"version", target}});
  });
  return result;
}

bool RollbackHolds(const query::Context& context, const records::Deployment& deployment) {
  if (!deployment.IsRolledBack()) return false;
  return context.database.Read([&](db::Transaction& tx) {
    return catalog::IsProtected(tx, context.environment) ||
           (FoldName(context.environment.name) != catalog::kDefaultEnvironment &&
            catalog::SourceIdOf(tx, context.environment).empty());
  });
}

DeployResult Undeploy(const query::Context& context, const std::string& project) {
  const records::Deployment deployment = ReadDeployment(context, project);
  const DeployResult result{CurrentDeploy(deployment), false,
                            Compare(DeployedManifest(context, deployment), {})};
  context.database.Write([&](db::Transaction& tx) {
    Switch(tx, context, deployment, std::nullopt, {}, result.changes);
    access::Audit(tx, context.caller, "deployment.undeploy", context.environment.name,
                  deployment.project, {{"version", result.record.number}});
  });
  return result;
}

const records::DeployRecord& CurrentDeploy(const records::Deployment& deployment) {
  if (deployment.current) return *deployment.current;
  throw Error(ErrorKind::kNotFound, fmt::format("`{}` is not deployed", deployment.project),
              "deploy it with `lakana deploy`");
}

}  // namespace lakana::deploy
