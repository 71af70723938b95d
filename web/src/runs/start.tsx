/** Starting runs and deploys. Under `lakana ui`, both take the files that `lakana run` would. */
import { useState } from "preact/hooks";
import { call } from "../api/client";
import type { Confirmation, NewDeploy, Problem, StartedRun } from "../api/types";
import { useWorkspace, type Workspace } from "../shell/workspace";
import { count, describeChanges, groupBy } from "../ui/format";
import { Icon } from "../ui/icons";
import { Action, notify } from "../ui/notices";
import { RunLink } from "../ui/parts";
import { Prose } from "../ui/states";

const OPTIONS = {
  stale: "Only what is stale",
  upstream: "Also what they read",
  downstream: "Also what reads them",
  atomic: "Publish all or nothing",
};

function Warnings({ warnings }: { warnings: Problem[] }) {
  return (
    <>
      {warnings.map(({ path, message }, i) => (
        <p key={i} class="muted">
          Warning: {path && `${path}: `}
          <Prose text={message} />
        </p>
      ))}
    </>
  );
}

/** Returns the run's id, unless the visitor was asked a question and declined. */
export async function startRun(
  workspace: Workspace,
  project: string,
  options: object,
): Promise<string | undefined> {
  const start = (confirmed: boolean) =>
    call<StartedRun | Confirmation>(`${workspace.root}/runs`, {
      body: { project, confirmed, ...options },
      workingTree: project === workspace.tree,
    });
  let reply = await start(false);
  if ("confirm" in reply && confirm(reply.confirm)) reply = await start(true);
  if ("confirm" in reply) return;
  const { id, warnings } = reply;
  notify(
    <>
      <p>
        Started run <RunLink id={id} />
      </p>
      <Warnings warnings={warnings} />
    </>,
    warnings.length > 0,
  );
  return id;
}

/** Without `names`, it runs every asset. Each project gets a run of its own. */
export function RunButton({ names }: { names?: string[] }) {
  const workspace = useWorkspace();
  const [options, setOptions] = useState<Record<string, boolean>>({});
  const all = names?.flatMap((name) => workspace.assets.get(name) ?? []) ?? [
    ...workspace.assets.values(),
  ];
  const assets = all.filter(({ project }) => project);
  const projects = groupBy(assets, ({ project }) => project ?? "");
  // A run deploys the files first, so they needn't be in the graph yet.
  if (!names && workspace.tree && !projects.has(workspace.tree)) projects.set(workspace.tree, []);
  const label = names ? `Run ${count(assets.length || names.length, "asset")}` : "Run all";
  const whyNot =
    workspace.whyNot("RUN") ??
    workspace.whyNot("READ_ENVIRONMENT") ??
    (projects.size > 0 ? undefined : `No project builds ${names ? "this" : "anything here"}.`);
  const offered = Object.entries(OPTIONS).filter(([key]) => names || !key.endsWith("stream"));
  const chosen = offered.filter(([key]) => options[key]).map(([key]) => key);
  const run = async () => {
    for (const [project, own] of projects) {
      const flags = Object.fromEntries(chosen.map((key) => [key, true]));
      await startRun(workspace, project, {
        ...flags,
        select: names && own.map(({ name }) => name),
      });
    }
  };
  if (whyNot) {
    return (
      <Action icon="lock" act={run} whyNot={whyNot}>
        {label}
      </Action>
    );
  }
  return (
    <div class="joined">
      <Action icon="play" primary act={run}>
        {label}
        {chosen.length > 0 && ` (${chosen.join(", ")})`}
      </Action>
      <button
        type="button"
        class="button primary"
        aria-label="Run options"
        popovertarget="run-options"
      >
        <Icon name="chevron" />
      </button>
      <div id="run-options" class="menu" popover="auto">
        {offered.map(([key, label]) => (
          <label key={key}>
            <input
              type="checkbox"
              checked={options[key]}
              onChange={() => setOptions({ ...options, [key]: !options[key] })}
            />
            {label}
          </label>
        ))}
      </div>
    </div>
  );
}

export function DeployButton({ primary }: { primary?: boolean }) {
  const { root } = useWorkspace();
  const deploy = async () => {
    const made = await call<NewDeploy>(`${root}/deploys`, { body: {}, workingTree: true });
    const { created, version, warnings } = made;
    const text = created
      ? [`Deployed version ${version}`, describeChanges(made)].filter(Boolean).join(", ")
      : `Your files are deployed, as version ${version}`;
    notify(
      <>
        <p>{text}</p>
        <Warnings warnings={warnings} />
      </>,
      warnings.length > 0,
    );
  };
  return (
    <Action
      icon="refresh"
      primary={primary}
      title="Check the project's files, and show them here"
      act={deploy}
    >
      Deploy files
    </Action>
  );
}
