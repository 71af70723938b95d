/** What both the graph's panel and an asset's own page say of it. */
import { call, path } from "../api/client";
import { useLive } from "../api/live";
import type { GraphAsset, Table } from "../api/types";
import { href } from "../shell/router";
import { useWorkspace } from "../shell/workspace";
import { digits } from "../ui/format";
import { Facts, Tags, Time } from "../ui/parts";
import { Prose } from "../ui/states";
import { kindOf, lookOf, Status, stateOf } from "../ui/status";

export function useTable({ name, readable, exists, materialize }: GraphAsset) {
  const { root } = useWorkspace();
  const hasTable = readable && exists === true && materialize !== "artifact";
  const load = (signal: AbortSignal) => call<Table>(root + path`/tables/${name}`, { signal });
  return { hasTable, table: useLive(hasTable && load, [name]) };
}

/** It changes when the asset's rows may have. Those of a view change with what it reads. */
export function useContentVersion({ name }: GraphAsset): string {
  const { assets } = useWorkspace();
  const names = new Set([name]);
  const times = [];
  for (const each of names) {
    const { materialize, inputs = [], updated_at } = assets.get(each) ?? {};
    times.push(updated_at);
    if (materialize === "view") for (const input of inputs) names.add(input);
  }
  return times.join();
}

export function AssetState({ asset }: { asset: GraphAsset }) {
  const { env } = useWorkspace();
  const state = stateOf(asset);
  if (!state) return null;
  return (
    <div class={`verdict ${lookOf(state).tone}`}>
      <div class="row">
        <Status state={state} />
        <span class="spacer" />
        {asset.run && (
          <a href={href([env, "runs", asset.run], { task: asset.name })}>
            {state === "failed" ? "See why" : "See the run"}
          </a>
        )}
      </div>
      {["stale", "unsure", "unknown", "broken"].includes(state) && (
        <ul>
          {asset.reasons.map(({ message }) => (
            <li key={message}>
              <Prose text={message} />
            </li>
          ))}
        </ul>
      )}
      {state === "incomplete" && (
        <ul>
          {asset.notices.map(({ kind, message }) => (
            <li key={kind}>{message}</li>
          ))}
        </ul>
      )}
    </div>
  );
}

export function AssetFacts({ asset, table }: { asset: GraphAsset; table?: Table }) {
  return (
    <Facts
      facts={{
        Kind: kindOf(asset),
        Rows: digits(table?.rows),
        Updated: asset.updated_at && <Time at={asset.updated_at} />,
        Owner: asset.owner,
        Tags: asset.tags.length > 0 && <Tags tags={asset.tags} />,
        Project: asset.project,
        File: asset.path && <span class="mono">{asset.path}</span>,
      }}
    />
  );
}
