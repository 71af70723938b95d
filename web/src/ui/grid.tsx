/** Rows of a result. Every value arrives as text, and is shown as it came. */
import { useMemo, useRef, useState } from "preact/hooks";
import type { QueryPreview } from "../api/types";
import { Icon } from "./icons";
import { useWindow } from "./window";

const ROW_HEIGHT = 28;
const HEAD_HEIGHT = 46;
const LONGEST_CELL = 200;
const NUMERIC = /^(u?(tiny|small|big|huge)?int(eger)?|long|float|double|decimal(\(.*\))?)$/i;
const MOVES: Record<string, [number, number]> = {
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  ArrowUp: [-1, 0],
};

/** Says what the visitor's policies hide. */
export function Restrictions({ restrictions }: Pick<QueryPreview, "restrictions">) {
  if (!restrictions) return null;
  const sentences = restrictions.flatMap(({ table, filtered, masked }) => [
    filtered && `The rows of ${table} are filtered for you.`,
    masked.length > 0 &&
      `In ${table}, ${masked.join(", ")} ${masked.length > 1 ? "are" : "is"} masked for you.`,
  ]);
  return (
    <p class="restrictions" role="note">
      <Icon name="lock" />
      {sentences.filter(Boolean).join(" ")}
    </p>
  );
}

export function Grid({ result: { columns, rows, restrictions } }: { result: QueryPreview }) {
  const box = useRef<HTMLElement>(null);
  const { start, end, above, below } = useWindow(box, rows.length, ROW_HEIGHT);
  const [[row, column], pick] = useState([-1, 0] as [number, number]);
  const widths = useMemo(
    () =>
      columns.map(({ name, type }, i) => {
        const lengths = rows.map((cells) => cells[i]?.length ?? 4);
        return Math.min(48, Math.max(name.length, type.length, ...lengths)) + 4;
      }),
    [rows],
  );
  const kinds = columns.map(({ type }) => (NUMERIC.test(type) ? "number" : ""));
  const onKeyDown = (event: KeyboardEvent) => {
    const move = MOVES[event.key];
    if (!move || !box.current || rows.length === 0) return;
    event.preventDefault();
    const within = (index: number, size: number) => Math.max(0, Math.min(size - 1, index));
    const next = within(row + move[0], rows.length);
    const across = within(column + move[1], columns.length);
    pick([next, across]);
    const { scrollTop, clientHeight } = box.current;
    const lowest = (next + 1) * ROW_HEIGHT + HEAD_HEIGHT - clientHeight;
    box.current
      .querySelectorAll("thead th")
      [across + 1]?.scrollIntoView({ block: "nearest", inline: "nearest" });
    box.current.scrollTop = Math.min(next * ROW_HEIGHT, Math.max(scrollTop, lowest));
  };
  const picked = rows[row]?.[column];
  return (
    <div class="grid">
      <Restrictions restrictions={restrictions} />
      <section ref={box} tabIndex={0} aria-label="Rows" onKeyDown={onKeyDown}>
        <table style={{ minWidth: `${widths.reduce((sum, width) => sum + width, 7)}ch` }}>
          <colgroup>
            {[7, ...widths].map((width, i) => (
              <col key={i} style={{ width: `${width}ch` }} />
            ))}
            <col />
          </colgroup>
          <thead>
            <tr>
              <th />
              {columns.map(({ name, type }, i) => (
                <th key={i} class={kinds[i]} title={`${name} ${type}`}>
                  {name}
                  <small>{type}</small>
                </th>
              ))}
              <th />
            </tr>
          </thead>
          <tbody>
            <tr style={{ height: above }} />
            {rows.slice(start, end).map((cells, offset) => (
              <tr key={start + offset}>
                <th>{start + offset + 1}</th>
                {cells.map((cell, i) => (
                  <td
                    key={i}
                    class={`${kinds[i]} ${start + offset === row && i === column ? "picked" : ""}`}
                    onPointerDown={() => pick([start + offset, i])}
                  >
                    {cell === null ? (
                      <i>NULL</i>
                    ) : (
                      cell.slice(0, LONGEST_CELL).replace(/\r?\n/g, "↵")
                    )}
                  </td>
                ))}
                <th />
              </tr>
            ))}
            <tr style={{ height: below }} />
          </tbody>
        </table>
        {rows.length === 0 && <p class="empty">No rows</p>}
      </section>
      {picked !== undefined && (
        <output>
          <b>{columns[column]?.name}</b>
          <pre>{picked ?? <i>NULL</i>}</pre>
        </output>
      )}
    </div>
  );
}
