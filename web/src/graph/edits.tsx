/** A strip over the graph, with the edits that aren't deployed and the files' problems. */
import { isTransient } from "../api/client";
import { hasEdits } from "../shell/edits";
import { useWorkspace } from "../shell/workspace";
import { count, describeChanges } from "../ui/format";
import { Icon } from "../ui/icons";
import { ChangeFacts } from "../ui/parts";
import { ProblemBox } from "../ui/states";
import { Status } from "../ui/status";

export function Edits() {
  const { data: plan, problem } = useWorkspace().plan;
  const refusals = problem && !isTransient(problem) ? [problem] : [];
  const problems = plan?.problems ?? refusals.flatMap((each) => each.problems ?? each);
  const edits = plan && hasEdits(plan) ? plan : undefined;
  if (!edits && problems.length === 0) return null;
  return (
    <details class="edits" aria-label="Your files" open={problems.length > 0}>
      <summary>
        <Icon name="chevron" />
        <b>Your files</b>
        {problems.length > 0 && <Status state="broken" label={count(problems.length, "problem")} />}
        {edits && <span class="muted">Not deployed: {describeChanges(edits)}</span>}
        <span class="spacer" />
      </summary>
      <div class="stack">
        {problems.map((each, i) => (
          <ProblemBox key={i} problem={each} />
        ))}
        {edits && <ChangeFacts changes={edits} />}
      </div>
    </details>
  );
}
