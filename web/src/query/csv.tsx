import { download } from "../api/client";
import { useWorkspace } from "../shell/workspace";
import { Action } from "../ui/notices";

/** Runs the query again, for every row. */
export function CsvButton({ name, query }: { name: string; query: string }) {
  const { root } = useWorkspace();
  const body = { query, format: "csv", escape_formulas: true };
  return (
    <Action
      icon="download"
      title="Every row"
      act={() => download(`${name}.csv`, `${root}/queries/export`, { body })}
    >
      Download CSV
    </Action>
  );
}
