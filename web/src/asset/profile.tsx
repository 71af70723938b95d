import { call } from "../api/client";
import { useLive } from "../api/live";
import type { DescribedColumn, GraphAsset, QueryPreview } from "../api/types";
import { useWorkspace } from "../shell/workspace";
import { count, digits } from "../ui/format";
import { Restrictions } from "../ui/grid";
import { Listing } from "../ui/parts";
import { Show } from "../ui/states";
import { type Bar, profile } from "./profile-sql";
import { useContentVersion } from "./summary";

const MOST_COLUMNS = 200;
const PERCENT = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 3 });

function Histogram({ bars }: { bars: Bar[] }) {
  const most = Math.max(1, ...bars.map(({ rows }) => rows));
  const labels = bars.map(({ label, rows }) => `${label}: ${count(rows, "row")}`);
  return (
    <span class="histogram" role="img" aria-label={labels.join("; ")}>
      {bars.map(({ rows }, i) => (
        <span key={i} title={labels[i]}>
          {rows > 0 && <span style={{ height: `${(100 * rows) / most}%` }} />}
        </span>
      ))}
    </span>
  );
}

function Value({ text }: { text: string }) {
  return (
    <span class="mono value" title={text}>
      {text || "''"}
    </span>
  );
}

export function Profile({ asset, columns }: { asset: GraphAsset; columns: DescribedColumn[] }) {
  const { root } = useWorkspace();
  const loaded = useLive(
    async (signal) => {
      let restrictions: QueryPreview["restrictions"];
      const found = await profile(asset.name, columns.slice(0, MOST_COLUMNS), async (query) => {
        const result = await call<QueryPreview>(`${root}/queries/preview`, {
          body: { query },
          signal,
        });
        restrictions = result.restrictions;
        return result.rows[0] ?? [];
      });
      return { ...found, restrictions };
    },
    [asset.name],
    { follows: [], version: useContentVersion(asset) + JSON.stringify(columns) },
  );
  return (
    <Show loaded={loaded}>
      {({ rows, isExact, columns: profiles, restrictions }) => (
        <>
          <p class="muted">
            All {count(rows, "row")}
            {columns.length > MOST_COLUMNS && `, in the first ${MOST_COLUMNS} columns`}.
            {!isExact && " The counts of distinct values are rough estimates."}
          </p>
          <Restrictions restrictions={restrictions} />
          <Listing
            rows={profiles}
            columns={{
              Column: ({ name }) => <b class="mono">{name}</b>,
              Type: ({ type }) => <span class="mono muted">{type}</span>,
              "#Nulls": ({ nulls }) => (
                <>
                  {digits(nulls)}
                  {nulls > 0 && <span class="muted"> ({PERCENT.format(nulls / rows)})</span>}
                </>
              ),
              "#Distinct": ({ distinct }) =>
                distinct !== null && `${isExact ? "" : "≈ "}${digits(distinct)}`,
              Minimum: ({ least }) => least !== null && <Value text={least} />,
              Maximum: ({ most }) => most !== null && <Value text={most} />,
              Histogram: ({ bars }) => bars.length > 0 && <Histogram bars={bars} />,
            }}
          />
        </>
      )}
    </Show>
  );
}
