import { useMemo, useRef } from "preact/hooks";
import { useLive } from "../api/live";
import type { GraphAsset } from "../api/types";
import { DeployButton, RunButton } from "../runs/start";
import { fold, parseTerms, passes, type Terms } from "../search/rank";
import { amend, go, href } from "../shell/router";
import { useWorkspace } from "../shell/workspace";
import { count, digits, groupBy } from "../ui/format";
import { Icon } from "../ui/icons";
import { TextFilter } from "../ui/parts";
import { Empty, Show } from "../ui/states";
import { lookOf, Status, stateOf } from "../ui/status";
import { Edits } from "./edits";
import { narrow, reach, readersOf, type Shape } from "./geometry";
import { layOut } from "./layout";
import { Panel } from "./panel";
import { useTrace } from "./trace";
import { Viewport } from "./viewport";

const STATE_ORDER = [
  "broken",
  "failed",
  "running",
  "pending",
  "incomplete",
  "stale",
  "unsure",
  "unknown",
  "unbuilt",
  "fresh",
];

function NoAssets() {
  const { env, tree, may } = useWorkspace();
  return (
    <Empty icon="graph" title={`Nothing to show in ${env} yet`}>
      {tree ? (
        <>
          <p>
            Each asset is a file, such as <code>assets/silver/orders.sql</code> with a SELECT in it.
          </p>
          <p>A deploy checks your files and draws their graph. It runs nothing.</p>
          <DeployButton primary />
        </>
      ) : may("READ_ENVIRONMENT") ? (
        <p>
          Assets appear here after <code>lakana deploy --env {env}</code>.
        </p>
      ) : (
        <p>You see the tables that you have been granted.</p>
      )}
    </Empty>
  );
}

function StateFilter({ assets, current }: { assets: GraphAsset[]; current: string | null }) {
  const groups = groupBy(assets, (asset) => stateOf(asset) ?? "");
  const states = [...new Set([...STATE_ORDER, ...groups.keys()])].filter(
    (state) => state && (groups.has(state) || state === current),
  );
  return (
    <div class="chips">
      {states.map((state) => (
        <button
          key={state}
          type="button"
          aria-pressed={state === current}
          onClick={() => amend({ state: state === current ? null : state })}
        >
          <Status
            state={state}
            label={`${digits(groups.get(state)?.length ?? 0)} ${lookOf(state).label.toLowerCase()}`}
          />
        </button>
      ))}
    </div>
  );
}

function matches(asset: GraphAsset, terms: Terms, state: string | null): boolean {
  const text = fold([asset.name, asset.owner ?? "", ...asset.tags].join(" "));
  return (
    (!state || stateOf(asset) === state) &&
    passes(asset, terms) &&
    terms.words.every((word) => text.includes(word))
  );
}

export function GraphView({ query }: { query: URLSearchParams }) {
  const { env, graph, assets, tree } = useWorkspace();
  const viewport = useRef<Viewport>(null);
  const focus = assets.get(query.get("focus") ?? "")?.name;
  const text = query.get("filter")?.trim() ?? "";
  const terms = parseTerms(text);
  const state = query.get("state");
  const column = query.get("column");
  const names = query.getAll("asset").filter((name) => assets.has(name));
  const selected = useMemo(() => new Set(names), [names.join()]);
  const chosen = names.length === 1 ? assets.get(names[0] ?? "") : undefined;
  const trace = useTrace(chosen?.name, column);

  // A change of states alone keeps the layout.
  const outline = useMemo(
    () => JSON.stringify(graph.data?.assets.map(({ name, inputs }) => [name, inputs])),
    [graph.data],
  );
  const shape = useMemo(() => {
    const all: Shape = new Map(JSON.parse(outline));
    if (!focus) return all;
    return narrow(all, new Set([...reach(all, [focus]), ...reach(readersOf(all), [focus])]));
  }, [outline, focus]);
  const layout = useLive(shape.size > 0 && (() => layOut(shape)), [], {
    follows: [],
    version: shape,
  });
  const shown = useMemo(
    () => [...shape.keys()].flatMap((name) => assets.get(name) ?? []),
    [shape, assets],
  );
  const found = useMemo(
    () =>
      text || state
        ? shown.filter((asset) => matches(asset, terms, state)).map(({ name }) => name)
        : undefined,
    [shown, text, state],
  );
  const lit = useMemo(
    () => (trace.data ? new Set(trace.data.steps.keys()) : found && new Set(found)),
    [trace.data, found],
  );
  if (assets.size === 0) {
    return (
      <>
        <Edits />
        <NoAssets />
      </>
    );
  }

  const select = (picked: string[], adds: boolean) => {
    const others = names.filter((name) => !picked.includes(name));
    const isRemoval = others.length + picked.length === names.length;
    amend({ asset: !adds ? picked : isRemoval ? others : [...others, ...picked], column: null });
  };
  const selectFound = () => {
    if (!found) return;
    viewport.current?.frameAssets(found);
    select(found, false);
  };
  const toRun = names.length > 0 ? names : focus ? [...shape.keys()] : undefined;
  return (
    <div class="graph">
      <div class="toolbar">
        <h1 class="unseen">Graph</h1>
        <TextFilter
          name="filter"
          label="Find by name, tag or owner"
          query={query}
          onEnter={selectFound}
        />
        {found && (
          <button type="button" class="button" disabled={found.length === 0} onClick={selectFound}>
            {found.length > 0 ? `Select ${count(found.length, "asset")}` : "No match"}
          </button>
        )}
        {focus && (
          <button
            type="button"
            class="button"
            aria-pressed
            title="Show all assets"
            onClick={() => amend({ focus: null }, false)}
          >
            <Icon name="focus" />
            {focus}
            <Icon name="close" />
          </button>
        )}
        <StateFilter assets={shown} current={state} />
        <span class="spacer" />
        {tree && <DeployButton />}
        <RunButton names={toRun} />
      </div>
      <Edits />
      <div class="split">
        <Show loaded={layout}>
          {(placed) => (
            <Viewport
              ref={viewport}
              layout={placed}
              assets={assets}
              selected={selected}
              lit={lit}
              trace={trace.data}
              onSelect={select}
              onOpen={(name) => go(href([env, "assets", name]))}
            />
          )}
        </Show>
        {chosen && (
          <Panel
            key={chosen.name}
            asset={chosen}
            column={column}
            trace={trace}
            isFocused={focus === chosen.name}
          />
        )}
      </div>
    </div>
  );
}
