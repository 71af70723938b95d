import type { AssetColumns, GraphAsset } from "../api/types";
import { splitName } from "../ui/format";

/** The letters that don't decompose into a plain one and a mark. */
const PLAIN: Record<string, string> = { ß: "ss", æ: "ae", ø: "o", œ: "oe", đ: "d", ł: "l", ı: "i" };

/** Leaves out case and accents, so that `zurich` finds "Zürich". */
export function fold(text: string): string {
  const lower = text.toLowerCase();
  if (!/[^ -~]/.test(lower)) return lower;
  return lower
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "")
    .replace(/[ßæøœđłı]/g, (letter) => PLAIN[letter] ?? letter);
}

/** What was typed, folded. Quotes keep words together. */
export interface Terms {
  words: string[];
  owners: string[];
  tags: string[];
}

export function parseTerms(text: string): Terms {
  const terms: Terms = { words: [], owners: [], tags: [] };
  const pattern = /(?:(owner|tag):\s*)?(?:"([^"]*)"?|([^\s"]*))/g;
  for (const [, field, quoted, plain] of fold(text).matchAll(pattern)) {
    const value = quoted ?? plain ?? "";
    if (field) terms[field === "owner" ? "owners" : "tags"].push(value);
    else if (value) terms.words.push(value);
  }
  return terms;
}

/** Whether the asset has an owner and tags that start as `owner:` and `tag:` say. */
export function passes({ owner, tags }: GraphAsset, terms: Terms): boolean {
  return (
    terms.owners.every((wanted) => owner !== null && fold(owner).startsWith(wanted)) &&
    terms.tags.every((wanted) => tags.some((tag) => fold(tag).startsWith(wanted)))
  );
}

export interface Entry {
  asset: GraphAsset;
  column?: string;
  type?: string;
  /** What else may match, as it is shown. */
  notes: string[];
  /** These are folded, and go from the best match to the worst. `labels` has the owner and tags. */
  own: string;
  labels: string[];
  name: string;
  rest: string;
}

export function index(assets: GraphAsset[], tables: AssetColumns[]): Entry[] {
  const columns = new Map(tables.map(({ table, columns }) => [table, columns ?? []]));
  return assets.flatMap((asset) => {
    const entry = (own: string, name: string, all: (string | null | undefined)[]): Entry => {
      const notes = all.filter((note): note is string => Boolean(note));
      const rest = fold(notes.join("\n"));
      return { asset, notes, own: fold(own), labels: [], name: fold(name), rest };
    };
    const { name, description, owner, tags } = asset;
    const notes = [description, owner && `Owner: ${owner}`, ...tags.map((tag) => `Tag: ${tag}`)];
    return [
      { ...entry(splitName(name)[1], name, notes), labels: [owner ?? "", ...tags].map(fold) },
      ...(columns.get(name) ?? []).map((column) => ({
        ...entry(column.name, `${name}.${column.name}`, [column.description]),
        column: column.name,
        type: column.type,
      })),
    ];
  });
}

function score({ own, labels, name, rest, column }: Entry, words: string[]): number {
  let total = column === undefined ? 0.5 : 0;
  let isItself = column === undefined;
  for (const word of words) {
    const inOwn =
      own === word || name === word ? 8 : own.startsWith(word) ? 5 : own.includes(word) ? 4 : 0;
    const inRest = name.includes(word) ? 2 : rest.includes(word) ? 1 : 0;
    const points = Math.max(inOwn, labels.includes(word) ? 6 : 0, inRest);
    if (points === 0) return 0;
    // A table's name alone doesn't bring up each of its columns.
    isItself ||=
      inOwn > 0 ||
      rest.includes(word) ||
      name.indexOf(word) + word.length >= name.length - own.length;
    total += points;
  }
  return isItself ? total : 0;
}

/** Returns the entries that match every term, with the best match first. */
export function rank(entries: Entry[], terms: Terms): Entry[] {
  const wanted = [...terms.owners, ...terms.tags];
  const scored: [number, Entry][] = [];
  for (const entry of entries) {
    const points = passes(entry.asset, terms) ? score(entry, terms.words) : 0;
    const exact = wanted.filter((label) => entry.labels.includes(label)).length;
    if (points > 0) scored.push([points + exact, entry]);
  }
  return scored.sort(([a], [b]) => b - a).map(([, entry]) => entry);
}
