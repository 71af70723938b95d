import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { call } from "../api/client";
import { useStream } from "../api/load";
import type { LogEntry } from "../api/types";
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

interface Reply {
  state: string;
  cursor: number;
  entries: LogEntry[];
}

/** It follows the end, unless the visitor has scrolled away from that. */
function Entries({ entries, isNamed }: { entries: LogEntry[]; isNamed: boolean }) {
  const box = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  const [most, setMost] = useState(FIRST_SHOWN);
  const start = Math.max(0, entries.length - most);
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [entries]);
  const onScroll = () => {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = box.current ?? {};
    isAtEnd.current = scrollHeight - scrollTop - clientHeight < 24;
  };
  return (
    <div ref={box} class="log" role="log" tabIndex={0} onScroll={onScroll}>
      {start > 0 && (
        <button type="button" class="button quiet" onClick={() => setMost(most * 4)}>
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
          <pre>{text.trimEnd()}</pre>
        </div>
      ))}
      {entries.length === 0 && <p class="muted">Nothing has been logged.</p>}
    </div>
  );
}

export function Logs({ run, task }: { run: string; task?: string }) {
  const { root, isCutOff } = useWorkspace();
  const log = useStream<LogEntry[]>(
    async (give, signal) => {
      let entries: LogEntry[] = [];
      for (let reply: Reply | undefined; !reply || reply.state === "running"; ) {
        const query = { task, after: reply?.cursor, wait_ms: reply && 500 };
        const next: Reply = await call(`${root}/runs/${run}/logs`, { query, signal });
        if (!reply || next.entries.length > 0) {
          entries = entries.concat(next.entries);
          give(entries);
        }
        reply = next;
      }
    },
    [run, task],
    isCutOff,
  );
  return (
    <section class="box logs" aria-label="Log">
      <div class="box-head">
        <h2>Log</h2>
        <span class="muted">{task ?? "All tasks"}</span>
      </div>
      <Show loaded={log}>{(entries) => <Entries entries={entries} isNamed={!task} />}</Show>
    </section>
  );
}
