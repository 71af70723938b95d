import { call, path } from "../api/client";
import { useLive } from "../api/live";
import type { JobDetails, JobRun } from "../api/types";
import { href } from "../shell/router";
import { useWorkspace } from "../shell/workspace";
import { duration, localTime } from "../ui/format";
import { Action } from "../ui/notices";
import { Facts, Listing, RunLink } from "../ui/parts";
import { Empty, Prose, Show } from "../ui/states";
import { Status } from "../ui/status";
import { unfinished, useAttendance } from "./attendance";
import { Builds, Controls, NextTime, NoWorkerWarning, Problems, Remarks, Schedule } from "./parts";

const MOST_RUNS = 100;

export function Notes({ run }: { run: JobRun }) {
  const { exported_to, notification } = run;
  return (
    <>
      <Remarks run={run} />
      {exported_to && (
        <div class="muted description">
          Exported to <code>{exported_to}</code>
        </div>
      )}
      {notification && (
        <div class="muted">
          Notification {notification.state}
          {notification.error && <Prose text={`: ${notification.error}`} />}
        </div>
      )}
    </>
  );
}

function JobRuns({ runs }: { runs: JobRun[] }) {
  const { root, whyNot } = useWorkspace();
  const cancel = (id: string) => call(root + path`/job-runs/${id}/cancel`, { body: {} });
  if (runs.length === 0) return <Empty icon="timeline" title="It hasn't run yet" />;
  return (
    <Listing
      rows={runs}
      columns={{
        Run: ({ run }) => run && <RunLink id={run} />,
        State: ({ state }) => <Status state={state} />,
        Trigger: ({ trigger }) => (trigger === "schedule" ? "Schedule" : "By hand"),
        Due: ({ due_at }) => <time dateTime={due_at}>{localTime(due_at)}</time>,
        Notes: (run) =>
          (run.note || run.error || run.exported_to || run.notification) && <Notes run={run} />,
        "#Ended after": ({ id, due_at, finished_at }) =>
          finished_at ? (
            duration(Date.parse(finished_at) - Date.parse(due_at))
          ) : (
            <Action icon="stop" whyNot={whyNot("RUN")} act={() => cancel(id)}>
              Cancel
            </Action>
          ),
      }}
    />
  );
}

function Found({ job }: { job: JobDetails }) {
  const { env } = useWorkspace();
  return (
    <div class="page">
      <header>
        <div class="row">
          <h1>
            <small>
              <a href={href([env, "jobs"])}>Jobs</a> /{" "}
            </small>
            {job.name}
          </h1>
          <Status state={job.state} pill />
          <span class="spacer" />
          <Controls job={job} />
        </div>
        {job.description && (
          <p class="muted description lead">
            <Prose text={job.description} />
          </p>
        )}
        <Facts
          facts={{
            Project: job.project,
            Builds: <Builds job={job} />,
            Schedule: <Schedule job={job} />,
            Next: job.next_at && <NextTime job={job} />,
            "Runs as": job.run_as,
            "Exports to": job.export && <span class="mono">{job.export.to}</span>,
            Notifies: job.notify && `${job.notify.webhook} (${job.notify.format})`,
          }}
        />
      </header>
      <div class="content">
        <NoWorkerWarning jobs={[job]} />
        <Problems job={job} />
        <JobRuns runs={job.runs} />
      </div>
    </div>
  );
}

export function JobView({ name, query }: { name: string; query: URLSearchParams }) {
  const { root } = useWorkspace();
  const project = query.get("project") ?? undefined;
  const loaded = useLive(
    (signal) =>
      call<JobDetails>(root + path`/jobs/${name}`, {
        query: { project, limit: MOST_RUNS },
        signal,
      }),
    [root, name, project],
    { follows: ["beat"] },
  );
  useAttendance(unfinished(loaded.data?.runs));
  return <Show loaded={loaded}>{(job) => <Found job={job} />}</Show>;
}
