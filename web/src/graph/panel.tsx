/** The chosen asset, beside the graph. */
import { useEffect, useRef } from "preact/hooks";
import type { Loaded } from "../api/live";
import type { GraphAsset } from "../api/types";
import { AssetFacts, AssetState, useTable } from "../asset/summary";
import { amend, href } from "../shell/router";
import { useWorkspace } from "../shell/workspace";
import { count, groupBy, splitName } from "../ui/format";
import { Icon } from "../ui/icons";
import { Prose, Show } from "../ui/states";
import type { Step, Trace } from "./trace";

const ROLES: Record<string, string> = {
  copy: "copied",
  value: "computed",
  filter: "filter",
  table: "unknown",
};

function StepLinks({ steps }: { steps: Step[] }) {
  const { env } = useWorkspace();
  return (
    <>
      {[...groupBy(steps, ({ table }) => table)].map(([table, own]) => (
        <div key={table}>
          <div class="muted">{table}</div>
          {own.map(({ column, role }) => (
            <a key={column} href={href([env, "graph"], { asset: table, column })}>
              <span class="mono">{column ?? "any column"}</span>
              <small>{ROLES[role] ?? role}</small>
            </a>
          ))}
        </div>
      ))}
    </>
  );
}

/** Filters often outnumber the columns that make the value, so they start folded. */
function Steps({ title, steps }: { title: string; steps: Step[] }) {
  if (steps.length === 0) return null;
  const filters = steps.filter(({ role }) => role === "filter");
  return (
    <section aria-label={title}>
      <h4>{title}</h4>
      <StepLinks steps={steps.filter(({ role }) => role !== "filter")} />
      {filters.length > 0 && (
        <details>
          <summary>
            <Icon name="chevron" />
            <span>{count(filters.length, "column")} through filters</span>
          </summary>
          <StepLinks steps={filters} />
        </details>
      )}
    </section>
  );
}

function TraceSteps({ trace: { upstream, downstream, hidden } }: { trace: Trace }) {
  return (
    <>
      <Steps title="Comes from" steps={upstream} />
      <Steps title="Goes to" steps={downstream} />
      {hidden > 0 && (
        <p class="muted">It also meets {count(hidden, "table")} that you may not read.</p>
      )}
      {upstream.length + downstream.length + hidden === 0 && (
        <p class="muted">It meets no other table.</p>
      )}
    </>
  );
}

interface Props {
  asset: GraphAsset;
  column: string | null;
  trace: Loaded<Trace>;
  isFocused: boolean;
}

export function Panel({ asset, column, trace, isFocused }: Props) {
  const { env } = useWorkspace();
  const { table, hasTable } = useTable(asset);
  const chosen = useRef<HTMLLIElement>(null);
  // A struct's field is traced under its column.
  const names = table.data?.columns.map(({ name }) => name) ?? [];
  const traced =
    names.find((name) => name === column) ?? names.find((name) => column?.startsWith(`${name}.`));
  useEffect(() => {
    chosen.current?.scrollIntoView({ block: "nearest" });
  }, [traced, trace.data?.outline]);
  const [namespace, own] = splitName(asset.name);
  return (
    <aside class="panel" aria-label={asset.name}>
      <header>
        <h2>
          <small>{namespace}.</small>
          {own}
        </h2>
        <button
          type="button"
          class="button quiet"
          aria-label="Close"
          onClick={() => amend({ asset: null, column: null })}
        >
          <Icon name="close" />
        </button>
      </header>
      <div class="stack">
        {asset.description && (
          <p class="description">
            <Prose text={asset.description} />
          </p>
        )}
        <AssetState asset={asset} />
        <div class="row">
          <a class="button" href={href([env, "assets", asset.name])}>
            <Icon name="table" />
            Details
          </a>
          <button
            type="button"
            class="button"
            aria-pressed={isFocused}
            title="Show only its ancestors and descendants"
            onClick={() => amend({ focus: isFocused ? null : asset.name }, false)}
          >
            <Icon name="focus" />
            Focus
          </button>
        </div>
      </div>
      <AssetFacts asset={{ ...asset, project: null, path: null }} table={table.data} />
      {hasTable && (
        <section>
          <h3>
            Columns <small>Choose one to trace it</small>
          </h3>
          <Show loaded={table}>
            {({ columns }) => (
              <ul class="columns">
                {columns.map(({ name, type, description }) => (
                  <li key={name} ref={name === traced ? chosen : undefined}>
                    <button
                      type="button"
                      aria-pressed={name === traced}
                      title={description ?? undefined}
                      onClick={() => amend({ column: name === traced ? null : name })}
                    >
                      <span class="mono">{name === traced ? column : name}</span>
                      <small>{type}</small>
                    </button>
                    {name === traced && (
                      <div class="steps">
                        <Show loaded={trace}>{(found) => <TraceSteps trace={found} />}</Show>
                      </div>
                    )}
                  </li>
                ))}
              </ul>
            )}
          </Show>
        </section>
      )}
    </aside>
  );
}
