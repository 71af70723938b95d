/** Downloads rows as CSV that is safe to open in a spreadsheet, and offers the exact file too. */
import { download, type Options } from "../api/client";
import { useWorkspace } from "../shell/workspace";
import { count } from "../ui/format";
import { Action, notify } from "../ui/notices";

const [QUOTE, APOSTROPHE, COMMA, NEWLINE] = [0x22, 0x27, 0x2c, 0x0a];
const FORMULA_STARTS = new TextEncoder().encode("=+-@\t\r");

/** Counts the values that start with an apostrophe and then as a formula does. */
async function countEscaped(file: Blob): Promise<number> {
  const reader = file.stream().getReader();
  let [total, length, previous] = [0, 0, 0];
  let isQuoted = false;
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    for (const byte of chunk.value) {
      if (byte === QUOTE) {
        isQuoted = !isQuoted;
        if (isQuoted && previous === QUOTE) length++;
      } else if (!isQuoted && (byte === COMMA || byte === NEWLINE)) {
        length = 0;
      } else if (++length === 2 && previous === APOSTROPHE && FORMULA_STARTS.includes(byte)) {
        total++;
      }
      previous = byte;
    }
  }
  return total;
}

interface Props {
  name: string;
  source: string;
  /** Puts the export's parameters where the operation takes them. */
  options: (parameters: { format: string; escape_formulas: boolean }) => Options;
}

export function CsvButton({ name, source, options }: Props) {
  const save = (escape_formulas: boolean) => {
    const file = escape_formulas ? `${name}.csv` : `${name}-exact.csv`;
    return download(file, source, options({ format: "csv", escape_formulas }));
  };
  const saveSafely = async () => {
    const escaped = await countEscaped(await save(true));
    if (escaped === 0) return;
    notify(
      <>
        <p>
          The file has {count(escaped, "value")} with an apostrophe in front, as in{" "}
          <code>'+47</code>, so that no spreadsheet runs it as a formula. The exact file is for
          programs, and isn't safe in a spreadsheet.
        </p>
        <div>
          <Action icon="download" act={() => save(false)}>
            Download exact CSV
          </Action>
        </div>
      </>,
      true,
    );
  };
  return (
    <Action icon="download" title="Every row" act={saveSafely}>
      Download CSV
    </Action>
  );
}

/** Runs the query again, for every row. */
export function QueryCsvButton({ name, query }: { name: string; query: string }) {
  const { root } = useWorkspace();
  return (
    <CsvButton
      name={name}
      source={`${root}/queries/export`}
      options={(parameters) => ({ body: { query, ...parameters } })}
    />
  );
}
