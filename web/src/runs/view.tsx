import { useState } from "preact/hooks";
import { call, path } from "../api/client";
import { useLive, useOnce } from "../api/live";
import type { BackfillPiece, DeployDetails, JobRun, RunDetails } from "../api/types";
import type { Shape } from "../graph/geometry";
import { useAttendance } from "../jobs/attendance";
import { Notes } from "../jobs/view";
import { amend, go, href } from "../shell/router";
import { useWorkspace } from "../shell/workspace";
import { digits, duration, elapsed, groupBy, localTime } from "../ui/format";
import { Action } from "../ui/notices";
import { Facts, JobLink, RunLink, Tags } from "../ui/parts";
import { Prose, Show } from "../ui/states";
import { lookOf, Status } from "../ui/status";
import { flagsOf } from "./list";
import { Logs } from "./logs";
import { startRun } from "./start";
import { TaskDetail } from "./task";
import { Timeline } from "./timeline";

type Followed = RunDetails & { turn: number };

/** Asks only for the tasks that have changed, but now and then for all, to learn why they wait. */
async function loadRun(source: string, signal: AbortSignal, before?: Followed): Promise<Followed> {
  const turn = before ? before.turn + 1 : 0;
  const after = turn % 8 === 0 ? 0 : before?.cursor;
  const next = await call<RunDetails>(source, { query: { after }, signal });
  const tasks = new Map(
    [...(before?.tasks ?? []), ...next.tasks].map((task) => [task.asset, task]),
  );
  return { ...next, tasks: [...tasks.values()], turn };
}

function Controls({ run }: { run: RunDetails }) {
  const workspace = useWorkspace();
  const [isCancelling, setCancelling] = useState(false);
  const whyNot = workspace.whyNot("RUN");
  const hasMorePieces = run.backfill !== undefined && run.backfill.piece < run.backfill.pieces;
  if (run.state === "succeeded" && !hasMorePieces) return null;
  const cancel = async () => {
    await call(`${workspace.root}/runs/${run.id}/cancel`, { body: {} });
    setCancelling(true);
  };
  const resume = async () => {
    const losses = run.tasks.filter(({ error }) => error?.needs_confirmation);
    if (!losses.every(({ asset, error }) => confirm(`${asset}: ${error?.message}. Go ahead?`)))
      return;
    const allow_shrink = losses.map(({ asset }) => asset);
    const id = await startRun(workspace, run.project, { resume: run.id, allow_shrink });
    if (id) go(href([workspace.env, "runs", id]));
  };
  if (run.state === "running")
    return (
      <Action key="cancel" icon="stop" whyNot={whyNot} act={cancel}>
        {isCancelling ? "Cancelling…" : "Cancel"}
      </Action>
    );
  return (
    <Action icon="play" primary title="Run what this one left undone" whyNot={whyNot} act={resume}>
      {run.state === "succeeded" ? "Run the next piece" : "Resume"}
    </Action>
  );
}

/** What a job did after its run: its export and its notification. */
function JobOutcome({ id }: { id: string }) {
  const { root } = useWorkspace();
  useAttendance([id]);
  const { data } = useLive((signal) => call<JobRun>(`${root}/job-runs/${id}`, { signal }), [id], {
    follows: ["beat"],
    isFinal: (run) => run.finished_at !== null && run.notification?.state !== "pending",
  });
  if (!data || !(data.error || data.exported_to || data.notification)) return null;
  return (
    <section aria-label="Job">
      <Notes run={data} />
    </section>
  );
}

function describePiece({ from, to, piece, pieces }: BackfillPiece): string {
  return `${from} up to ${to}${pieces > 1 ? `, piece ${piece} of ${pieces}` : ""}`;
}

function Found({ run, query }: { run: RunDetails; query: URLSearchParams }) {
  const { env, root } = useWorkspace();
  const inputs = useOnce(
    async (signal): Promise<Shape> => {
      const { assets } = await call<DeployDetails>(root + path`/projects/${run.project}/deploy`, {
        query: { version: run.version },
        signal,
      });
      return new Map(assets.map(({ name, inputs }) => [name, inputs]));
    },
    [run.id],
  );
  const only = query.get("state");
  const wanted = query.get("task");
  const task = run.tasks.find(({ asset, state }) =>
    wanted === null ? state === "failed" : asset === wanted,
  );
  const groups = groupBy(run.tasks, ({ state }) => state);
  if (only && !groups.has(only)) groups.set(only, []);
  const tally = [...groups].map(([state, tasks]) => (
    <button
      key={state}
      type="button"
      aria-pressed={state === only}
      onClick={() => amend({ state: state === only ? null : state })}
    >
      <Status
        state={state}
        label={`${digits(tasks.length)} ${lookOf(state).label.toLowerCase()}`}
      />
    </button>
  ));
  const flags = flagsOf({ ...run, resumes: null });
  const variables = Object.entries(run.variables).map(
    ([name, value]) => `${name} = ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  return (
    <div class="page run">
      <header>
        <div class="row">
          <h1>
            <small>
              <a href={href([env, "runs"])}>Runs</a> /{" "}
            </small>
            {run.id.slice(0, 8)}
          </h1>
          <Status state={run.state} pill />
          <span class="spacer" />
          <Controls run={run} />
        </div>
        <Facts
          facts={{
            Started: run.started_at && localTime(run.started_at),
            Took: duration(elapsed(run)),
            Project: `${run.project} v${run.version}`,
            By: run.started_by === run.run_as ? run.run_as : `${run.started_by}, as ${run.run_as}`,
            Job: run.job && <JobLink name={run.job} project={run.project} />,
            Resumes: run.resumes && <RunLink id={run.resumes} />,
            Options: flags.length > 0 && <Tags tags={flags} />,
            Period: run.backfill && describePiece(run.backfill),
            Variables: variables.length > 0 && <Tags tags={variables} />,
            Tasks: tally.length > 0 && <span class="chips">{tally}</span>,
            Note: run.note && <Prose text={run.note} />,
            "Waits for": run.waiting && <Prose text={run.waiting.message} />,
          }}
        />
      </header>
      <div class="content">
        {run.job && <JobOutcome id={run.id} />}
        <Timeline run={run} inputs={inputs.data ?? new Map()} chosen={task?.asset} only={only} />
        <div class="below">
          {task && <TaskDetail key={task.asset} run={run} task={task} />}
          <Logs run={run.id} task={task?.asset} />
        </div>
      </div>
    </div>
  );
}

export function RunView({ id, query }: { id: string; query: URLSearchParams }) {
  const { root } = useWorkspace();
  const run = useLive<Followed>(
    (signal, before) => loadRun(root + path`/runs/${before?.id ?? id}`, signal, before),
    [id],
    { follows: ["beat"], isFinal: ({ state }) => state !== "running" },
  );
  return <Show loaded={run}>{(found) => <Found run={found} query={query} />}</Show>;
}
