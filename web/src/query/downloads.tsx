/** Downloads rows as a workbook, which is exact and safe, or as CSV, which can be only one of them. */
import { useEffect, useMemo } from "preact/hooks";
import { download, fetchFile, type Options, saveFile } from "../api/client";
import { useWorkspace } from "../shell/workspace";
import { count } from "../ui/format";
import { Action, notify } from "../ui/notices";

const [QUOTE, APOSTROPHE, COMMA, NEWLINE] = [0x22, 0x27, 0x2c, 0x0a];
const FORMULA_STARTS = new TextEncoder().encode("=+-@\t\r");

/** Counts the values that start with an apostrophe and then as a formula does. */
async function countQuotedFormulas(file: Blob): Promise<number> {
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
  options: (parameters: { format: string; escape_formulas?: boolean }) => Options;
}

function CsvButton({ name, source, options }: Props) {
  const fetchCsv = (escape_formulas: boolean) =>
    fetchFile(source, options({ format: "csv", escape_formulas }));
  // The notice is about these rows, so it goes when they do.
  const subject = JSON.stringify([source, options({ format: "csv" })]);
  const offer = useMemo(() => ({ isOver: false, withdraw: () => {} }), [subject]);
  useEffect(
    () => () => {
      offer.isOver = true;
      offer.withdraw();
    },
    [offer],
  );
  const saveSafely = async () => {
    const safe = await fetchCsv(true);
    saveFile(`${name}.csv`, safe);
    const suspects = await countQuotedFormulas(safe);
    if (suspects === 0) return;
    // Only the exact file tells which of them had their apostrophe already.
    const exact = await fetchCsv(false);
    const escaped = suspects - (await countQuotedFormulas(exact));
    if (escaped <= 0) return;
    offer.withdraw = notify(
      <>
        <p>
          The file has {count(escaped, "value")} with an apostrophe in front, as in{" "}
          <code>'+47</code>, so that no spreadsheet runs it as a formula. The workbook needs none.
          The exact CSV is for programs, and isn't safe in a spreadsheet.
        </p>
        {!offer.isOver && (
          <div>
            <Action icon="download" act={async () => saveFile(`${name}-exact.csv`, exact)}>
              Download exact CSV
            </Action>
          </div>
        )}
      </>,
      true,
    );
  };
  return (
    <Action icon="download" title="Download every row as CSV" act={saveSafely}>
      CSV
    </Action>
  );
}

export function Downloads(props: Props) {
  const { name, source, options } = props;
  const save = () => download(`${name}.xlsx`, source, options({ format: "xlsx" }));
  return (
    <span class="row">
      <Action icon="download" title="Every row, for Excel or another spreadsheet" act={save}>
        Download workbook
      </Action>
      <CsvButton {...props} />
    </span>
  );
}

/** Runs the query again, for every row. */
export function QueryDownloads({ name, query }: { name: string; query: string }) {
  const { root } = useWorkspace();
  return (
    <Downloads
      name={name}
      source={`${root}/queries/export`}
      options={(parameters) => ({ body: { query, ...parameters } })}
    />
  );
}
