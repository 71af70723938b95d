/** Writes names as SQL needs them. */
import { quoteName } from "../ui/format";

/** DuckDB's keywords that can't be a name. A test compares this list with the engine's. */
const RESERVED = new Set(
  `all analyse analyze and anti any array as asc asof asymmetric at authorization binary both by case
  cast check collate collation column columns concurrently constraint create cross default deferrable
  desc describe distinct do else end except false fetch for foreign freeze from full generated glob
  group having ilike in initially inner intersect into is isnull join lambda lateral leading left like
  limit map natural not notnull null offset on only or order outer overlaps pivot pivot_longer
  pivot_wider placing positional primary qualify references returning right select semi show similar
  some struct summarize symmetric table tablesample then to trailing true try_cast tuple union unique
  unpack unpivot using variadic verbose when where window with
  between exclude exists filter grouping interval over replace values`.split(/\s+/),
);

export function spell(name: string): string {
  const isPlain = /^[\p{L}_][\p{L}\p{N}_]*$/u.test(name) && !RESERVED.has(name.toLowerCase());
  return isPlain ? name : quoteName(name);
}

export function spellTable(name: string): string {
  return name.split(".").map(spell).join(".");
}
