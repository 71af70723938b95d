import { call, list, path } from "../api/client";
import { useLive, useOnce } from "../api/live";
import type { DeployedCheck, GraphAsset, QueryPreview } from "../api/types";
import { Downloads } from "../query/downloads";
import { href } from "../shell/router";
import { useWorkspace } from "../shell/workspace";
import { count, digits } from "../ui/format";
import { Grid } from "../ui/grid";
import { Listing, RunLink, Time } from "../ui/parts";
import { Empty, ProblemBox, Prose, Show } from "../ui/states";
import { Status } from "../ui/status";

export function hasBadRows(state: string | undefined): boolean {
  return state === "warned" || state === "blocked";
}

export function BadRows({ run, check }: { run: string; check: string }) {
  const { root } = useWorkspace();
  const source = root + path`/runs/${run}/checks/${check}/rows`;
  const rows = useOnce((signal) => call<QueryPreview>(source, { signal }), [source]);
  return (
    <Show loaded={rows}>
      {(result) => (
        <div class="box bad-rows">
          <div class="box-head">
            <span>
              {result.truncated && "The first "}
              {count(result.rows.length, "bad row")} of <code>{check}</code>
            </span>
            <Downloads name={check} source={source} options={(query) => ({ query })} />
          </div>
          <Grid result={result} />
        </div>
      )}
    </Show>
  );
}

/** A project may also check a table that it only reads, so every project is asked. */
export function Checks({ asset, chosen }: { asset: GraphAsset; chosen: string | null }) {
  const { env, root, pulse } = useWorkspace();
  const projects = pulse.projects.filter(({ deployed }) => deployed).map(({ name }) => name);
  const loaded = useLive(
    async (signal) => {
      const checksOf = (project: string) =>
        list<DeployedCheck>(root + path`/projects/${project}/checks`, { signal });
      return (await Promise.all(projects.map(checksOf))).flat();
    },
    [projects.join()],
    { follows: ["catalog", "runs", "tasks"] },
  );
  return (
    <Show loaded={loaded}>
      {(all) => {
        const checks = all.filter(({ table }) => table.toLowerCase() === asset.name.toLowerCase());
        if (checks.length === 0) {
          return (
            <Empty icon="check" title="It has no checks">
              <p>
                Add <code>checks</code> to its front-matter, or a SELECT of bad rows under{" "}
                <code>checks/</code>.
              </p>
            </Empty>
          );
        }
        const failing = checks.filter(({ latest }) => hasBadRows(latest?.state));
        const shown = (failing.find(({ name }) => name === chosen) ?? failing[0])?.latest;
        return (
          <>
            <Listing
              rows={checks}
              columns={{
                Result: ({ latest }) => (
                  <Status
                    state={latest?.state ?? "unbuilt"}
                    label={latest ? undefined : "Not run"}
                  />
                ),
                Check: ({ name, description, latest }) => (
                  <>
                    <b class="mono">{name}</b>
                    {description && (
                      <div class="muted description">
                        <Prose text={description} />
                      </div>
                    )}
                    {latest?.written_since && (
                      <div class="muted">The table was written since this check ran.</div>
                    )}
                    {latest?.error && <ProblemBox problem={latest.error} />}
                  </>
                ),
                "On failure": ({ on_failure }) => (on_failure === "block" ? "Blocks" : "Warns"),
                Checked: ({ latest }) => latest && <Time at={latest.checked_at} />,
                Run: ({ latest }) => latest && <RunLink id={latest.run} task={asset.name} />,
                "#Bad rows": ({ name, latest }) =>
                  hasBadRows(latest?.state) ? (
                    <a href={href([env, "assets", asset.name, "checks"], { check: name })}>
                      {digits(latest?.bad_rows) || "Show"}
                    </a>
                  ) : (
                    digits(latest?.bad_rows)
                  ),
              }}
            />
            {shown && <BadRows run={shown.run} check={shown.check} />}
          </>
        );
      }}
    </Show>
  );
}
