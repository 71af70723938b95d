/** How the files on disk differ from what is deployed, under `lakana ui`. */
import type { Loaded } from "../api/live";
import type { GraphAsset, Plan, Problem } from "../api/types";
import { groupBy } from "../ui/format";

export function hasEdits({ added, changed, removed, changed_files }: Plan): boolean {
  return added.length + changed.length + removed.length + changed_files.length > 0;
}

/** Only a plan can tell whether what is deployed and fresh still matches its file. */
function withoutPlan(assets: GraphAsset[], project: string | null, problem: Problem): GraphAsset[] {
  const reasons = [{ kind: "problem", message: `Your files can't be planned: ${problem.message}` }];
  return assets.map((asset) =>
    asset.state === "fresh" && (project === null || asset.project === project)
      ? { ...asset, state: "unknown", reasons }
      : asset,
  );
}

/** The graph judges the deployed code, but a run would take the files, so the plan's word counts. */
export function withEdits(
  assets: GraphAsset[],
  { data: plan, problem }: Loaded<Plan>,
  project: string | null,
  isRunning: boolean,
): GraphAsset[] {
  if (!plan) return problem ? withoutPlan(assets, project, problem) : assets;
  const problems = groupBy(plan.problems, ({ path }) => path ?? "");
  const stale = new Map(plan.stale.map(({ asset, reasons }) => [asset, reasons]));
  const removed = new Set(plan.removed);
  return assets.map((asset) => {
    const isAtRest = ["fresh", "stale", "failed"].includes(asset.state ?? "");
    if (asset.project !== plan.project || !isAtRest) return asset;
    if (removed.has(asset.name)) return { ...asset, state: "removed", reasons: [] };
    const own = problems.get(asset.path ?? "");
    if (own) {
      const reasons = own.map(({ line, message }) => ({
        kind: "problem",
        message: line ? `Line ${line}: ${message}` : message,
      }));
      return { ...asset, state: "broken", reasons };
    }
    // The plan doesn't follow a run's progress.
    if (isRunning || !hasEdits(plan)) return asset;
    const reasons = stale.get(asset.name) ?? [];
    if (reasons.length === 0) return { ...asset, state: "fresh", run: null, reasons };
    return asset.state === "failed" ? asset : { ...asset, state: "stale", reasons };
  });
}
