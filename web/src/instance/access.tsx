/** What admins see. The commands change it. */
import { useState } from "preact/hooks";
import { list } from "../api/client";
import { useLive } from "../api/live";
import type { AuditEntry, Grant, ListedPolicy } from "../api/types";
import { useWorkspace } from "../shell/workspace";
import { localTime } from "../ui/format";
import { AssetLink, Listing, TextFilter, Time } from "../ui/parts";
import { Empty, Prose, Show } from "../ui/states";
import { Status } from "../ui/status";

const PAGE = 100;

function Subject({ principal, group }: Grant | ListedPolicy) {
  return (
    <>
      <b>{principal ?? group}</b> {group && <span class="tag">group</span>}
    </>
  );
}

export function Grants() {
  const { mayOnInstance } = useWorkspace();
  const loaded = useLive((signal) => list<Grant>("grants", { signal }), [], {
    follows: [mayOnInstance("READ_AUDIT") ? "audit" : "beat"],
  });
  return (
    <Show loaded={loaded}>
      {(grants) => (
        <Listing
          rows={grants}
          columns={{
            To: Subject,
            "Role or action": ({ role, action }) => <span class="mono">{role ?? action}</span>,
            On: ({ kind, table, namespace }) => (
              <>
                <span class="muted">{kind.toLowerCase()}</span> {table ?? namespace}
              </>
            ),
            Environment: ({ environment }) => environment ?? <span class="muted">all</span>,
            "#Granted": ({ created_at }) => <Time at={created_at} />,
          }}
        />
      )}
    </Show>
  );
}

export function Policies() {
  const { env, root } = useWorkspace();
  const loaded = useLive(
    async (signal) => {
      const lists = ["row-filters", "column-masks"].map((kind) =>
        list<ListedPolicy>(`${root}/${kind}`, { signal }),
      );
      return (await Promise.all(lists)).flat();
    },
    [root],
    // The catalog's revision leaves out the tables that the visitor manages but can't read.
    { follows: ["catalog", "minute"] },
  );
  return (
    <Show loaded={loaded}>
      {(policies) =>
        policies.length === 0 ? (
          <Empty icon="lock" title={`No policies in ${env}`}>
            <p>
              <code>lakana row-filter create</code> and <code>lakana column-mask create</code> make
              them.
            </p>
          </Empty>
        ) : (
          <Listing
            rows={policies}
            columns={{
              Table: ({ table }) => <AssetLink name={table} />,
              Policy: ({ column }) =>
                column === undefined ? (
                  "Row filter"
                ) : (
                  <>
                    Mask on <code>{column}</code>
                  </>
                ),
              For: Subject,
              Expression: ({ expression }) => <span class="mono description">{expression}</span>,
              Problem: ({ broken }) =>
                broken && (
                  <>
                    <Status state="broken" label="Broken" />
                    <div class="muted description">
                      <Prose text={broken} />
                    </div>
                  </>
                ),
              "#Made": ({ created_at }) => <Time at={created_at} />,
            }}
          />
        )
      }
    </Show>
  );
}

function detailOf({ detail }: AuditEntry): string {
  return Object.entries(detail)
    .filter(([key, value]) => key !== "id" && value !== null)
    .map(([key, value]) => `${key}: ${typeof value === "string" ? value : JSON.stringify(value)}`)
    .join(", ");
}

export function Audit({ query }: { query: URLSearchParams }) {
  const [limit, setLimit] = useState(PAGE);
  const filters = Object.fromEntries(
    ["principal", "action", "object"].map((key) => [key, query.get(key) ?? ""]),
  );
  const loaded = useLive(
    (signal) => list<AuditEntry>("audit", { query: { ...filters, limit }, signal }),
    [],
    { follows: ["audit"], version: JSON.stringify([filters, limit]) },
  );
  return (
    <>
      <div class="row">
        <TextFilter name="principal" label="Principal" query={query} />
        <TextFilter name="action" label="Action, such as grant" query={query} />
        <TextFilter name="object" label="Object" query={query} />
      </div>
      <Show loaded={loaded}>
        {(entries) =>
          entries.length === 0 ? (
            <Empty icon="search" title="No entry matches">
              <p>Filters take whole names.</p>
            </Empty>
          ) : (
            <Listing
              rows={entries}
              columns={{
                When: ({ logged_at }) => <time dateTime={logged_at}>{localTime(logged_at)}</time>,
                Who: ({ principal, impersonator }) => (
                  <span class="name">
                    {impersonator ? `${impersonator}, as ${principal}` : principal}
                  </span>
                ),
                Action: ({ action }) => <span class="mono">{action}</span>,
                Environment: ({ environment }) =>
                  environment && <span class="name">{environment}</span>,
                Object: ({ object }) => object && <span class="name">{object}</span>,
                Detail: (entry) => <span class="muted description">{detailOf(entry)}</span>,
              }}
            />
          )
        }
      </Show>
      {loaded.data?.length === limit && (
        <button type="button" class="button more" onClick={() => setLimit(limit * 3)}>
          Show older
        </button>
      )}
    </>
  );
}
