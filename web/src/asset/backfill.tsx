/** How an incremental differs from a rebuild, and the two ways to settle that. */
import { useState } from "preact/hooks";
import { call, path } from "../api/client";
import type { GraphAsset } from "../api/types";
import { startRun } from "../runs/start";
import { useWorkspace } from "../shell/workspace";
import { Action } from "../ui/notices";
import { Prose } from "../ui/states";

export function TableNotices({ asset: { name, notices } }: { asset: GraphAsset }) {
  const { root, graph, whyNot } = useWorkspace();
  if (notices.length === 0) return null;
  const accept = async () => {
    if (!confirm(`Accept ${name} as it is, although a rebuild would give other rows?`)) return;
    await call(root + path`/tables/${name}/acknowledgements`, { body: {} });
    graph.reload();
  };
  return (
    <div class="verdict warn stack">
      {notices.map(({ kind, message, hint }) => (
        <div key={kind}>
          <b>{message.charAt(0).toUpperCase() + message.slice(1)}.</b>
          <div class="muted">
            Hint: <Prose text={hint} />
          </div>
        </div>
      ))}
      {notices.some(({ kind }) => kind !== "discards_rows") && (
        <div>
          <Action icon="check" act={accept} whyNot={whyNot("RUN")}>
            Accept as it is
          </Action>
        </div>
      )}
    </div>
  );
}

/** Until the visitor types, it shows the period that would get the missing rows. */
export function BackfillForm({ asset }: { asset: GraphAsset }) {
  const workspace = useWorkspace();
  const [typed, setTyped] = useState<{ from?: string; to?: string }>({});
  const [downstream, setDownstream] = useState(true);
  const { from = "", to = "" } = { ...asset.notices.find(({ from }) => from), ...typed };
  const start = () =>
    startRun(workspace, asset.project ?? "", {
      select: [asset.name],
      from: from.trim(),
      to: to.trim(),
      downstream,
    });
  const field = (key: "from" | "to", label: string, value: string) => (
    <label>
      {label}
      <input
        class="field"
        spellcheck={false}
        value={value}
        onInput={({ currentTarget }) => setTyped({ ...typed, [key]: currentTarget.value })}
      />
    </label>
  );
  const lack = from.trim() && to.trim() ? undefined : "Give both ends of the period.";
  return (
    <section class="backfill" aria-label="Backfill">
      <h3>Backfill</h3>
      <p class="muted">
        Rebuilds one period of the incremental key. Write a date such as <code>2026-03-01</code>, a
        time or a whole number.
      </p>
      {field("from", "From", from)}
      {field("to", "Up to, but not including", to)}
      <label class="row">
        <input type="checkbox" checked={downstream} onChange={() => setDownstream(!downstream)} />
        Also run what reads it
      </label>
      <div>
        <Action icon="play" act={start} whyNot={workspace.whyNot("RUN") ?? lack}>
          Backfill
        </Action>
      </div>
    </section>
  );
}
