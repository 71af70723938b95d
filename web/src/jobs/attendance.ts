/** With no worker, a job starts, exports and notifies only while someone asks about its run. */
import { useEffect } from "preact/hooks";
import { call, path } from "../api/client";
import type { JobRun } from "../api/types";
import { useWorkspace, type Workspace } from "../shell/workspace";

/** Each takes a second at most, which gives a notification its first few attempts. */
const MOST_POLLS_AFTER_END = 5;

const attended = new Set<string>();

/** Goes on after the view has changed. A failure shows in the view's own requests. */
export async function attend({ isLocal, root, refresh }: Workspace, id: string): Promise<void> {
  if (!isLocal || attended.has(id)) return;
  attended.add(id);
  const source = root + path`/job-runs/${id}`;
  try {
    let run = await call<JobRun>(source);
    for (let afterEnd = 0; afterEnd < MOST_POLLS_AFTER_END; ) {
      if (run.finished_at && run.notification?.state !== "pending") return;
      const before = run.state;
      run = await call<JobRun>(source, { query: { wait_ms: 1000 } });
      if (run.state !== before) refresh();
      if (run.finished_at) afterEnd++;
    }
  } catch {
    attended.delete(id);
  }
}

/** Takes up what a reload or a closed tab left unattended. */
export function useAttendance(ids: string[]): void {
  const workspace = useWorkspace();
  useEffect(() => {
    for (const id of ids) attend(workspace, id);
  }, [ids.join(), workspace.isCutOff]);
}

export function unfinished(runs: (JobRun | null)[] = []): string[] {
  return runs.flatMap((run) => (run && !run.finished_at ? run.id : []));
}
