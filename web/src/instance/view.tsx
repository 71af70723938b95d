import { list } from "../api/client";
import { useLive } from "../api/live";
import type { Environment, Worker } from "../api/types";
import { href } from "../shell/router";
import { useWorkspace } from "../shell/workspace";
import { Listing, Tabs, Time } from "../ui/parts";
import { Empty, Prose, Show } from "../ui/states";
import { Status } from "../ui/status";
import { Audit, Grants, Policies } from "./access";
import { Connect } from "./connect";
import { Deploys } from "./deploys";

function Environments() {
  const { env, pulse } = useWorkspace();
  const loaded = useLive((signal) => list<Environment>("environments", { signal }), [], {
    follows: [],
    version: JSON.stringify(pulse.environments),
  });
  return (
    <Show loaded={loaded}>
      {(environments) => (
        <Listing
          rows={environments}
          columns={{
            Environment: ({ name }) => (
              <>
                <a href={href([name, "graph"])}>{name}</a>{" "}
                {name === env && <span class="tag">this one</span>}
              </>
            ),
            Writes: (each) =>
              each.protected ? "Protected: only by runs" : "By whoever has the right",
            "Cloned from": ({ cloned_from }) => cloned_from,
          }}
        />
      )}
    </Show>
  );
}

function Workers() {
  const { isLocal } = useWorkspace();
  const loaded = useLive((signal) => list<Worker>("workers", { signal }), [], {
    follows: ["beat"],
  });
  return (
    <Show loaded={loaded}>
      {(workers) =>
        workers.length === 0 ? (
          <Empty icon="server" title="No workers">
            {isLocal ? (
              <p>
                Runs started here work inside <code>lakana ui</code>.
              </p>
            ) : (
              <p>
                Runs wait until <code>lakana worker start</code> adds one.
              </p>
            )}
          </Empty>
        ) : (
          <Listing
            rows={workers}
            columns={{
              Worker: ({ id, in_server }) => (
                <>
                  <span class="mono">{id.slice(0, 8)}</span>{" "}
                  {in_server && <span class="tag">in a server</span>}
                </>
              ),
              State: ({ state }) => <Status state={state} />,
              Host: ({ host, pid }) => (
                <>
                  {host} <span class="muted">pid {pid}</span>
                </>
              ),
              Version: ({ version }) => version,
              "Python assets": ({ python_assets }) => (
                <span class="muted description">
                  <Prose text={python_assets} />
                </span>
              ),
              Tasks: ({ tasks, jobs }) => `${tasks.length} of ${jobs}`,
              "Working on": ({ tasks }) =>
                tasks.map(({ environment, run, asset }) => (
                  <div key={run + asset}>
                    <a href={href([environment, "runs", run], { task: asset })}>{asset}</a>
                  </div>
                )),
              "#Last seen": ({ last_seen_at }) => <Time at={last_seen_at} />,
            }}
          />
        )
      }
    </Show>
  );
}

export function InstanceView({ tab, query }: { tab?: string; query: URLSearchParams }) {
  const { env, may, mayOnInstance } = useWorkspace();
  const sections = {
    deploys: may("READ_ENVIRONMENT") && <Deploys />,
    environments: <Environments />,
    connect: <Connect />,
    workers: mayOnInstance("READ_ENVIRONMENT") && <Workers />,
    grants: mayOnInstance("MANAGE_GRANT") && <Grants />,
    policies: may("MANAGE_POLICY") && <Policies />,
    audit: mayOnInstance("READ_AUDIT") && <Audit query={query} />,
  };
  const tabs = Object.entries(sections).filter(([, content]) => content);
  const [current = "", content] = tabs.find(([name]) => name === tab) ?? tabs[0] ?? [];
  return (
    <div class="page">
      <header>
        <h1>Instance</h1>
        <Tabs base={[env, "instance"]} tabs={tabs.map(([name]) => name)} current={current} />
      </header>
      <div class="content">{content}</div>
    </div>
  );
}
