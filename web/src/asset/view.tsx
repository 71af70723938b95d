import { call } from "../api/client";
import { type Loaded, useLive } from "../api/live";
import type { GraphAsset, QueryPreview, Table } from "../api/types";
import { QueryDownloads } from "../query/downloads";
import { RunButton } from "../runs/start";
import { href } from "../shell/router";
import { useWorkspace } from "../shell/workspace";
import { Code } from "../ui/code";
import { count, quoteTable, splitName } from "../ui/format";
import { Grid } from "../ui/grid";
import { Icon } from "../ui/icons";
import { AssetLink, Listing, Tabs } from "../ui/parts";
import { Empty, NeedsRight, ProblemBox, Prose, Show } from "../ui/states";
import { iconOf, Status, stateOf } from "../ui/status";
import { BackfillForm, TableNotices } from "./backfill";
import { Checks } from "./checks";
import { useCode } from "./code";
import { History } from "./history";
import { Profile } from "./profile";
import { AssetFacts, AssetState, useContentVersion, useTable } from "./summary";
import { UnitTests } from "./unit-tests";
import { Versions } from "./versions";

function Columns({ asset, table }: { asset: GraphAsset; table: Loaded<Table> }) {
  const { env } = useWorkspace();
  if (!asset.readable) return <NeedsRight right="READ_TABLE" to="read it" />;
  if (!asset.exists) return <Empty icon="dashed" title="No run has built it yet" />;
  if (asset.materialize === "artifact") return <Versions asset={asset} />;
  return (
    <Show loaded={table}>
      {({ columns, error }) =>
        error ? (
          <ProblemBox problem={error} />
        ) : (
          <Listing
            rows={columns}
            columns={{
              Column: ({ name }) => <b class="mono">{name}</b>,
              Type: ({ type }) => <span class="mono muted">{type}</span>,
              Description: ({ description }) =>
                description && (
                  <span class="description">
                    <Prose text={description} />
                  </span>
                ),
              "#Lineage": ({ name }) => (
                <a
                  href={href([env, "graph"], { asset: asset.name, column: name })}
                  aria-label={`Trace ${name}`}
                >
                  Trace
                </a>
              ),
            }}
          />
        )
      }
    </Show>
  );
}

function Neighbours({ title, names }: { title: string; names: string[] }) {
  if (names.length === 0) return null;
  return (
    <section class="neighbours">
      <h3>{title}</h3>
      {names.map((name) => (
        <AssetLink key={name} name={name} />
      ))}
    </section>
  );
}

function Overview({ asset, table }: { asset: GraphAsset; table: Loaded<Table> }) {
  const { assets } = useWorkspace();
  const readers = [...assets.values()].filter(({ inputs }) => inputs.includes(asset.name));
  // It goes near the top when a notice asks for it.
  const backfill = asset.can_backfill && <BackfillForm key="backfill" asset={asset} />;
  return (
    <div class="beside">
      <div class="stack">
        {asset.description && (
          <p class="description lead">
            <Prose text={asset.description} />
          </p>
        )}
        <TableNotices asset={asset} />
        <Columns asset={asset} table={table} />
      </div>
      <aside class="stack">
        {asset.state !== "fresh" && <AssetState asset={asset} />}
        {asset.notices.length > 0 && backfill}
        <AssetFacts asset={asset} table={table.data} />
        <Neighbours title="Reads" names={asset.inputs} />
        <Neighbours title="Read by" names={readers.map(({ name }) => name)} />
        {asset.notices.length === 0 && backfill}
      </aside>
    </div>
  );
}

function Preview({ asset }: { asset: GraphAsset }) {
  const { root } = useWorkspace();
  const query = `FROM ${quoteTable(asset.name)}`;
  const rows = useLive(
    (signal) =>
      call<QueryPreview>(`${root}/queries/preview`, { body: { query, limit: 200 }, signal }),
    [query],
    { follows: [], version: useContentVersion(asset) },
  );
  return (
    <Show loaded={rows}>
      {(result) => (
        <div class="box fill">
          <div class="box-head">
            <span class="muted">
              {result.truncated && "The first "}
              {count(result.rows.length, "row")}
            </span>
            <QueryDownloads name={asset.name} query={query} />
          </div>
          <Grid result={result} />
        </div>
      )}
    </Show>
  );
}

function Source({ asset, table }: { asset: GraphAsset; table: Loaded<Table> }) {
  const code = useCode(asset.project, asset.path);
  if (!asset.path)
    return (
      <div class="box">
        <Code path="view.sql" text={table.data?.sql ?? ""} />
      </div>
    );
  return (
    <Show loaded={code}>
      {({ text, version }) => (
        <div class="box">
          <div class="box-head">
            <span class="mono">{asset.path}</span>
            <span class="muted">As deployed, in version {version}</span>
          </div>
          <Code path={asset.path ?? ""} text={text} />
        </div>
      )}
    </Show>
  );
}

function Found({ asset, tab, query }: { asset: GraphAsset; tab?: string; query: URLSearchParams }) {
  const { env, tree, may } = useWorkspace();
  const { table, hasTable } = useTable(asset);
  const [namespace, own] = splitName(asset.name);
  const state = stateOf(asset);
  const isCode =
    (asset.kind === "sql" || asset.kind === "python") &&
    !asset.on_spark &&
    asset.materialize !== "artifact";
  const sections = {
    overview: <Overview asset={asset} table={table} />,
    rows: hasTable && <Preview asset={asset} />,
    profile: hasTable && (
      <Show loaded={table}>
        {({ columns, error }) =>
          error ? <ProblemBox problem={error} /> : <Profile asset={asset} columns={columns} />
        }
      </Show>
    ),
    source: (asset.path ? asset.kind !== "seed" : table.data?.sql) && (
      <Source asset={asset} table={table} />
    ),
    checks: may("READ_ENVIRONMENT") && asset.materialize !== "artifact" && (
      <Checks asset={asset} chosen={query.get("check")} />
    ),
    tests: tree !== null && asset.project === tree && isCode && <UnitTests asset={asset} />,
    history: hasTable && asset.materialize !== "view" && <History asset={asset} />,
  };
  const tabs = Object.entries(sections).filter(([, content]) => content);
  const [current, content] = tabs.find(([name]) => name === tab) ?? ["overview", sections.overview];
  return (
    <div class="page">
      <header>
        <div class="row">
          <span class="emblem">
            <Icon name={iconOf(asset)} />
          </span>
          <h1>
            <small>{namespace}.</small>
            {own}
          </h1>
          {state && <Status state={state} pill />}
          <span class="spacer" />
          <a class="button" href={href([env, "graph"], { asset: asset.name, focus: asset.name })}>
            <Icon name="graph" />
            Lineage
          </a>
          {hasTable && (
            <a
              class="button"
              href={href([env, "query"], { sql: `FROM ${quoteTable(asset.name)}` })}
            >
              <Icon name="terminal" />
              Query
            </a>
          )}
          <RunButton names={[asset.name]} />
        </div>
        <Tabs
          base={[env, "assets", asset.name]}
          tabs={tabs.map(([name]) => name)}
          current={current}
        />
      </header>
      <div class="content">{content}</div>
    </div>
  );
}

export function AssetView({
  name,
  ...rest
}: {
  name: string;
  tab?: string;
  query: URLSearchParams;
}) {
  const { env, assets } = useWorkspace();
  const asset =
    assets.get(name) ??
    [...assets.values()].find((each) => each.name.toLowerCase() === name.toLowerCase());
  if (asset) return <Found asset={asset} {...rest} />;
  return (
    <Empty icon="search" title="No such asset">
      <p>{env} has nothing of that name, or you may not see it.</p>
    </Empty>
  );
}
