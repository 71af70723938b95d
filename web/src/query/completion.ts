import {
  type Completion,
  type CompletionContext,
  type CompletionResult,
  insertCompletionText,
} from "@codemirror/autocomplete";
import { syntaxTree } from "@codemirror/language";
import type { AssetColumns } from "../api/types";
import { quoteName } from "../ui/format";
import { KEYWORDS } from "../ui/highlight";
import { spell, spellTable } from "./names";

/** A string, or a dotted name whose last quote may still be open. */
const TOKEN = /'[^']*'?|(?:"[^"]*"?|[\p{L}\p{N}_.])+/gu;

/** The tables that the query names, each with what its columns may be qualified by. */
function tablesIn(text: string, tables: AssetColumns[]) {
  const words = text
    .toLowerCase()
    .replaceAll('"', "")
    .split(/[^\p{L}\p{N}_.]+/u)
    .filter((word) => word !== "as");
  const byName = new Map(tables.map((each) => [each.table.toLowerCase(), each]));
  return words.flatMap((word, i) => {
    const found = byName.get(word);
    return found ? { ...found, qualifiers: [word, word.split(".").at(-1), words[i + 1]] } : [];
  });
}

/** The name that ends at the cursor, as what comes before its last part, and that part. */
function nameBefore({ state, pos }: CompletionContext): { head: string; part: string } | null {
  const line = state.sliceDoc(state.doc.lineAt(pos).from, pos);
  const token = [...line.matchAll(TOKEN)].at(-1);
  const name = token && token.index + token[0].length === line.length ? token[0] : "";
  const isOpen = name.split('"').length % 2 === 0;
  const pattern = isOpen ? /^((?:(?:"[^"]*"|[^".])*\.)*)(".*)$/u : /^(.*\.|)([\p{L}\p{N}_]*)$/u;
  const [, head, part] = name.match(pattern) ?? [];
  return head === undefined || part === undefined || /^['\d]/.test(name) ? null : { head, part };
}

const plain = (name: string) => name.replaceAll('"', "").toLowerCase();

/** The start of `rest` that may belong to the name at the cursor. */
function tailOf(rest: string, isQuoted: boolean, isWholeTable: boolean): string {
  // If the later quotes pair up, none of them closes this name.
  const isClosed = isQuoted && rest.replace(/("[^"]*")|'[^']*'/g, "$1").split('"').length % 2 === 0;
  const part = rest.match(isClosed ? /^(?:[^"]|"")*"/u : /^[\p{L}\p{N}_]*/u)?.[0] ?? "";
  // A table's whole name also replaces the part after the dot.
  const next = isWholeTable
    ? rest.slice(part.length).match(/^\.(?:"[^"]*"|[\p{L}\p{N}_]*)/u)
    : null;
  return part + (next?.[0] ?? "");
}

/** Offers tables, and the columns of those that the query names, also after an alias and a dot. */
export function complete(
  context: CompletionContext,
  tables: AssetColumns[],
): CompletionResult | null {
  const name = nameBefore(context);
  const isText = /String|Comment/.test(
    syntaxTree(context.state).resolveInner(context.pos, -1).name,
  );
  if (!name || isText || (!name.head && !name.part && !context.explicit)) return null;
  const { head, part } = name;
  const quote = part.startsWith('"') ? 1 : 0;
  // It replaces `before` characters too. What follows the cursor may be another word, so it is
  // replaced only if it is within the same quotes, or spells the rest of this very name.
  const writing =
    (text: string, before: number, isWholeTable = false): Completion["apply"] =>
    (view, _, from, to) => {
      const rest = view.state.sliceDoc(to, view.state.doc.lineAt(to).to);
      const tail = tailOf(rest, quote === 1, isWholeTable);
      const typed = view.state.sliceDoc(from - before, to);
      const isOneName = (quote === 1 && tail.endsWith('"')) || plain(typed + tail) === plain(text);
      const [written, end] = isOneName ? [text, to + tail.length] : [tail ? `${text} ` : text, to];
      view.dispatch(insertCompletionText(view.state, written, from - before, end));
    };
  const prefix = plain(head);
  const named = tablesIn(context.state.doc.toString(), tables).filter(
    ({ qualifiers }) => !prefix || qualifiers.includes(prefix.slice(0, -1)),
  );
  const columns = new Map(named.flatMap((each) => each.columns ?? []).map((c) => [c.name, c.type]));
  const options: Completion[] = [...columns].map(([label, type]) => ({
    label,
    apply: writing(quote ? quoteName(label) : spell(label), quote),
    detail: type,
    boost: 2,
  }));
  for (const { table } of tables) {
    if (!table.toLowerCase().startsWith(prefix)) continue;
    options.push({
      label: table.slice(prefix.length),
      ...(prefix && { displayLabel: table }),
      apply: writing(spellTable(table), head.length + quote, !head),
      detail: "table",
    });
  }
  if (!head && !quote) {
    for (const label of KEYWORDS.map((each) => each.toUpperCase()))
      options.push({ label, apply: writing(label, 0), boost: 1 });
  }
  return { from: context.pos - part.length + quote, options };
}
