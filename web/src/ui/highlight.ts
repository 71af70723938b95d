import { PostgreSQL, SQLDialect } from "@codemirror/lang-sql";
import { highlightCode, tagHighlighter, tags } from "@lezer/highlight";
import { parser as python } from "@lezer/python";
import { parser as yaml } from "@lezer/yaml";

export type Token = [text: string, classes: string];

/** Only the words that shape a query: `name`, `day` and `value` are more often columns. */
export const KEYWORDS =
  `all and anti any as asc asof between by case cast cross cube desc distinct else
  end except exclude exists filter from full group grouping having ilike in inner intersect interval
  is join lateral left like limit not nulls offset on or order outer over partition pivot qualify
  recursive replace right rollup sample select semi table then try_cast union unpivot using values when
  where window with`.split(/\s+/);

export const duckdb = SQLDialect.define({
  ...PostgreSQL.spec,
  keywords: KEYWORDS.join(" "),
  types:
    "bigint blob boolean date decimal double float hugeint int integer smallint struct time timestamp timestamptz tinyint uuid varchar",
});

/** Each class has a variable of the same name in theme.css. */
export const TOKENS = [
  { tag: tags.keyword, class: "code-keyword" },
  { tag: tags.string, class: "code-string" },
  { tag: [tags.number, tags.bool, tags.null], class: "code-number" },
  { tag: tags.comment, class: "code-comment" },
  {
    tag: [
      tags.typeName,
      tags.meta,
      tags.function(tags.variableName),
      tags.function(tags.propertyName),
      tags.definition(tags.propertyName),
    ],
    class: "code-name",
  },
];

/** Tokens, by line. */
export function highlight(path: string, text: string): Token[][] {
  const lines = highlightAs(path, text);
  const frontMatter = text.match(/^\/\* lakana *\n(.*?)\n\*\//s)?.[1]?.trimEnd();
  const inner = frontMatter ? highlightAs(".yaml", frontMatter) : [];
  return lines.map((line, i) => inner[i - 1] ?? line);
}

function highlightAs(path: string, text: string): Token[][] {
  const parser = path.endsWith(".py")
    ? python
    : /\.ya?ml$/.test(path)
      ? yaml
      : duckdb.language.parser;
  const code = text.trimEnd();
  const lines: Token[][] = [[]];
  const put = (part: string, classes: string) => lines.at(-1)?.push([part, classes]);
  highlightCode(code, parser.parse(code), tagHighlighter(TOKENS), put, () => lines.push([]));
  return lines;
}
