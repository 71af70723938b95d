#include "deploy/deploys.h"

#include <fmt/format.h>

#include "access/audit.h"
#include "api/pages.h"
#include "api/resources/resources.h"
#include "deploy/fetch_queue.h"
#include "deploy/project_identity.h"
#include "instance/instance.h"
#include "maintenance/code_collector.h"
#include "project/files/git_commit.h"
#include "project/files/repo_fetch.h"
#include "project/refusal.h"
#include "records/code_store.h"
#include "tasks/run_principal.h"

namespace lakana::api {
namespace {

DeployedAsset DescribeAsset(const project::Manifest& manifest, const project::Asset& asset) {
  std::vector<std::string> inputs;
  for (const project::Input& input : asset.inputs) {
    const project::Asset* producer = manifest.Find(input.name);
    inputs.push_back(producer != nullptr ? producer->name : input.name);
  }
  return {.name = asset.name,
          .path = asset.path,
          .kind = std::string(asset.KindName()),
          .materialize = std::string(asset.MaterializationName()),
          .inputs = std::move(inputs),
          .variables = asset.variables,
          .macros = asset.macros,
          .owner = asset.descriptions.owner,
          .tags = asset.descriptions.tags,
          .retries = asset.policy.retries,
          .retry_delay_seconds = asset.policy.retry_delay,
          .timeout_seconds = asset.policy.timeout,
          .runnable = asset.problems.empty()};
}

DeployFacts FactsOf(const Call& call, const std::string& project,
                    const records::DeployRecord& record, const records::DeployChanges& changes) {
  return {project,           call.environment.name, record.commit,
          record.created_at, record.created_by,     changes};
}

Deploy DescribeDeploy(const Call& call, const records::Deployment& deployment,
                      const records::DeployRecord& record) {
  return {.facts = FactsOf(call, deployment.project, record, record.changes),
          .id = record.id,
          .version = record.number,
          .current = deployment.current && deployment.current->id == record.id,
          .confined = record.is_confined,
          .purged = record.is_purged};
}

// Throws kConflict if another project is deployed under the candidate's name.
void Identify(const Call& call, deploy::Candidate& candidate, bool take_over) {
  project::Tree& tree = candidate.tree;
  if (!tree.commit) {
    tree.origin = call.serves_one_project ? project::LocalOrigin(tree.root)
                                          : project::FindOrigin(tree.root, call.cancel);
  } else if (!project::HasMark(tree.origin, project::kIdMark)) {
    if (std::string id = project::IdMark(tree.root); !id.empty()) tree.origin.push_back(id);
  }
  if (call.serves_one_project && !call.request.is_from_wire)
    candidate.claim = deploy::ProjectClaim::kOwnInstance;
  if (take_over) candidate.claim = deploy::ProjectClaim::kTakeOver;
  deploy::RequireSameProject(call, candidate);
}

void RefuseProblems(const project::Compilation& compilation) {
  if (auto errors = compilation.AllErrors(); !errors.empty())
    throw project::Refusal(std::move(errors), compilation.AllWarnings());
}

// Turns each warning, and each asset that wasn't checked, into a problem.
void RefuseDoubts(const project::Compilation& compilation) {
  std::vector<Error> problems = compilation.AllErrors();
  std::ranges::move(compilation.AllWarnings(), std::back_inserter(problems));
  std::map<std::string, std::string> reasons;
  for (const auto& [asset, reason] : compilation.types.unchecked) reasons[asset] = reason;
  const bool is_broken = !compilation.AllErrors().empty();
  for (const project::Asset& asset : compilation.manifest.assets) {
    std::string reason = reasons[asset.name];
    if (asset.Is<project::SqlAsset>() && asset.on_spark) reason = "it runs on Spark";
    if (reason.empty() && !is_broken && !asset.checks.empty() && asset.inferred.checks_key.empty())
      reason = "its checks need columns that aren't known before a run";
    if (reason.empty()) continue;
    problems.emplace_back(ErrorKind::kInvalid, Location{asset.path, asset.line},
                          fmt::format("`{}` can't be checked: {}", asset.name, reason),
                          asset.on_spark
                              ? "leave out `--strict`"
                              : "give each column of that source or Python asset a type, "
                                "under `columns`");
  }
  if (!problems.empty()) throw project::Refusal(std::move(problems), {});
}

Validation Validate(const Call& call, const ValidateRequest& request) {
  call.engine.WarmUp();
  // A client's project has no claim on the files of the server's machine.
  using enum deploy::SourceColumns;
  const project::Compilation compilation =
      CompileUpload(call, false, false, call.request.is_from_wire ? kDeclared : kSampled)
          .compilation;
  if (request.strict) RefuseDoubts(compilation);
  RefuseProblems(compilation);
  Validation validation{.project = compilation.manifest.project,
                        .warnings = compilation.AllWarnings(),
                        .unchecked = compilation.types.unchecked};
  for (const project::Asset& asset : compilation.manifest.assets) {
    validation.assets.push_back({DescribeAsset(compilation.manifest, asset)});
    // Only this operation shows columns, since here they were inferred under the caller's own
    // rights.
    if (asset.inferred.columns.empty()) continue;
    auto& columns = validation.assets.back().columns.emplace();
    for (const auto& [name, type] : asset.inferred.columns) columns.push_back({name, type});
  }
  return validation;
}

void WarnOfRelativeSources(project::Compilation& compilation) {
  for (const project::Asset& asset : compilation.manifest.assets) {
    std::string path;
    if (const auto* files = asset.As<project::Source>()) path = files->pattern;
    if (const auto* database = asset.As<project::DatabaseSource>()) path = database->file;
    if (path.empty() || path.starts_with('/') || path.starts_with("s3://")) continue;
    compilation.warnings.emplace_back(
        ErrorKind::kInvalid, Location{asset.path},
        "the path is relative, but a team's workers have no project folder, so this will fail",
        "give an absolute path, or s3://BUCKET/PATH; a source's files aren't part of a deploy");
  }
}

NewDeploy DeployCandidate(const Call& call, deploy::Candidate candidate, bool dry_run) {
  RefuseProblems(candidate.compilation);
  if (call.settings.team_worker) WarnOfRelativeSources(candidate.compilation);
  candidate.tree.commit = project::FindCommit(candidate.tree, call.cancel);
  const deploy::DeployResult result = dry_run ? deploy::RehearseDeploy(call, candidate)
                                              : deploy::Deploy(call, candidate, /*by_commit=*/true);
  const records::DeployRecord& record = result.record;
  return {.facts = FactsOf(call, candidate.deployment.project, record, result.changes),
          .id = record.id,
          .version = record.id.empty() ? std::nullopt : std::optional(record.number),
          .created = result.created,
          .dry_run = dry_run,
          .warnings = candidate.compilation.AllWarnings(),
          .unchecked = candidate.compilation.types.unchecked};
}

NewDeploy CreateDeploy(const Call& call, const DeployRequest& request) {
  return DeployCandidate(call, CompileUpload(call, !request.dry_run, request.take_over),
                         request.dry_run);
}

NewDeploy CreateFromRepo(const Call& call, const RepoDeployRequest& request) {
  const std::string& repo = request.repo;
  const std::string ref = request.ref.value_or("HEAD");
  project::CheckRef(ref);
  secrets::Repo registered;
  call.database.Write([&](db::Transaction& tx) {
    registered = secrets::GetRepo(tx, repo);
    access::Audit(tx, call.caller, "repo.fetch", call.environment.name, repo, {{"ref", ref}});
  });
  const TempDir folder(call.scratch);
  const auto fetch = call.caller.is_local ? deploy::FetchHere : deploy::FetchByWorker;
  project::TreeOptions options{.is_upload = true};
  deploy::Candidate candidate =
      deploy::CompileTree(call, fetch(call, repo, ref, folder.path()), options);
  candidate.tree.origin = {project::RemoteMark(registered.url, registered.folder)};
  if (registered.kind == "local")
    candidate.tree.origin.push_back(
        project::FolderMark(fs::path(registered.url) / registered.folder));
  Identify(call, candidate, request.options.take_over);
  return DeployCandidate(call, std::move(candidate), request.options.dry_run);
}

ResponseOf<std::vector<Deploy>> ListDeploys(db::Transaction& tx, const Call& call,
                                            const ProjectRequest& request) {
  NumberedPage page(call);
  const records::Deployment deployment = records::FindDeployment(tx, call, request.project);
  std::vector<Deploy> deploys;
  for (const auto& record :
       records::ListDeploys(tx, call, deployment, page.before(), page.count())) {
    if (page.Takes(record.number)) deploys.push_back(DescribeDeploy(call, deployment, record));
  }
  return page.Finish(std::move(deploys));
}

DeployDetails GetDeploy(const Call& call, const VersionRequest& request) {
  records::Deployment deployment;
  const records::DeployRecord record = call.database.Read([&](db::Transaction& tx) {
    deployment = records::FindDeployment(tx, call, request.project);
    return request.version ? records::GetDeploy(tx, call, deployment, *request.version)
                           : deploy::CurrentDeploy(deployment);
  });
  const project::Manifest manifest = records::LoadManifest(call.store, record.manifest_hash);
  DeployDetails details{.deploy = DescribeDeploy(call, deployment, record),
                        .files = manifest.files};
  for (const project::Asset& asset : manifest.assets)
    details.assets.push_back(DescribeAsset(manifest, asset));
  return details;
}

DeployOutcome Rollback(const Call& call, const RollbackRequest& request) {
  deploy::RequireKnownOrigin(call, request.project, request.origin);
  return DescribeOutcome(call, request.project,
                         deploy::Rollback(call, request.project, request.version));
}

DeployOutcome Undeploy(const Call& call, const UndeployRequest& request) {
  deploy::RequireKnownOrigin(call, request.project, request.origin);
  return DescribeOutcome(call, request.project, deploy::Undeploy(call, request.project));
}

PurgedDeploy PurgeVersion(const Call& call, const PurgeDeployRequest& request) {
  deploy::RequireKnownOrigin(call, request.project, request.origin);
  const maintenance::Purge purge = maintenance::PurgeDeploy(call, request.project, request.version);
  PurgedDeploy purged{request.project, call.environment.name, request.version, purge.deleted};
  call.database.Read([&](db::Transaction& tx) {
    for (const auto& [path, environment, project, number] : purge.kept) {
      purged.kept.push_back({path});
      if (number > 0 && catalog::Guard(tx, call.caller, environment)
                            .MayOnEnvironment(access::Right::kReadEnvironment)) {
        purged.kept.back().also_in = {environment.name, project, number};
      }
    }
  });
  return purged;
}

Deployment DescribeDeployment(const Call& call, const records::Deployment& deployment) {
  return {deployment.project, call.environment.name,
          deployment.current ? std::optional(deployment.current->number) : std::nullopt,
          deployment.run_as};
}

std::vector<Deployment> ListDeployments(db::Transaction& tx, const Call& call,
                                        const NoParameters&) {
  std::vector<Deployment> listed;
  for (const records::Deployment& deployment : records::ListDeployments(tx, call))
    listed.push_back(DescribeDeployment(call, deployment));
  return listed;
}

Deployment SetRunAs(const Call& call, const RunAsRequest& request) {
  deploy::RequireKnownOrigin(call, request.project, request.origin);
  if (request.principal.has_value() == request.clear)
    throw Error(ErrorKind::kUsage, "give either `--principal` or `--clear`");
  return call.database.Write([&](db::Transaction& tx) {
    std::optional<access::Principal> principal;
    if (request.principal) principal = access::GetPrincipal(tx, call.caller, *request.principal);
    tasks::SetRunAs(tx, call, request.project, principal);
    return DescribeDeployment(call, records::FindDeployment(tx, call, request.project));
  });
}

}  // namespace

DeployOutcome DescribeOutcome(const Call& call, const std::string& project,
                              const deploy::DeployResult& result) {
  return {FactsOf(call, project, result.record, result.changes), result.record.id,
          result.record.number, result.created};
}

deploy::Candidate CompileUpload(const Call& call, bool remember, bool take_over,
                                deploy::SourceColumns sources) {
  if (call.request.upload.empty() || !fs::is_directory(call.request.upload))
    throw Error(ErrorKind::kUsage, "the request lacks a project", "send a tar of its folder");
  project::TreeOptions options{.is_upload = true};
  if (!call.request.is_from_wire) options = call.instance.LoadTreeOptions();
  deploy::Candidate candidate = deploy::CompileTree(call, call.request.upload, options, sources);
  Identify(call, candidate, take_over);
  if (remember && !candidate.tree.commit) call.instance.SaveTreeOptions(options);
  return candidate;
}

std::vector<Operation> DeployOperations() {
  using enum access::Right;
  const Needs see = OnEnvironment(kReadEnvironment).AlsoForTasks();
  const Needs deploy = OnEnvironment(kDeploy);
  const Needs manage = OnEnvironment(kManageEnvironment);
  return {
      {kDeploysValidate, "POST /environments/{environment}/validations", deploy, Validate,
       kUploadsProject},
      {kDeploysCreate, "POST /environments/{environment}/deploys", deploy, CreateDeploy,
       kUploadsProject},
      {kDeploysCreateFromRepo, "POST /environments/{environment}/repos/{repo}/deploys", deploy,
       CreateFromRepo},
      {kDeploysList, "GET /environments/{environment}/projects/{project}/deploys", see,
       kReading<ListDeploys>},
      {kDeploysGet, "GET /environments/{environment}/projects/{project}/deploy", see, GetDeploy},
      {kDeploysRollback, "PUT /environments/{environment}/projects/{project}/deployment", deploy,
       Rollback},
      {kDeploysPurge, "DELETE /environments/{environment}/projects/{project}/deploys/{version}",
       manage, PurgeVersion},
      {kDeploysUndeploy, "DELETE /environments/{environment}/projects/{project}/deployment", deploy,
       Undeploy},
      {kDeploymentsList, "GET /environments/{environment}/deployments", see,
       kReading<ListDeployments>},
      {kDeploymentsSetRunAs, "PUT /environments/{environment}/projects/{project}/run-as", manage,
       SetRunAs},
  };
}

}  // namespace lakana::api
