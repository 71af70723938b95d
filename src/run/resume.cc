#include "run/resume.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "project/manifest/graph.h"
#include "query/context.h"
#include "records/last_build.h"
#include "run/backfill.h"
#include "tasks/freshness.h"

namespace lakana::run {
namespace {

bool IsCheckedInput(const project::Manifest& manifest, const std::string& name) {
  return std::ranges::any_of(manifest.checked_inputs, [&](const project::Asset& table) {
    return FoldName(table.name) == FoldName(name);
  });
}

// Why the selected assets of `manifest` differ from their last builds, as the run would see them.
std::vector<std::vector<tasks::StaleReason>> ChangesUnder(const query::Context& context,
                                                          const records::RunRecord& run,
                                                          project::Manifest manifest,
                                                          const std::vector<bool>& selected) {
  project::OverrideVariables(run.overrides, manifest.variables);
  return tasks::FindChanges(context, {run.run_as_id, run.run_as}, manifest, selected);
}

// Selects the changed assets upstream of the selection, the assets in between, and the earlier
// run's other readers of them. An input outside the earlier run was left alone on purpose, so it
// counts only if it has a change that it didn't have under `earlier`, that run's manifest.
void SelectCorrections(const query::Context& context, const project::Manifest* earlier,
                       const std::vector<bool>& was_in_run, RunPlan& plan) {
  const project::Edges parents = project::ParentsOf(plan.manifest);
  const std::vector<bool> above = project::ReachedFrom(plan.selected, parents);
  const auto changes = ChangesUnder(context, plan.run, plan.manifest, above);
  std::vector<std::vector<tasks::StaleReason>> old_changes;
  std::vector<bool> corrected(above.size());
  for (size_t i = 0; i < above.size(); ++i) {
    if (plan.selected[i] || changes[i].empty()) continue;
    corrected[i] = was_in_run[i];
    if (was_in_run[i] || earlier == nullptr) continue;
    if (old_changes.empty()) {
      old_changes =
          ChangesUnder(context, plan.run, *earlier, std::vector(earlier->assets.size(), true));
    }
    const auto old = earlier->IndexOf(plan.manifest.assets[i].name);
    corrected[i] = !old || std::ranges::any_of(changes[i], [&](const tasks::StaleReason& change) {
      return std::ranges::count(old_changes[*old], change.message, &tasks::StaleReason::message) ==
             0;
    });
  }
  const std::vector<bool> below = project::ReachedFrom(corrected, project::Reversed(parents));
  for (size_t i = 0; i < below.size(); ++i) {
    if (below[i] && (above[i] || was_in_run[i])) plan.selected[i] = true;
  }
}

}  // namespace

void PlanResume(const query::Context& context, const std::string& run_prefix, RunPlan& plan) {
  plan.selected.assign(plan.manifest.assets.size(), false);
  std::vector<bool> was_in_run = plan.selected;
  records::RunRecord earlier;
  bool is_done = false;
  const std::string manifest_hash = context.database.Read([&](db::Transaction& tx) {
    earlier = records::GetRun(tx, context.environment, run_prefix);
    const std::string id = earlier.id.substr(0, 8);
    if (earlier.state == records::RunState::kRunning) {
      throw Error(ErrorKind::kConflict, fmt::format("run {} is still active", id),
                  fmt::format("wait for it, or stop it with `lakana runs cancel {}`", id));
    }
    if (!context.serves_one_project &&
        FoldName(earlier.project) != FoldName(plan.manifest.project)) {
      throw Error(ErrorKind::kConflict,
                  fmt::format("run {} is of the project `{}`", id, earlier.project),
                  "resume it from that project's folder, or name a run from `lakana runs list`");
    }
    for (const records::TaskRecord& task : records::ListTasks(tx, earlier.id)) {
      const auto index = plan.manifest.IndexOf(task.asset);
      if (index && !task.only_checks) was_in_run[*index] = true;
      if (task.state == records::TaskState::kSucceeded || task.state == records::TaskState::kFresh)
        continue;
      if (task.only_checks && (index || IsCheckedInput(plan.manifest, task.asset))) {
        plan.checked_anyway.insert(FoldName(task.asset));
      } else if (index) {
        plan.selected[*index] = true;
      }
    }
    is_done = std::ranges::count(plan.selected, true) == 0 && plan.checked_anyway.empty();
    if (is_done && (!earlier.backfill || earlier.backfill->piece == earlier.backfill->Pieces())) {
      throw Error(ErrorKind::kConflict, fmt::format("run {} left nothing to resume", id),
                  "start a new one with `lakana run`");
    }
    return tx.Query("SELECT manifest_hash FROM deploys WHERE id = ?", {earlier.deploy_id})[0][0]
        .Text();
  });
  plan.run.resumes = earlier.id;
  plan.run.full_refresh = earlier.full_refresh;
  plan.run.rebuild = earlier.rebuild;
  plan.run.only_stale = earlier.only_stale;
  plan.run.overrides = earlier.overrides;
  plan.run.atomic = earlier.atomic;
  plan.run.backfill = earlier.backfill;
  if (is_done) {
    ++plan.run.backfill.value().piece;
    return SelectPiece(plan);
  }
  records::Manifests manifests(context.store);
  SelectCorrections(context, manifests.Find(manifest_hash), was_in_run, plan);
}

}  // namespace lakana::run
