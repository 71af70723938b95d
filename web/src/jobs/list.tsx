import { list } from "../api/client";
import { useLive } from "../api/live";
import type { Job } from "../api/types";
import { useWorkspace } from "../shell/workspace";
import { JobLink, Listing, RunLink, Time } from "../ui/parts";
import { Empty, Prose, Show } from "../ui/states";
import { Status } from "../ui/status";
import { unfinished, useAttendance } from "./attendance";
import { Builds, Controls, NextTime, NoWorkerWarning, Problems, Remarks, Schedule } from "./parts";

function JobTable({ jobs }: { jobs: Job[] }) {
  return (
    <Listing
      rows={jobs}
      columns={{
        Job: (job) => (
          <>
            <b>
              <JobLink name={job.name} project={job.project} />
            </b>{" "}
            <span class="muted">{job.project}</span>
            <div class="muted description">
              <Prose text={job.description ?? ""} />
            </div>
            <Problems job={job} />
          </>
        ),
        State: ({ state }) => <Status state={state} />,
        Builds: (job) => <Builds job={job} />,
        Schedule: (job) => <Schedule job={job} />,
        Next: (job) => job.next_at && <NextTime job={job} />,
        "Last run": ({ last_run: last }) =>
          last && (
            <>
              <Status state={last.state} />
              <div class="muted">
                {last.run && <RunLink id={last.run} />} <Time at={last.due_at} />
              </div>
              <Remarks run={last} />
            </>
          ),
        "#": (job) => <Controls job={job} />,
      }}
    />
  );
}

export function JobsView() {
  const { root } = useWorkspace();
  const loaded = useLive((signal) => list<Job>(`${root}/jobs`, { signal }), [root], {
    follows: ["beat"],
  });
  useAttendance(unfinished(loaded.data?.map(({ last_run }) => last_run)));
  return (
    <div class="page">
      <header>
        <h1>Jobs</h1>
      </header>
      <div class="content">
        <NoWorkerWarning jobs={loaded.data ?? []} />
        <Show loaded={loaded}>
          {(jobs) =>
            jobs.length > 0 ? (
              <JobTable jobs={jobs} />
            ) : (
              <Empty icon="clock" title="No jobs yet">
                <p>
                  Declare them under <code>jobs</code> in <code>lakana.yaml</code>, and deploy.
                </p>
              </Empty>
            )
          }
        </Show>
      </div>
    </div>
  );
}
