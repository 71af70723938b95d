import { call, list, path } from "../api/client";
import { usePoll } from "../api/load";
import type { Job } from "../api/types";
import { useWorkspace } from "../shell/workspace";
import { localTime } from "../ui/format";
import { Action, notify } from "../ui/notices";
import { Listing, RunLink, Tags, Time } from "../ui/parts";
import { Empty, Prose, Show } from "../ui/states";
import { Status } from "../ui/status";

function Controls({
  job: { name, project, state, schedule },
  reload,
}: {
  job: Job;
  reload: () => void;
}) {
  const { root, refresh } = useWorkspace();
  const send = (method: string, action: string) =>
    call(root + path`/jobs/${name}/${action}`, { method, query: { project } }).then(reload);
  const run = async () => {
    await send("POST", "runs");
    notify(
      <p>
        Started the job <code>{name}</code>
      </p>,
    );
    refresh();
  };
  return (
    <span class="row end">
      {schedule && state === "active" && (
        <Action icon="pause" act={() => send("PUT", "pause")}>
          Pause
        </Action>
      )}
      {state !== "active" && (
        <Action icon="clock" act={() => send("DELETE", "pause")}>
          Resume
        </Action>
      )}
      <Action icon="play" act={run}>
        Run now
      </Action>
    </span>
  );
}

export function JobsView() {
  const { root, may } = useWorkspace();
  const loaded = usePoll((signal) => list<Job>(`${root}/jobs`, { signal }), [root], 3000);
  return (
    <div class="page">
      <header>
        <h1>Jobs</h1>
      </header>
      <div class="content">
        <Show loaded={loaded}>
          {(jobs) =>
            jobs.length === 0 ? (
              <Empty icon="clock" title="No jobs yet">
                <p>
                  Declare them under <code>jobs</code> in <code>lakana.yaml</code>, and deploy.
                </p>
              </Empty>
            ) : (
              <Listing
                rows={jobs}
                columns={{
                  Job: ({ name, project, description, problems }) => (
                    <>
                      <b>{name}</b> <span class="muted">{project}</span>
                      {description && (
                        <div class="muted description">
                          <Prose text={description} />
                        </div>
                      )}
                      {problems.map((text) => (
                        <div key={text} class="verdict warn">
                          <Prose text={text} />
                        </div>
                      ))}
                    </>
                  ),
                  State: ({ state }) => <Status state={state} />,
                  Selects: ({ select }) =>
                    select.length > 0 ? <Tags tags={select} /> : "Everything",
                  Schedule: ({ schedule }) =>
                    schedule ? (
                      <>
                        <span class="mono">{schedule.cron}</span>
                        <div class="muted">{schedule.timezone}</div>
                      </>
                    ) : (
                      "By hand"
                    ),
                  Next: ({ next_at }) =>
                    next_at && (
                      <>
                        <Time at={next_at} />
                        <div class="muted">{localTime(next_at)}</div>
                      </>
                    ),
                  "Last run": ({ last_run: last }) =>
                    last && (
                      <>
                        <Status state={last.state} />
                        <div class="muted">
                          {last.run && <RunLink id={last.run} />} <Time at={last.due_at} />
                        </div>
                      </>
                    ),
                  "#": (job) => may("RUN") && <Controls job={job} reload={loaded.reload} />,
                }}
              />
            )
          }
        </Show>
      </div>
    </div>
  );
}
