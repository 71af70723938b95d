#include "run/backfill.h"

#include <algorithm>

#include <fmt/format.h>

#include "project/manifest/graph.h"

namespace lakana::run {
namespace {

void RefuseWithPeriod(const records::RunRecord& run) {
  if (run.full_refresh || run.only_stale) {
    throw Error(ErrorKind::kUsage,
                fmt::format("`--from` and `--to` don't go with `{}`",
                            run.full_refresh ? "--full-refresh" : "--stale"),
                "leave one of them out");
  }
  if (run.backfill.value().Pieces() == 1 || !run.atomic) return;
  throw Error(ErrorKind::kUsage, "`--step` publishes each piece, so it doesn't go with `--atomic`",
              "leave one of them out");
}

}  // namespace

void PlanFirstPiece(RunPlan& plan, std::vector<Error>& warnings) {
  RefuseWithPeriod(plan.run);
  std::vector<Error> exempt;
  bool any_backfilled = false;
  for (size_t i = 0; i < plan.selected.size(); ++i) {
    const project::Asset& asset = plan.manifest.assets[i];
    if (!plan.selected[i]) continue;
    plan.run.backfill.value().assets.push_back(asset.name);
    any_backfilled = any_backfilled || asset.IsBackfilled();
    if (asset.IsBackfilled() || !asset.HasCursor()) continue;
    exempt.emplace_back(
        ErrorKind::kUsage, Location{asset.path},
        fmt::format("`{}` {}, so no period of it is rebuilt", asset.name,
                    asset.on_spark ? "runs on Spark" : "says `full_refresh: false`"),
        asset.on_spark ? "rebuild it with `lakana run --full-refresh`"
                       : "if its inputs still have the period's rows, remove that key");
  }
  if (!any_backfilled && !exempt.empty()) throw std::move(exempt.front());
  if (!any_backfilled) {
    throw Error(ErrorKind::kUsage,
                "`--from` and `--to` need an incremental with an `incremental_key`, and none is "
                "selected",
                "select one, or leave out the period");
  }
  for (const Error& each : exempt)
    warnings.emplace_back(ErrorKind::kInvalid, each.location.value(),
                          each.message + "; it runs as usual");
  SelectPiece(plan);
}

void SelectPiece(RunPlan& plan) {
  const Backfill& backfill = plan.run.backfill.value();
  plan.selected.assign(plan.manifest.assets.size(), false);
  std::vector<bool> backfilled = plan.selected;
  for (const std::string& name : backfill.assets) {
    const auto index = plan.manifest.IndexOf(name);
    if (!index) continue;
    plan.selected[*index] = true;
    backfilled[*index] = plan.manifest.assets[*index].IsBackfilled();
  }
  const project::Edges parents = project::ParentsOf(plan.manifest);
  const std::vector<bool> above = project::ReachedFrom(backfilled, parents);
  const std::vector<bool> below = project::ReachedFrom(backfilled, project::Reversed(parents));
  const int64_t last = backfill.Pieces();
  for (size_t i = 0; i < above.size(); ++i) {
    if (!(above[i] && below[i]) && backfill.piece != (above[i] ? 1 : last))
      plan.selected[i] = false;
  }
}

}  // namespace lakana::run
