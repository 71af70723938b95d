/** How a BI tool or a SQL driver reaches this environment. */
import { call } from "../api/client";
import { useLive } from "../api/live";
import type { InstanceStatus } from "../api/types";
import { useWorkspace } from "../shell/workspace";
import { Action, notify } from "../ui/notices";
import { Facts } from "../ui/parts";
import { Empty, Show } from "../ui/states";

const EVERY_ADDRESS = ["0.0.0.0", "[::]"];

function Connection({ url }: { url: string }) {
  const { env } = useWorkspace();
  // Browsers agree on the parts of a URL only if they know its scheme.
  const { username, hostname, port, search } = new URL(url.replace(/^\w+/, "ftp"));
  // A server that listens on every address doesn't know which of them reaches it.
  const host = EVERY_ADDRESS.includes(hostname) ? location.hostname : hostname;
  const text = `postgresql://${username}@${host}:${port}/${encodeURIComponent(env)}${search}`;
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    notify(<p>Copied the connection string</p>);
  };
  return (
    <section class="box connection" aria-label="SQL port">
      <div class="box-head">
        <code>{text}</code>
        {isSecureContext && (
          <Action icon="copy" act={copy}>
            Copy
          </Action>
        )}
      </div>
      <div class="stack">
        <p class="muted">
          A BI tool or a driver reads {env} as a PostgreSQL database. It can't write, and grants and
          policies apply.
        </p>
        <Facts
          facts={{
            Host: host,
            Port: port,
            Database: env,
            User: `${username}, or any other name`,
            Password: (
              <>
                A token, from <code>lakana token issue</code>
              </>
            ),
          }}
        />
      </div>
    </section>
  );
}

export function Connect() {
  // Only a restart of the server changes it.
  const loaded = useLive((signal) => call<InstanceStatus>("status", { signal }), [], {
    follows: ["minute"],
  });
  return (
    <Show loaded={loaded}>
      {({ sql_url }) =>
        sql_url ? (
          <Connection url={sql_url} />
        ) : (
          <Empty icon="server" title="There is no SQL port">
            <p>
              <code>lakana server start --sql-port 5433</code> lets BI tools and SQL drivers
              connect.
            </p>
          </Empty>
        )
      }
    </Show>
  );
}
