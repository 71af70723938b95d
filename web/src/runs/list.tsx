import { useState } from "preact/hooks";
import { call, list, path } from "../api/client";
import { useLive, useTick } from "../api/live";
import type { AssetBuild, ListedRun, Run } from "../api/types";
import { useWorkspace } from "../shell/workspace";
import { count, digits, duration, elapsed, localTime } from "../ui/format";
import { ChoiceFilter, JobLink, Listing, RunLink, Tags, Time } from "../ui/parts";
import { Empty, Show } from "../ui/states";
import { Status } from "../ui/status";
import { RunButton } from "./start";

const PAGE = 100;
const STATES = ["running", "succeeded", "failed", "cancelled"];

export function flagsOf(run: Run): string[] {
  const flags = {
    "only stale": run.stale,
    atomic: run.atomic,
    "full refresh": run.full_refresh,
    backfill: run.backfill !== undefined,
    resumed: run.resumes,
  };
  return Object.entries(flags).flatMap(([name, isSet]) => (isSet ? name : []));
}

function RunTable({ runs }: { runs: ListedRun[] }) {
  useTick(runs.some(({ state }) => state === "running") && 1000);
  const longest = Math.max(1, ...runs.map((run) => elapsed(run) ?? 0));
  return (
    <Listing
      rows={runs}
      columns={{
        Run: ({ id }) => <RunLink id={id} />,
        State: ({ state }) => <Status state={state} />,
        Assets: ({ task_summary: { count, first } = { count: 0, first: [] } }) => (
          <>
            {first.join(", ")}
            {count > first.length && (
              <span class="muted"> and {digits(count - first.length)} more</span>
            )}
          </>
        ),
        Project: ({ project, version }) => (
          <>
            {project} <span class="muted">v{version}</span>
          </>
        ),
        Job: ({ job, project }) => job && <JobLink name={job} project={project} />,
        Options: (run) => flagsOf(run).length > 0 && <Tags tags={flagsOf(run)} />,
        By: ({ started_by }) => started_by,
        Started: ({ started_at }) =>
          started_at && (
            <>
              <time dateTime={started_at}>{localTime(started_at)}</time>{" "}
              <span class="muted">
                · <Time at={started_at} />
              </span>
            </>
          ),
        "#Took": (run) => (
          <span class="measure">
            {duration(elapsed(run))}
            <span>
              <span style={{ width: `${(100 * (elapsed(run) ?? 0)) / longest}%` }} />
            </span>
          </span>
        ),
      }}
    />
  );
}

export function RunsView({ query }: { query: URLSearchParams }) {
  const { root, assets, pulse } = useWorkspace();
  const [limit, setLimit] = useState(PAGE);
  const asset = query.get("asset");
  const loaded = useLive(
    async (signal) => {
      const [runs, builds] = await Promise.all([
        list<ListedRun>(`${root}/runs`, { query: { limit, task_summary: true }, signal }),
        asset
          ? list<AssetBuild>(root + path`/assets/${asset}/builds`, { query: { limit }, signal })
          : null,
      ]);
      // An active run is listed however many have started since.
      const older = pulse.active_runs.filter((id) => !runs.some((run) => run.id === id));
      const rest = await Promise.all(
        older.map((id) => call<Run>(`${root}/runs/${id}`, { signal })),
      );
      return {
        runs: [...runs, ...rest.reverse()] as ListedRun[],
        withAsset: builds && new Set(builds.map(({ run }) => run)),
      };
    },
    [asset],
    { follows: [], version: `${pulse.revisions?.runs} ${limit}` },
  );
  const all = loaded.data?.runs ?? [];
  const passes = (key: string, value: string | null) => (query.get(key) ?? value) === value;
  const built = [...assets.values()].filter(({ project }) => project);
  return (
    <div class="page">
      <header class="row">
        <h1>Runs</h1>
        <span class="spacer" />
        <RunButton />
      </header>
      <div class="content">
        <div class="row">
          <ChoiceFilter name="state" label="State" query={query} choices={STATES} />
          <ChoiceFilter
            name="project"
            label="Project"
            query={query}
            choices={all.map((run) => run.project)}
          />
          <ChoiceFilter
            name="job"
            label="Job"
            query={query}
            choices={all.map((run) => run.job ?? "")}
          />
          <ChoiceFilter
            name="by"
            label="Started by"
            query={query}
            choices={all.map((run) => run.started_by)}
          />
          <ChoiceFilter
            name="asset"
            label="Asset"
            query={query}
            choices={built.map(({ name }) => name)}
          />
        </div>
        <Show loaded={loaded}>
          {({ runs, withAsset }) => {
            const kept = runs.filter(
              ({ id, state, project, job, started_by }) =>
                passes("job", job) &&
                passes("state", state) &&
                passes("project", project) &&
                passes("by", started_by) &&
                (withAsset?.has(id) ?? true),
            );
            if (kept.length > 0) return <RunTable runs={kept} />;
            if (runs.length > 0)
              return (
                <Empty icon="search" title={`No match in the last ${count(runs.length, "run")}`} />
              );
            return (
              <Empty icon="timeline" title="No runs yet">
                <p>
                  Start one here, or with <code>lakana run</code>.
                </p>
              </Empty>
            );
          }}
        </Show>
        {all.length >= limit && (
          <button type="button" class="button more" onClick={() => setLimit(limit * 3)}>
            Look further back
          </button>
        )}
      </div>
    </div>
  );
}
