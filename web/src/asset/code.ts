import { call, path } from "../api/client";
import { useLive } from "../api/live";
import type { Code } from "../api/types";
import { useWorkspace } from "../shell/workspace";

/** A file of a deploy: by default, of the current one. */
export function useCode(project: string | null, file: string | null | undefined, version?: number) {
  const { root } = useWorkspace();
  const load = (signal: AbortSignal) =>
    call<Code>(root + path`/projects/${project ?? ""}/code`, {
      query: { path: file ?? "", version },
      signal,
    });
  return useLive(Boolean(project && file) && load, [project, file, version], {
    isFinal: () => version !== undefined,
  });
}
