import { useEffect, useRef, useState } from "preact/hooks";
import { call, problemOf } from "../api/client";
import { useOnce } from "../api/live";
import { currentMarks } from "../api/pulse";
import type { Problem, QueryPreview } from "../api/types";
import { amend } from "../shell/router";
import { useColumns, useWorkspace } from "../shell/workspace";
import { count, duration } from "../ui/format";
import { Grid } from "../ui/grid";
import { Icon } from "../ui/icons";
import { isRepeat } from "../ui/notices";
import { Empty, Failed, Loading, ProblemBox } from "../ui/states";
import { Status } from "../ui/status";
import { QueryDownloads } from "./downloads";
import { draftOf, saveDraft } from "./drafts";
import type { Editor } from "./editor";
import { Tables } from "./tables";

const MOST_ROWS = 1000;

type Outcome =
  | { state: "idle" | "running" | "cancelled" }
  | { state: "failed"; sql: string; problem: Problem; catalog: unknown }
  | { state: "done"; sql: string; result: QueryPreview; millis: number; catalog: unknown };

/** Why the outcome may not be what a run would give now, if so. */
function ageOf(outcome: Outcome, text: string, catalog: unknown): string | undefined {
  if (!("sql" in outcome)) return undefined;
  if (outcome.sql.trim() !== text.trim())
    return `${outcome.state === "done" ? "Result" : "Error"} of an earlier query`;
  return outcome.catalog === catalog ? undefined : "Tables have changed since";
}

function Result({ outcome }: { outcome: Outcome }) {
  if (outcome.state === "running") return <Loading label="Running" />;
  if (outcome.state === "done") {
    const { columns, rows } = outcome.result;
    const isPlan = rows.length === 1 && columns.length === 1 && columns[0]?.name === "query_plan";
    return isPlan ? <pre class="plan">{rows[0]?.[0]}</pre> : <Grid result={outcome.result} />;
  }
  if (outcome.state === "cancelled") return <Empty icon="skip" title="Cancelled" />;
  if (outcome.state === "failed")
    return (
      <div class="content">
        <ProblemBox problem={outcome.problem} />
      </div>
    );
  return (
    <Empty icon="terminal" title="Rows appear here">
      <p>
        Write a SELECT, and press <kbd>Ctrl</kbd> <kbd>Enter</kbd>. <kbd>Ctrl</kbd> <kbd>Space</kbd>{" "}
        offers names.
      </p>
    </Empty>
  );
}

/** A query in the address is only put in the editor: following a link runs nothing. */
export function QueryView({ query, entry }: { query: URLSearchParams; entry: string }) {
  const workspace = useWorkspace();
  const tables = useColumns(false);
  const latest = useRef({ tables, entry });
  latest.current = { tables, entry };
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<Editor>();
  const request = useRef<AbortController>();
  const [outcome, setOutcome] = useState<Outcome>({ state: "idle" });
  const [text, setText] = useState("");
  const library = useOnce(() => import("./editor"), []);

  // The server stops a query whose connection closes.
  const cancel = () => {
    request.current?.abort();
    setOutcome({ state: "cancelled" });
  };
  const run = async () => {
    const sql = editor.current?.text ?? "";
    if (!sql.trim()) return;
    request.current?.abort();
    request.current = new AbortController();
    const { signal } = request.current;
    const start = performance.now();
    const { catalog } = currentMarks();
    amend({ sql });
    editor.current?.mark();
    setOutcome({ state: "running" });
    try {
      const result = await call<QueryPreview>(`${workspace.root}/queries/preview`, {
        body: { query: sql, limit: MOST_ROWS },
        signal,
      });
      setOutcome({ state: "done", sql, result, millis: performance.now() - start, catalog });
    } catch (error) {
      if (signal.aborted) return;
      const problem = problemOf(error);
      if (editor.current?.text === sql) editor.current.mark(problem);
      setOutcome({ state: "failed", sql, problem, catalog });
    }
  };

  useEffect(() => {
    if (!library.data || !host.current) return;
    editor.current = new library.data.Editor(host.current, {
      text: draftOf(entry, query.get("sql")),
      tables: () => latest.current.tables.data ?? [],
      onChange: (typed) => {
        setText(typed);
        saveDraft(latest.current.entry, typed);
      },
      onRun: run,
    });
    return () => {
      request.current?.abort();
      editor.current?.destroy();
    };
  }, [library.data]);
  useEffect(() => {
    if (!editor.current) return;
    editor.current.text = draftOf(entry, query.get("sql"));
    setText(editor.current.text);
    saveDraft(entry, editor.current.text);
  }, [library.data, entry]);

  const age = ageOf(outcome, text, workspace.pulse.revisions?.catalog);

  if (library.problem) return <Failed problem={library.problem} retry={() => location.reload()} />;
  return (
    <div class="query">
      <h1 class="unseen">Query</h1>
      <div class={age ? "work old" : "work"}>
        <div class="editor">
          <div ref={host} />
        </div>
        <div class="toolbar">
          {outcome.state === "running" ? (
            <button type="button" class="button" onClick={(click) => isRepeat(click) || cancel()}>
              <Icon name="stop" />
              Cancel
            </button>
          ) : (
            <button
              type="button"
              class="button primary"
              title="Ctrl+Enter"
              onClick={(click) => isRepeat(click) || run()}
            >
              <Icon name="play" />
              Run
            </button>
          )}
          {outcome.state === "done" && (
            <output class="muted">
              {outcome.result.truncated && "The first "}
              {count(outcome.result.rows.length, "row")} · {duration(outcome.millis)}
            </output>
          )}
          {age && <Status state="stale" label={age} pill />}
          <span class="spacer" />
          {outcome.state === "done" && <QueryDownloads name="result" query={outcome.sql} />}
        </div>
        <Result outcome={outcome} />
      </div>
      <Tables loaded={tables} onPick={(name) => editor.current?.insertTable(name)} />
    </div>
  );
}
