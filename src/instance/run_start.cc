#include "instance/run_start.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/formats/shell_word.h"
#include "base/version.h"
#include "deploy/type_checks.h"
#include "jobs/job_runs.h"
#include "project/layout.h"
#include "project/manifest/manifest_json.h"
#include "records/code_store.h"
#include "records/last_build.h"
#include "tasks/run_principal.h"

namespace lakana::instance {
namespace {

// Whether a rollback is in force, and the working tree is still the one that was rolled back.
bool IsUnchangedSinceRollback(const query::Context& context, const deploy::Candidate& candidate) {
  const records::Deployment& deployment = candidate.deployment;
  if (!deployment.IsRolledBack()) return false;
  records::Manifests manifests(context.store);
  const project::Manifest* latest = manifests.Find(deployment.latest->manifest_hash);
  return latest != nullptr && project::SameDefinitions(*latest, candidate.compilation.manifest);
}

// Whether to run the existing deployment as it is. An unchanged tree needs no deploy, so it
// requires neither DEPLOY nor the right to read its inputs. Throws if the tree has changed and the
// caller may not deploy.
bool KeepsDeployment(const query::Context& context, const deploy::Candidate& candidate) {
  using enum access::Right;
  const bool unchanged = candidate.deployment.current &&
                         candidate.deployed.files == candidate.compilation.manifest.files;
  return context.database.Read([&](db::Transaction& tx) {
    const catalog::Guard guard = context.Guard(tx);
    const bool may_deploy = guard.MayOnEnvironment(kDeploy);
    if (unchanged) return !(may_deploy && guard.MayOnEnvironment(kReadTable));
    if (may_deploy) return false;
    access::Denial denial(context.caller, kDeploy, guard.EnvironmentTarget());
    denial.hint =
        "the working tree isn't what is deployed; `--no-deploy` runs the deployed version";
    throw std::move(denial);
  });
}

// Returns the manifest of `deployed` if it has no problems, and compiling the working tree would
// give it again.
std::optional<project::Manifest> UnchangedManifest(const Instance& instance,
                                                   const query::Context& context,
                                                   const records::DeployRecord& deployed,
                                                   const fs::path& working_tree) {
  project::Manifest manifest;
  try {
    manifest = records::LoadManifest(context.store, deployed.manifest_hash);
  } catch (const Error&) {
    return std::nullopt;  // A deploy will store the manifest again.
  }
  const auto is_sound = [](const project::Asset& asset) { return asset.problems.empty(); };
  if (!std::ranges::all_of(manifest.assets, is_sound)) return std::nullopt;
  project::TreeOptions options = instance.LoadTreeOptions();
  const project::Tree tree = project::ReadTree(working_tree, options, context.cancel);
  const auto same = [](const auto& file, const auto& known) {
    return file.first == known.first && file.second.hash == known.second;
  };
  if (!std::ranges::equal(tree.files, manifest.files, same)) return std::nullopt;
  project::Findings layout{tree.problems};
  project::FindAssets(tree, layout);
  // A clone's deployment may have been compiled with its source's settings.
  if (!layout.errors.empty() || manifest.compiler != Version() ||
      deploy::SectionOf(context, tree) == context.environment.name)
    return std::nullopt;
  return manifest;
}

}  // namespace

RunStart StartRun(Instance& instance, const query::Context& context, const run::RunRequest& request,
                  const StartOptions& options) {
  if (request.resume) instance.ReapDeadRuns();
  const access::Caller run_as = context.database.Read(
      [&](db::Transaction& tx) { return tasks::RunPrincipal(tx, context, request.project); });
  const auto find_deployment = [&](db::Transaction& tx) {
    return records::FindDeployment(tx, context, request.project);
  };
  const auto launch = [&](run::RunPlan plan, RunStart start) {
    plan.run.deploy_id = start.deploy.record.id;
    plan.run.commit = start.deploy.record.commit;
    plan.on_record = options.on_record;
    if (request.resume) {
      plan.on_record = [from = plan.run.resumes, id = request.id, starter = context.caller](
                           db::Transaction& tx) { jobs::ContinueJobRun(tx, from, id, starter); };
    }
    instance.Launch(context, std::move(plan));
    return start;
  };

  // A `--stale` run of the deployed files that has nothing to build needs no compile, so the engine
  // needn't start.
  const bool has_tree = !options.working_tree.empty();
  if (request.only_stale && has_tree && !request.backfill) {
    const auto deployed = context.database.Read(find_deployment).current;
    auto manifest = deployed ? UnchangedManifest(instance, context, *deployed, options.working_tree)
                             : std::nullopt;
    if (auto plan = manifest ? run::PlanEmptyRun(context, request, run_as, std::move(*manifest))
                             : std::nullopt)
      return launch(std::move(*plan), {.deploy = deploy::DeployResult{*deployed}});
  }

  if (!request.only_stale || has_tree) context.engine.WarmUp();
  std::optional<deploy::Candidate> candidate;
  if (has_tree) candidate = options.compile();
  const bool holds = candidate && deploy::RollbackHolds(context, candidate->deployment);
  const bool rolled_back = holds || (candidate && IsUnchangedSinceRollback(context, *candidate));
  if (rolled_back || (candidate && KeepsDeployment(context, *candidate))) candidate.reset();

  RunStart start;
  project::Compilation stored;
  project::Compilation& compilation = candidate ? candidate->compilation : stored;
  run::NarrowTypes narrow_types;
  if (candidate) {
    narrow_types = [&](const run::RunPlan& plan, project::TypeReport& types) {
      deploy::NarrowTypesToRun(context, *candidate,
                               {plan.selected, plan.run.overrides, plan.run.full_refresh}, types);
    };
  } else {
    start.deploy.record = deploy::CurrentDeploy(context.database.Read(find_deployment));
    stored.manifest = records::LoadManifest(context.store, start.deploy.record.manifest_hash);
  }
  if (rolled_back) {
    compilation.warnings.emplace_back(
        ErrorKind::kConflict,
        fmt::format("running version {}, which a rollback deployed, not the working tree",
                    start.deploy.record.number),
        holds ? fmt::format("`lakana deploy --env {}` ends the rollback",
                            ShellWord(context.environment.name))
              : "`lakana deploy`, or any change to the project, ends the rollback");
  }
  run::RunPlan plan = run::PlanRun(context, request, run_as, compilation, narrow_types);
  if (!options.may_discard_rows) {
    if (std::string question = run::FullRefreshQuestion(context, plan); !question.empty())
      return {.question = std::move(question)};
  }
  if (candidate) start.deploy = deploy::Deploy(context, *candidate);
  start.warnings = compilation.warnings;
  return launch(std::move(plan), std::move(start));
}

}  // namespace lakana::instance
