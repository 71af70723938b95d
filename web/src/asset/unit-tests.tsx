/** An asset's unit tests, under `lakana ui`. They may run its code, so they wait to be asked. */
import { useState } from "preact/hooks";
import { call } from "../api/client";
import { useLive } from "../api/live";
import type { GraphAsset, TestReport } from "../api/types";
import { useWorkspace } from "../shell/workspace";
import { digits, duration } from "../ui/format";
import { Action } from "../ui/notices";
import { Listing } from "../ui/parts";
import { Empty, Loading, ProblemBox, Show } from "../ui/states";
import { Status } from "../ui/status";

function Report({ report: { passed, failed, cases } }: { report: TestReport }) {
  return (
    <>
      <div class="row">
        <Status state="passed" label={`${digits(passed)} passed`} />
        {failed > 0 && <Status state="failed" label={`${digits(failed)} failed`} />}
        <span class="muted">While this tab is open, they run again when you save a file.</span>
      </div>
      <Listing
        rows={cases}
        columns={{
          Result: ({ state }) => <Status state={state} />,
          Case: ({ name, differences, error }) => (
            <>
              <b>{name}</b>
              {differences.length > 0 && <pre>{differences.join("\n")}</pre>}
              {error && <ProblemBox problem={error} />}
            </>
          ),
          File: ({ path, line }) => (
            <span class="mono muted">
              {path}:{line}
            </span>
          ),
          "#Took": ({ elapsed_ms }) => duration(elapsed_ms),
        }}
      />
    </>
  );
}

export function UnitTests({ asset: { name } }: { asset: GraphAsset }) {
  const { env, files } = useWorkspace();
  const [isAsked, setAsked] = useState(false);
  const loaded = useLive(
    isAsked &&
      ((signal) =>
        call<TestReport>("/unit-tests", { body: { environment: env, asset: name }, signal })),
    [name, files],
    { follows: [] },
  );
  const hasNone = loaded.problem?.type === "not_found";
  if (isAsked && !hasNone) {
    if (!loaded.data && !loaded.problem) return <Loading label="Running" />;
    return <Show loaded={loaded}>{(report) => <Report report={report} />}</Show>;
  }
  return (
    <Empty icon="check" title={hasNone ? "It has no unit tests" : "Unit tests"}>
      <p>
        The cases in <code>tests/{name.replaceAll(".", "/")}.yaml</code> give it a few rows, and say
        what must come out. They change nothing.
      </p>
      {!isAsked && (
        <Action icon="play" primary act={async () => setAsked(true)}>
          Run unit tests
        </Action>
      )}
    </Empty>
  );
}
