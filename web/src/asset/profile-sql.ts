/** Profiles columns with two ordinary queries, so the visitor's rights and policies apply. */
import type { DescribedColumn } from "../api/types";
import { digits, quoteName, quoteTable } from "../ui/format";

const BINS = 16;
const MOST_COUNTED_EXACTLY = 1_000_000;
/** A text column with about this many values or fewer gets a bar for each of the commonest. */
const FEW_VALUES = 40;
const NUMBER = /^(int|long|float|double|decimal\(.*\)|u?(tiny|small|big|huge)?int(eger)?)$/;
const MOMENT = /^(date|time|timestamp(tz)?(_ns|_ms|_s)?)$/;
const TEXT = /^(string|uuid|boolean)$/;

export interface Bar {
  label: string;
  rows: number;
}

export interface ColumnProfile extends DescribedColumn {
  nulls: number;
  /** Null for a type that has no order, such as a list. */
  distinct: number | null;
  least: string | null;
  most: string | null;
  bars: Bar[];
}

export interface Profile {
  rows: number;
  /** Whether the counts of distinct values are exact. */
  isExact: boolean;
  columns: ColumnProfile[];
}

type Cells = (string | null)[];

/** The number that a column's histogram divides: its value, its time or its length. */
function measureOf({ name, type }: DescribedColumn): string | null {
  const column = quoteName(name);
  if (NUMBER.test(type)) return `${column}::DOUBLE`;
  if (MOMENT.test(type)) return `epoch(${column})`;
  return TEXT.test(type) ? `length(${column}::VARCHAR)::DOUBLE` : null;
}

function firstItems(column: DescribedColumn): string[] {
  const name = quoteName(column.name);
  const measure = measureOf(column);
  if (!measure) return [`count(${name})`, ...Array(5).fill("NULL")];
  const finite = `FILTER (isfinite(${measure}))`;
  return [
    `count(${name})`,
    `approx_count_distinct(${name})`,
    `left(min(${name})::VARCHAR, 200)`,
    `left(max(${name})::VARCHAR, 200)`,
    `min(${measure}) ${finite}`,
    `max(${measure}) ${finite}`,
  ];
}

function describeEdge({ type }: DescribedColumn, edge: number): string {
  if (!MOMENT.test(type)) return String(+edge.toPrecision(5));
  const text = new Date(edge * 1000).toJSON()?.replace(/\..*/, "") ?? "";
  if (type === "date" || type === "time") return text.split("T")[type === "date" ? 0 : 1] ?? "";
  return text.replace("T", " ");
}

/** The SQL of a column's histogram, and how to read the JSON object that it gives. */
function histogramOf(
  column: DescribedColumn,
  [, distinct, , , lowest, highest]: Cells,
): { sql: string; read: (counts: Record<string, number>) => Bar[] } {
  const measure = measureOf(column);
  if (!measure || lowest == null || highest == null) return { sql: "NULL", read: () => [] };
  const isText = TEXT.test(column.type);
  if (isText && Number(distinct) <= FEW_VALUES) {
    return {
      sql: `to_json(histogram(left(${quoteName(column.name)}::VARCHAR, 200)))`,
      read: (counts) =>
        Object.entries(counts)
          .map(([label, rows]) => ({ label, rows }))
          .sort((a, b) => b.rows - a.rows)
          .slice(0, BINS),
    };
  }
  const [low, high] = [Number(lowest), Number(highest)];
  // Whole numbers get bins of equal whole widths, or else some would hold more values than others.
  const isWhole = isText || /int|long/.test(column.type);
  const width = isWhole ? Math.ceil((high - low + 1) / BINS) : high / BINS - low / BINS || 1;
  const bins = isWhole || low === high ? Math.floor((high - low) / width) + 1 : BINS;
  const bin = `floor((${measure} - '${low}'::DOUBLE) / '${width}'::DOUBLE)`;
  const labelOf = (i: number) => {
    const [from, to] = [low + i * width, low + (i + 1) * width];
    const edges = isWhole
      ? [from, Math.min(high, to - 1)].map(digits)
      : [from, Math.min(high, to)].map((edge) => describeEdge(column, edge));
    return [...new Set(edges)].join(" to ") + (isText ? " characters" : "");
  };
  return {
    sql: `to_json(histogram(greatest(0, least(${bins - 1}, ${bin}))::INTEGER) FILTER (isfinite(${measure})))`,
    read: (counts) =>
      Array.from({ length: bins }, (_, i) => ({ label: labelOf(i), rows: counts[i] ?? 0 })),
  };
}

/** `select` returns the one row of a query. */
export async function profile(
  table: string,
  columns: DescribedColumn[],
  select: (sql: string) => Promise<Cells>,
): Promise<Profile> {
  const ask = async (items: string[][]): Promise<[number, Cells[]]> => {
    const named = items.flat().map((item, i) => `${item} AS "profile ${i}"`);
    const [rows, ...cells] = await select(
      `SELECT ${["count(*)", ...named].join(", ")} FROM ${quoteTable(table)}`,
    );
    return [Number(rows), items.map((own) => cells.splice(0, own.length))];
  };
  const [rows, first] = await ask(columns.map(firstItems));
  const isExact = rows <= MOST_COUNTED_EXACTLY;
  const histograms = columns.map((column, i) => histogramOf(column, first[i] ?? []));
  const [, second] = await ask(
    columns.map((column, i) => [
      isExact && measureOf(column) ? `count(DISTINCT ${quoteName(column.name)})` : "NULL",
      histograms[i]?.sql ?? "NULL",
    ]),
  );
  const profiles = columns.map((column, i) => {
    const [present, estimate, least = null, most = null] = first[i] ?? [];
    const [exact, counts] = second[i] ?? [];
    const distinct = exact ?? estimate;
    return {
      ...column,
      nulls: rows - Number(present),
      distinct: distinct == null ? null : Math.min(Number(distinct), Number(present)),
      least,
      most,
      bars: counts ? (histograms[i]?.read(JSON.parse(counts)) ?? []) : [],
    };
  });
  return { rows, isExact, columns: profiles };
}
