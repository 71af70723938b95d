import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { call } from "../api/client";
import { useLive } from "../api/live";
import type { LogEntry, RunLog } from "../api/types";
import { useWorkspace } from "../shell/workspace";
import { digits } from "../ui/format";
import { Show } from "../ui/states";

const FIRST_SHOWN = 500;
const CLOCK = new Intl.DateTimeFormat("en-GB", {
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  fractionalSecondDigits: 3,
});
// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's codes start with ESC.
const TERMINAL_CODE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])/g;

/** Drops colours, and keeps only the last state of a line that a progress bar has redrawn. */
function plain(text: string): string {
  const lines = text.replace(TERMINAL_CODE, "").trimEnd().split("\n");
  return lines.map((line) => line.split("\r").findLast((part) => part.trim()) ?? "").join("\n");
}

/** It follows the end. Once the visitor scrolls away from that, no entry leaves the top. */
function Entries({ entries, isNamed }: { entries: LogEntry[]; isNamed: boolean }) {
  const box = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  const first = useRef(0);
  const [most, setMost] = useState(FIRST_SHOWN);
  const latest = Math.max(0, entries.length - most);
  if (isAtEnd.current) first.current = latest;
  const start = Math.min(first.current, latest);
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [entries]);
  const onScroll = () => {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = box.current ?? {};
    isAtEnd.current = scrollHeight - scrollTop - clientHeight < 24;
  };
  const showMore = () => {
    const wanted = (entries.length - start) * 4;
    first.current = Math.max(0, entries.length - wanted);
    setMost(wanted);
  };
  return (
    <div ref={box} class="log" role="log" tabIndex={0} onScroll={onScroll}>
      {start > 0 && (
        <button type="button" class="button quiet" onClick={showMore}>
          Show more of {digits(start)} earlier entries
        </button>
      )}
      {entries.slice(start).map(({ asset, logged_at, text }, i) => (
        <div key={start + i}>
          <time dateTime={logged_at}>{CLOCK.format(Date.parse(logged_at))}</time>
          {isNamed && (
            <span class="asset" title={asset}>
              {asset}
            </span>
          )}
          <pre>{plain(text)}</pre>
        </div>
      ))}
      {entries.length === 0 && <p class="muted">Nothing has been logged.</p>}
    </div>
  );
}

export function Logs({ run, task }: { run: string; task?: string }) {
  const { root } = useWorkspace();
  const log = useLive<RunLog>(
    async (signal, before) => {
      const query = { task, after: before?.cursor };
      const next = await call<RunLog>(`${root}/runs/${run}/logs`, { query, signal });
      if (before?.state === next.state && next.entries.length === 0) return before;
      return { ...next, entries: (before?.entries ?? []).concat(next.entries) };
    },
    [run, task],
    { follows: ["beat"], isFinal: ({ state }) => state !== "running" },
  );
  return (
    <section class="box logs" aria-label="Log">
      <div class="box-head">
        <h2>Log</h2>
        <span class="muted">{task ?? "All tasks"}</span>
      </div>
      <Show loaded={log}>{({ entries }) => <Entries entries={entries} isNamed={!task} />}</Show>
    </section>
  );
}
