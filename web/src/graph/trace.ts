/** One column's lineage, both ways. */
import { call, path } from "../api/client";
import { type Loaded, useLive } from "../api/live";
import type { Lineage } from "../api/types";
import { useWorkspace } from "../shell/workspace";
import { groupBy } from "../ui/format";

export interface Step {
  table: string;
  /** Null where only the table is known. */
  column: string | null;
  role: string;
}

export interface Trace {
  upstream: Step[];
  downstream: Step[];
  /** By table, with the traced column's own. */
  steps: Map<string, Step[]>;
  /** For a table, those that pass the column to it. */
  links: Map<string, Set<string>>;
  hidden: number;
  /** It stays the same when a reload finds the same columns. */
  outline: string;
}

function stepsOf({ nodes }: Lineage): Step[] {
  return nodes.map(({ name, column = null, fields = [], role = "table" }) => ({
    table: name,
    column: column && [column, ...fields].join("."),
    role,
  }));
}

function join(up: Lineage, down: Lineage): Trace {
  const links = new Map<string, Set<string>>();
  const tables = new Map([...up.nodes, ...down.nodes].map(({ id, name }) => [id, name]));
  for (const { from, to } of [...up.edges, ...down.edges]) {
    const reader = tables.get(to) ?? "";
    links.set(reader, (links.get(reader) ?? new Set<string>()).add(tables.get(from) ?? ""));
  }
  const downstream = stepsOf(down).slice(1);
  return {
    upstream: stepsOf(up).slice(1),
    downstream,
    steps: groupBy([...stepsOf(up), ...downstream], ({ table }) => table),
    links,
    hidden: up.hidden_nodes + down.hidden_nodes,
    outline: [...up.nodes, ...down.nodes].map(({ id }) => id).join(),
  };
}

export function useTrace(table: string | undefined, column: string | null): Loaded<Trace> {
  const { root } = useWorkspace();
  return useLive(
    table !== undefined &&
      column !== null &&
      (async (signal) => {
        const follow = (downstream: boolean) =>
          call<Lineage>(root + path`/tables/${table}/lineage`, {
            query: { column, downstream },
            signal,
          });
        return join(...(await Promise.all([follow(false), follow(true)])));
      }),
    [table, column],
  );
}
