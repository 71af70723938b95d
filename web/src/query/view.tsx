import { useEffect, useRef, useState } from "preact/hooks";
import { call, problemOf } from "../api/client";
import { useLoad } from "../api/load";
import type { Problem, QueryPreview } from "../api/types";
import { amend } from "../shell/router";
import { useWorkspace } from "../shell/workspace";
import { count, duration } from "../ui/format";
import { Grid } from "../ui/grid";
import { Icon } from "../ui/icons";
import { Empty, Failed, Loading, ProblemBox } from "../ui/states";
import { CsvButton } from "./csv";
import type { Editor } from "./editor";
import { Tables } from "./tables";

const DRAFT = "lakana-query";
const MOST_ROWS = 1000;

type Outcome =
  | { state: "idle" | "running" | "cancelled" }
  | { state: "failed"; problem: Problem }
  | { state: "done"; sql: string; result: QueryPreview; millis: number };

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
export function QueryView({ query }: { query: URLSearchParams }) {
  const workspace = useWorkspace();
  const latest = useRef(workspace);
  latest.current = workspace;
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<Editor>();
  const request = useRef<AbortController>();
  const [outcome, setOutcome] = useState<Outcome>({ state: "idle" });
  const library = useLoad(() => import("./editor"), []);
  const linked = query.get("sql");
  const ran = useRef(linked);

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
    ran.current = sql;
    amend({ sql });
    editor.current?.mark();
    setOutcome({ state: "running" });
    try {
      const result = await call<QueryPreview>(`${workspace.root}/queries/preview`, {
        body: { query: sql, limit: MOST_ROWS },
        signal,
      });
      setOutcome({ state: "done", sql, result, millis: performance.now() - start });
    } catch (error) {
      if (signal.aborted) return;
      const problem = problemOf(error);
      if (editor.current?.text === sql) editor.current.mark(problem);
      setOutcome({ state: "failed", problem });
    }
  };

  useEffect(() => {
    if (!library.data || !host.current) return;
    editor.current = new library.data.Editor(host.current, {
      text: linked ?? sessionStorage.getItem(DRAFT) ?? "",
      tables: () => latest.current.columns(),
      onChange: (text) => sessionStorage.setItem(DRAFT, text),
      onRun: run,
    });
    return () => {
      request.current?.abort();
      editor.current?.destroy();
    };
  }, [library.data]);
  useEffect(() => {
    if (editor.current && linked !== null && linked !== ran.current) editor.current.text = linked;
  }, [linked]);

  if (library.problem) return <Failed problem={library.problem} retry={() => location.reload()} />;
  return (
    <div class="query">
      <h1 class="unseen">Query</h1>
      <div class="work">
        <div class="editor">
          <div ref={host} />
        </div>
        <div class="toolbar">
          {outcome.state === "running" ? (
            <button type="button" class="button" onClick={cancel}>
              <Icon name="stop" />
              Cancel
            </button>
          ) : (
            <button type="button" class="button primary" title="Ctrl+Enter" onClick={run}>
              <Icon name="play" />
              Run
            </button>
          )}
          {outcome.state === "done" && (
            <>
              <output class="muted">
                {outcome.result.truncated && "The first "}
                {count(outcome.result.rows.length, "row")} · {duration(outcome.millis)}
              </output>
              <span class="spacer" />
              <CsvButton name="result" query={outcome.sql} />
            </>
          )}
        </div>
        <Result outcome={outcome} />
      </div>
      <Tables onPick={(name) => editor.current?.insertTable(name)} />
    </div>
  );
}
