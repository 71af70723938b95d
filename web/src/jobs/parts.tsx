/** What both the list of jobs and a job's own page show. */
import { call, list, path } from "../api/client";
import { useLive } from "../api/live";
import type { Job, JobRun, Worker } from "../api/types";
import { useWorkspace } from "../shell/workspace";
import { localTime, zonedTime } from "../ui/format";
import { Action, notify } from "../ui/notices";
import { JobLink, Tags, Time } from "../ui/parts";
import { ProblemBox, Prose } from "../ui/states";
import { attend } from "./attendance";

export function Controls({ job }: { job: Job }) {
  const workspace = useWorkspace();
  const { name, project, state, schedule } = job;
  const whyNot = workspace.whyNot("RUN");
  const send = <T,>(method: string, action: string) =>
    call<T>(workspace.root + path`/jobs/${name}/${action}`, { method, query: { project } });
  const run = async () => {
    if (job.full_refresh && !confirm(`The job ${name} rebuilds its tables from nothing. Run it?`))
      return;
    attend(workspace, (await send<JobRun>("POST", "runs")).id);
    notify(
      <p>
        Queued the job <JobLink name={name} project={project} />
      </p>,
    );
  };
  return (
    <span class="row end">
      {schedule && state === "active" && (
        <Action icon="pause" whyNot={whyNot} act={() => send("PUT", "pause")}>
          Pause
        </Action>
      )}
      {state !== "active" && (
        <Action icon="clock" whyNot={whyNot} act={() => send("DELETE", "pause")}>
          Resume
        </Action>
      )}
      <Action icon="play" whyNot={whyNot} act={run}>
        Run now
      </Action>
    </span>
  );
}

export function Builds({ job }: { job: Job }) {
  const { select, exclude, upstream, downstream, stale, atomic, full_refresh } = job;
  const notes = [
    exclude.length > 0 && `not ${exclude.join(", ")}`,
    upstream && "with upstream",
    downstream && "with downstream",
    stale && "only stale",
    atomic && "atomic",
    full_refresh && "full refresh",
  ];
  return (
    <>
      {select.length > 0 ? <Tags tags={select} /> : "Everything"}
      <div class="muted">{notes.filter(Boolean).join(" · ")}</div>
    </>
  );
}

export function Schedule({ job: { schedule } }: { job: Job }) {
  if (!schedule) return <span class="muted">By hand</span>;
  return (
    <>
      <span class="mono cron">{schedule.cron}</span>
      <div class="muted">{schedule.timezone}</div>
    </>
  );
}

export function NextTime({ job: { next_at, schedule } }: { job: Job }) {
  if (!next_at) return null;
  return (
    <>
      <Time at={next_at} />
      <div class="muted">
        <time dateTime={next_at} title={`${localTime(next_at)}, in your time`}>
          {zonedTime(next_at, schedule?.timezone)}
        </time>
      </div>
    </>
  );
}

export function Problems({ job }: { job: Job }) {
  return (
    <>
      {job.problems.map((text) => (
        <div key={text} class="verdict warn">
          Warning: <Prose text={text} />
        </div>
      ))}
    </>
  );
}

/** Why a job's run waits, didn't start or didn't export. */
export function Remarks({ run: { note, error, run } }: { run: JobRun }) {
  const lead = run ? "The export failed" : "It couldn't start";
  return (
    <>
      {note && (
        <div class="muted">
          <Prose text={note} />
        </div>
      )}
      {error && <ProblemBox problem={{ ...error, message: `${lead}: ${error.message}` }} />}
    </>
  );
}

/** A next time means nothing without a worker to fire it. */
export function NoWorkerWarning({ jobs }: { jobs: Job[] }) {
  const { mayOnInstance } = useWorkspace();
  const matters = mayOnInstance("READ_ENVIRONMENT") && jobs.some(({ next_at }) => next_at);
  const workers = useLive(matters && ((signal) => list<Worker>("workers", { signal })), [], {
    follows: ["beat"],
  });
  if (!workers.data || workers.data.some(({ state }) => state === "active")) return null;
  return (
    <div class="verdict warn">
      No worker is active, so no schedule fires. <code>lakana server start</code> has one inside,
      and <code>lakana worker start</code> adds one.
    </div>
  );
}
