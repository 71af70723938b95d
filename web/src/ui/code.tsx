/** A file's text, highlighted by CodeMirror's parsers, which are fetched on first use. */
import { useEffect, useRef } from "preact/hooks";
import { useOnce } from "../api/live";
import type { Token } from "./highlight";

interface Props {
  path: string;
  text: string;
  /** The line at fault, from 1. */
  line?: number;
  /** Shows only this many lines on each side of it. */
  around?: number;
}

export function Code({ path, text, line = 0, around = Infinity }: Props) {
  const marked = useRef<HTMLDivElement>(null);
  const highlighted = useOnce(
    async () => (await import("./highlight")).highlight(path, text),
    [path, text],
  );
  const lines =
    highlighted.data ??
    text
      .trimEnd()
      .split("\n")
      .map((each): Token[] => [[each, ""]]);
  const start = Math.max(0, line - 1 - around);
  useEffect(() => {
    if (around === Infinity) marked.current?.scrollIntoView({ block: "center" });
  }, [line]);
  return (
    <section class="code" tabIndex={0} aria-label={path}>
      {lines.slice(start, line + around).map((tokens, i) => {
        const number = start + i + 1;
        return (
          <div
            key={number}
            data-line={number}
            aria-current={number === line && "location"}
            ref={number === line ? marked : undefined}
          >
            {tokens.map(([part, classes], n) => (
              <span key={n} class={classes}>
                {part}
              </span>
            ))}
          </div>
        );
      })}
    </section>
  );
}
