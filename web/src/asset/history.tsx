import { list, path } from "../api/client";
import { useLive } from "../api/live";
import type { AssetBuild, GraphAsset, Snapshot } from "../api/types";
import { useWorkspace } from "../shell/workspace";
import { digits, duration, localTime } from "../ui/format";
import { Listing, RunLink } from "../ui/parts";
import { Empty, Show } from "../ui/states";
import { Chart, type Sample } from "./chart";

const MOST_CHARTED = 60;
const COMPACT = new Intl.NumberFormat("en", { notation: "compact" });

type Entry = Snapshot & { build?: AssetBuild };

/** A snapshot is stamped while its task runs, and no two tasks write one table at once. */
function withBuild(snapshot: Snapshot, builds: AssetBuild[]): Entry {
  const at = snapshot.committed_at;
  const build = builds.find(
    ({ state, started_at, finished_at }) =>
      state === "succeeded" && started_at && finished_at && started_at <= at && at <= finished_at,
  );
  return { ...snapshot, build };
}

function Charts({ entries }: { entries: Entry[] }) {
  const rows: Sample[] = [];
  const times: Sample[] = [];
  for (const { committed_at: at, rows: total, build } of entries.slice(0, MOST_CHARTED).reverse()) {
    if (total !== null) rows.push({ at, value: Number(total), text: digits(total) });
    if (build) times.push({ at, value: build.elapsed_ms ?? 0, text: duration(build.elapsed_ms) });
  }
  return (
    <div class="charts">
      {rows.length > 0 && <Chart title="Rows" samples={rows} tick={COMPACT.format} />}
      {times.length > 0 && (
        <Chart
          title="Build time"
          samples={times}
          tick={(ms) => (ms < 1000 ? `${ms} ms` : `${ms / 1000} s`)}
          bars
        />
      )}
    </div>
  );
}

export function History({ asset: { name } }: { asset: GraphAsset }) {
  const { root, may } = useWorkspace();
  const history = useLive(
    async (signal) => {
      const [snapshots, builds] = await Promise.all([
        list<Snapshot>(root + path`/tables/${name}/history`, { signal }),
        may("READ_ENVIRONMENT")
          ? list<AssetBuild>(root + path`/assets/${name}/builds`, {
              query: { limit: 1000 },
              signal,
            })
          : [],
      ]);
      return snapshots.map((snapshot) => withBuild(snapshot, builds));
    },
    [name],
  );
  return (
    <Show loaded={history}>
      {(entries) =>
        entries.length === 0 ? (
          <Empty icon="clock" title="It has no snapshots" />
        ) : (
          <>
            <Charts entries={entries} />
            <Listing
              rows={entries}
              columns={{
                Snapshot: ({ snapshot_id }) => <span class="mono">{snapshot_id}</span>,
                Committed: ({ committed_at }) => localTime(committed_at),
                Operation: ({ operation }) => operation,
                Run: ({ build }) => build && <RunLink id={build.run} task={name} />,
                "#Build time": ({ build }) => duration(build?.elapsed_ms),
                "#Added": ({ added_rows }) => digits(added_rows),
                "#Deleted": ({ deleted_rows }) => digits(deleted_rows),
                "#Rows": ({ rows }) => digits(rows),
              }}
            />
          </>
        )
      }
    </Show>
  );
}
