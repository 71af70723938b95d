#include "run/planner.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "catalog/security/policies.h"
#include "catalog/tables/table_files.h"
#include "project/manifest/manifest_json.h"
#include "project/refusal.h"
#include "query/row_count.h"
#include "records/last_build.h"
#include "run/backfill.h"
#include "run/resume.h"
#include "tasks/accumulation.h"
#include "tasks/freshness.h"
#include "tasks/renames.h"

namespace lakana::run {
namespace {

RunPlan NewPlan(const RunRequest& request, const access::Caller& run_as,
                project::Manifest manifest) {
  RunPlan plan;
  plan.run.id = request.id;
  plan.run.run_as_id = run_as.id;
  plan.run.run_as = run_as.name;
  plan.run.overrides = request.overrides;
  plan.run.only_stale = request.only_stale;
  plan.run.full_refresh = request.full_refresh;
  plan.run.rebuild = request.rebuild;
  plan.run.atomic = request.atomic;
  plan.run.fail_fast = request.fail_fast;
  plan.run.backfill = request.backfill;
  plan.run.allow_shrink = request.allow_shrink;
  plan.jobs = request.jobs;
  plan.manifest = std::move(manifest);
  return plan;
}

bool SelectsAll(const RunRequest& request) {
  return !request.resume && request.selection.select.empty() && request.selection.exclude.empty();
}

void PlanSelection(const query::Context& context, const RunRequest& request, RunPlan& plan) {
  if (request.resume) return PlanResume(context, *request.resume, plan);
  plan.selected = SelectAssets(plan.manifest, request.selection);
  if (!SelectsAll(request)) return;
  for (const project::Asset& table : plan.manifest.checked_inputs)
    plan.checked_anyway.insert(FoldName(table.name));
}

bool AvoidsProblems(const RunPlan& plan, const project::Compilation& compilation) {
  for (size_t i = 0; i < plan.selected.size(); ++i) {
    if (plan.selected[i] && !plan.manifest.assets[i].problems.empty()) return false;
  }
  return compilation.project_errors.empty() &&
         std::ranges::none_of(compilation.types.findings, [&](const project::TypeFinding& finding) {
           return finding.weight == project::TypeFinding::Weight::kError &&
                  plan.selected[plan.manifest.IndexOf(finding.asset).value()];
         });
}

void PlanVariables(const query::Context& context, const RunRequest& request, RunPlan& plan) {
  if (request.resume && !request.overrides.empty()) {
    throw Error(ErrorKind::kUsage, "a resumed run keeps the earlier one's `--var` values",
                "start a new run to change them");
  }
  const auto is_protected = [&](db::Transaction& tx) {
    return catalog::IsProtected(tx, context.environment);
  };
  if (!plan.run.overrides.empty() && context.database.Read(is_protected)) {
    throw Error(ErrorKind::kForbidden,
                fmt::format("the environment `{}` is protected, so its runs take no `--var`",
                            context.environment.name),
                fmt::format("set the value under `environments.{}.vars` in lakana.yaml",
                            context.environment.name));
  }
  project::OverrideVariables(plan.run.overrides, plan.manifest.variables);
  plan.run.variables = DumpJson(project::ValuesToJson(plan.manifest.variables));
}

void PlanStale(const query::Context& context, RunPlan& plan) {
  if (!plan.run.only_stale) return;
  const auto reasons = tasks::FindStale(context, {plan.run.run_as_id, plan.run.run_as},
                                        plan.manifest, plan.selected, plan.run.full_refresh);
  for (size_t i = 0; i < reasons.size(); ++i) plan.selected[i] = !reasons[i].empty();
}

// Warns of the selected assets that a full refresh leaves alone. Refuses it if a history is among
// them, and it would rebuild nothing else.
void NoteExemptAssets(const RunPlan& plan, std::vector<Error>& warnings) {
  std::optional<Error> refusal;
  bool rebuilds_any = false;
  for (size_t i = 0; i < plan.selected.size(); ++i) {
    const project::Asset& asset = plan.manifest.assets[i];
    if (!plan.selected[i]) continue;
    if (asset.full_refresh) {
      rebuilds_any = true;
    } else if (asset.Is<project::History>()) {
      refusal.emplace(
          ErrorKind::kInvalid, Location{asset.path},
          fmt::format("`{}` is a history, so its full refresh is refused", asset.name),
          "its old versions can't be rebuilt; to discard them, give it `full_refresh: true`");
      warnings.push_back(*refusal);
      warnings.back().message += ", and it runs as usual";
    } else {
      warnings.emplace_back(
          ErrorKind::kInvalid, Location{asset.path},
          fmt::format("`{}` says `full_refresh: false`, so it runs as usual", asset.name));
    }
  }
  if (refusal && !rebuilds_any && !plan.run.only_stale && plan.run.resumes.empty())
    throw std::move(*refusal);
}

// Each table is checked by itself, whatever the checks upstream find.
void PlanOnlyChecks(RunPlan& plan) {
  for (size_t i = 0; i < plan.selected.size(); ++i) {
    project::Asset& asset = plan.manifest.assets[i];
    if (plan.selected[i] && !asset.checks.empty()) plan.checked_anyway.insert(FoldName(asset.name));
    plan.selected[i] = false;
    asset.parents.clear();
  }
  for (project::Asset& table : plan.manifest.checked_inputs) table.parents.clear();
  if (!plan.checked_anyway.empty()) return;
  throw Error(ErrorKind::kNotFound, "none of the selected assets has a check",
              "add `checks:` to an asset's keys, or a file under checks/");
}

// Names the asset if a full refresh would discard its rows, with their count if the caller may know
// it. Otherwise returns "".
std::string DescribeDiscardedRows(const query::Context& context, const project::Manifest& manifest,
                                  const project::Asset& asset, records::Manifests& manifests) {
  std::optional<catalog::Object> table;
  std::optional<records::BuildRecord> last;
  const bool may_count = context.database.Read([&](db::Transaction& tx) {
    const std::string name = tasks::NameOfPresentTable(tx, context.environment, manifest, asset);
    table = catalog::FindObject(tx, context.environment, name);
    last = records::FindBuild(tx, context.environment, name);
    return context.Guard(tx).MayOnObject(access::Right::kReadTable, name) &&
           !(table && catalog::PoliciesFor(tx, context.caller, *table).HidesRows());
  });
  if (!asset.KeepsRows() &&
      !(table && tasks::DiscardsAccumulatedRows(context, asset, *table, last, manifests)))
    return "";
  if (!may_count) return asset.name;
  if (!table || table->IsView()) return "";
  try {
    const int64_t rows =
        query::CountRows(context, *table, catalog::LoadMetadata(context.store, *table));
    return rows > 0 ? fmt::format("{} ({})", asset.name, Count(rows, "row")) : "";
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kCorrupt) throw;
    return asset.name + " (damaged)";
  }
}

}  // namespace

RunPlan PlanRun(const query::Context& context, const RunRequest& request,
                const access::Caller& run_as, project::Compilation& compilation,
                const NarrowTypes& narrow_types) {
  RunPlan plan = NewPlan(request, run_as, compilation.manifest);
  try {
    PlanSelection(context, request, plan);
  } catch (const Error& error) {
    // Another problem may be why the pattern's asset is missing, or has lost its tags.
    std::vector<Error> all = compilation.AllErrors();
    if (all.empty() || error.kind != ErrorKind::kNotFound || request.resume) throw;
    if (!plan.manifest.assets.empty()) all.push_back(error);
    throw project::Refusal(all, compilation.warnings);
  }
  if (narrow_types) {
    narrow_types(plan, compilation.types);
    compilation.warnings = compilation.AllWarnings();
  }
  std::vector<Error> problems = compilation.AllErrors();
  if (!problems.empty() && (SelectsAll(request) || !AvoidsProblems(plan, compilation)))
    throw project::Refusal(problems, compilation.warnings);
  for (Error& problem : problems) {
    problem.message += " (outside the selection, so the run goes on)";
    compilation.warnings.push_back(std::move(problem));
  }
  PlanVariables(context, request, plan);
  if (request.backfill && !request.resume) PlanFirstPiece(plan, compilation.warnings);
  PlanStale(context, plan);
  if (request.only_checks) PlanOnlyChecks(plan);
  if (plan.run.full_refresh) NoteExemptAssets(plan, compilation.warnings);
  return plan;
}

std::optional<RunPlan> PlanEmptyRun(const query::Context& context, const RunRequest& request,
                                    const access::Caller& run_as, project::Manifest manifest) {
  RunPlan plan = NewPlan(request, run_as, std::move(manifest));
  PlanSelection(context, request, plan);
  PlanVariables(context, request, plan);
  PlanStale(context, plan);
  if (std::ranges::count(plan.selected, true) > 0) return std::nullopt;
  return plan;
}

std::string FullRefreshQuestion(const query::Context& context, const RunPlan& plan) {
  std::vector<std::string> losses;
  records::Manifests manifests(context.store);
  for (size_t i = 0; plan.run.full_refresh && i < plan.selected.size(); ++i) {
    const project::Asset& asset = plan.manifest.assets[i];
    if (plan.selected[i] && asset.full_refresh)
      losses.push_back(DescribeDiscardedRows(context, plan.manifest, asset, manifests));
  }
  std::erase(losses, "");
  return losses.empty() ? "" : "Discard and rebuild the rows of " + Join(losses, ", ") + "?";
}

}  // namespace lakana::run
