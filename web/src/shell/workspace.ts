/** What every view of one environment shares. */
import { createContext } from "preact";
import { useContext, useMemo } from "preact/hooks";
import { call, isTransient, list, path, problemOf, unlessSame } from "../api/client";
import { type Loaded, useLive, useTick } from "../api/live";
import type {
  AssetColumns,
  Graph,
  GraphAsset,
  Identity,
  Plan,
  Pulse,
  Right,
  WorkingTree,
} from "../api/types";
import { withEdits } from "./edits";

export interface Visitor {
  me: Identity;
  isLocal: boolean;
}

export interface Workspace extends Visitor {
  env: string;
  /** The path of the environment's operations. */
  root: string;
  pulse: Pulse;
  /** The project whose files the page deploys and runs, under `lakana ui`. */
  tree: string | null;
  /** It changes when one of those files does. */
  files: string | null;
  /** What a deploy of those files would change. */
  plan: Loaded<Plan>;
  graph: Loaded<Graph>;
  /** By name. Their states take the edits to the files into account. */
  assets: Map<string, GraphAsset>;
  /** Whether the visitor has this right on the whole environment. A refusal would be audited. */
  may: (right: Right) => boolean;
  mayOnInstance: (right: Right) => boolean;
  /** Why a button that requires this right is disabled, if it is. */
  whyNot: (right: Right) => string | undefined;
}

export const WorkspaceContext = createContext(null as unknown as Workspace);

export function useWorkspace(): Workspace {
  return useContext(WorkspaceContext);
}

/** Every readable table's columns. With `inherit`, a copied column has its input's description. */
export function useColumns(inherit: boolean): Loaded<AssetColumns[]> {
  const { root } = useWorkspace();
  return useLive((signal) => list(`${root}/columns`, { query: { inherit }, signal }), [root]);
}

async function loadTree(signal: AbortSignal, before?: WorkingTree): Promise<WorkingTree> {
  const tree = await call<WorkingTree>("/working-tree", { signal }).catch((error) => {
    if (signal.aborted || isTransient(problemOf(error))) throw error;
    // `lakana.yaml` can't be read just now, which the plan will report.
    return { project: before?.project ?? null, revision: problemOf(error).message };
  });
  return unlessSame(before, tree);
}

/** `pulse` has no revisions until it is known that the visitor sees `env`. */
export function useNewWorkspace(visitor: Visitor, env: string, pulse: Pulse): Workspace {
  const root = path`environments/${env}`;
  const { revisions } = pulse;
  const isRunning = pulse.active_runs.length > 0;
  const local = useLive(visitor.isLocal && loadTree, [], { follows: ["beat"] });
  const { project: tree = null, revision: files = null } = local.data ?? {};
  // Sources' files, and acknowledged notices, have no revision of their own.
  const loaded = useLive<Graph>(
    revisions !== null &&
      (async (signal, before) => unlessSame(before, await call(`${root}/graph`, { signal }))),
    [root],
    { follows: ["catalog", "runs", "tasks", "audit", "minute"] },
  );
  // A run must not start before it is known whether it takes the files.
  const isWaiting = visitor.isLocal && !local.data;
  const graph = useMemo(
    () => (isWaiting ? { problem: local.problem, reload: local.reload } : loaded),
    [loaded, isWaiting, local.problem],
  );
  const plan = useLive<Plan>(
    revisions !== null &&
      files !== null &&
      ((signal) => call(`${root}/plans`, { body: {}, workingTree: true, signal })),
    [root],
    { follows: isRunning ? ["runs"] : ["runs", "catalog", "minute"], version: files },
  );
  const minute = useTick(60_000); // Copies of the assets make each view tell their ages anew.
  const assets = useMemo(() => {
    const all = withEdits(graph.data?.assets ?? [], plan, tree, isRunning);
    return new Map(all.map((asset) => [asset.name, { ...asset }]));
  }, [graph.data, plan.data, plan.problem, tree, isRunning, minute]);

  return useMemo(() => {
    const may = (right: Right) => graph.data?.rights.includes(right) ?? false;
    return {
      ...visitor,
      env,
      root,
      pulse,
      tree,
      files,
      plan,
      graph,
      assets,
      may,
      mayOnInstance: (right) => graph.data?.instance_rights.includes(right) ?? false,
      whyNot: (right) =>
        may(right) ? undefined : `You lack the right ${right} on ${env}, which an admin can grant.`,
    };
  }, [visitor, pulse, tree, files, plan, graph, assets]);
}
