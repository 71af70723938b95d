import { useState } from "preact/hooks";
import { list, path } from "../api/client";
import { useLive } from "../api/live";
import type { AuditEntry, Deploy } from "../api/types";
import { useWorkspace } from "../shell/workspace";
import { describeChanges, localTime } from "../ui/format";
import { Icon } from "../ui/icons";
import { ChangeFacts } from "../ui/parts";
import { Empty, Show } from "../ui/states";
import { Status } from "../ui/status";

const PAGE = 50;

function Entry({ deploy, isFirst }: { deploy: Deploy; isFirst: boolean }) {
  const { project, version, current, purged, created_at, created_by } = deploy;
  const [isOpen, setOpen] = useState(isFirst);
  const changes = describeChanges(deploy);
  return (
    <details
      class="box deploy"
      open={isOpen}
      onToggle={({ currentTarget }) => setOpen(currentTarget.open)}
    >
      <summary>
        <Icon name="chevron" />
        <b>
          {project} v{version}
        </b>
        {current && <Status state="active" label="Current" pill />}
        {purged && <Status state="purged" pill />}
        <span class="muted">{changes || "No change to its assets"}</span>
        <span class="spacer" />
        {deploy.commit && <code title={deploy.commit}>{deploy.commit.slice(0, 8)}</code>}
        <span class="muted">
          {localTime(created_at)}, by {created_by}
        </span>
      </summary>
      {isOpen && changes && <ChangeFacts changes={deploy} />}
    </details>
  );
}

/** A rollback or an undeploy makes no version, so only the audit log has it. */
function Reversal({ entry }: { entry: AuditEntry }) {
  const { action, object, detail, logged_at, principal } = entry;
  const verb = action === "deployment.rollback" ? "was rolled back to" : "was undeployed at";
  return (
    <div class="reversal row muted">
      <Icon name="refresh" />
      {object} {verb} v{String(detail.version)}
      <span class="spacer" />
      {localTime(logged_at)}, by {principal}
    </div>
  );
}

/** `deploys` are one project's, newest first. */
function Standing({ deploys }: { deploys: Deploy[] }) {
  const [latest] = deploys;
  const current = deploys.find((deploy) => deploy.current);
  if (!latest || current === latest) return null;
  return (
    <div class="verdict warn">
      <b>{latest.project}</b>{" "}
      {current
        ? `is rolled back to v${current.version}. Its newest version is v${latest.version}.`
        : "is undeployed. Its tables are still there, but no run builds them."}
    </div>
  );
}

export function Deploys() {
  const { env, root, pulse, mayOnInstance } = useWorkspace();
  const [most, setMost] = useState(PAGE);
  const names = pulse.projects.map(({ name }) => name);
  const loaded = useLive(
    async (signal) => {
      const actions = mayOnInstance("READ_AUDIT") ? ["rollback", "undeploy"] : [];
      const deploysOf = (name: string) =>
        list<Deploy>(root + path`/projects/${name}/deploys`, { signal });
      const entriesOf = (action: string) =>
        list<AuditEntry>("audit", { query: { env, action: `deployment.${action}` }, signal });
      const [projects, reversals] = await Promise.all([
        Promise.all(names.map(deploysOf)),
        Promise.all(actions.map(entriesOf)),
      ]);
      return { projects, reversals: reversals.flat() };
    },
    [root],
    { follows: ["catalog", "audit"], version: names.join() },
  );
  return (
    <Show loaded={loaded}>
      {({ projects, reversals }) => {
        const timeOf = (each: Deploy | AuditEntry) =>
          "logged_at" in each ? each.logged_at : each.created_at;
        const events = [...projects.flat(), ...reversals].sort((a, b) =>
          timeOf(b).localeCompare(timeOf(a)),
        );
        return (
          <>
            {projects.map((deploys, i) => (
              <Standing key={i} deploys={deploys} />
            ))}
            {events
              .slice(0, most)
              .map((each, i) =>
                "logged_at" in each ? (
                  <Reversal key={each.sequence} entry={each} />
                ) : (
                  <Entry key={each.id} deploy={each} isFirst={i === 0} />
                ),
              )}
            {events.length > most && (
              <button type="button" class="button more" onClick={() => setMost(most + PAGE)}>
                Show older
              </button>
            )}
            {events.length === 0 && <Empty icon="server" title={`Nothing is deployed to ${env}`} />}
          </>
        );
      }}
    </Show>
  );
}
