/** With no worker, a job starts, exports and notifies only while someone asks about its run. */
import { useEffect } from "preact/hooks";
import { call, isTransient, path, problemOf } from "../api/client";
import type { JobRun } from "../api/types";
import { useWorkspace, type Workspace } from "../shell/workspace";

/** Each takes a second at most, which gives a notification its first few attempts. */
const MOST_POLLS_AFTER_END = 5;
const RETRY_MILLIS = 2000;

const attended = new Set<string>();

/** Goes on after the view has changed. A failure shows in the view's own requests. */
export async function attend({ isLocal, root }: Workspace, id: string): Promise<void> {
  if (!isLocal || attended.has(id)) return;
  attended.add(id);
  const source = root + path`/job-runs/${id}`;
  let wait_ms: number | undefined;
  for (let afterEnd = 0; afterEnd <= MOST_POLLS_AFTER_END; wait_ms = 1000) {
    try {
      // The request itself does the export, however long that takes.
      const run = await call<JobRun>(source, { query: { wait_ms }, patience: 0 });
      if (run.finished_at && run.notification?.state !== "pending") return;
      if (run.finished_at) afterEnd++;
    } catch (error) {
      if (!isTransient(problemOf(error))) break;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MILLIS));
    }
  }
  attended.delete(id);
}

/** Takes up what a reload or a closed tab left unattended. */
export function useAttendance(ids: string[]): void {
  const workspace = useWorkspace();
  useEffect(() => {
    for (const id of ids) attend(workspace, id);
  }, [ids.join()]);
}

export function unfinished(runs: (JobRun | null)[] = []): string[] {
  return runs.flatMap((run) => (run && !run.finished_at ? run.id : []));
}
