/** One box over any view, open while the address has `search`. */
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { amend, go, href } from "../shell/router";
import { useColumns, useWorkspace } from "../shell/workspace";
import { count, digits } from "../ui/format";
import { Icon } from "../ui/icons";
import { iconOf, kindOf } from "../ui/status";
import { type Entry, fold, index, parseTerms, rank } from "./rank";

const PAGE = 50;

function Marked({ text, words }: { text: string; words: string[] }) {
  const letters = [...text];
  // Folding may change a letter's length, so each folded unit remembers its letter.
  const origins = letters.flatMap((letter, i) => Array<number>(fold(letter).length).fill(i));
  const folded = letters.map(fold).join("");
  const marked = new Set<number>();
  for (const word of words) {
    for (let at = folded.indexOf(word); at >= 0; at = folded.indexOf(word, at + 1))
      for (const origin of origins.slice(at, at + word.length)) marked.add(origin);
  }
  // The parts are plain and marked in turn.
  const parts = [""];
  for (const [i, letter] of letters.entries()) {
    if (marked.has(i) !== (parts.length % 2 === 0)) parts.push("");
    parts[parts.length - 1] += letter;
  }
  return <>{parts.map((part, i) => (i % 2 ? <mark key={i}>{part}</mark> : part))}</>;
}

function Hit({ entry: { asset, column, type, notes }, words }: { entry: Entry; words: string[] }) {
  const note = notes.find((each) => words.some((word) => fold(each).includes(word))) ?? notes[0];
  return (
    <>
      <Icon name={column === undefined ? iconOf(asset) : "column"} />
      <span class="text">
        <span>
          {column !== undefined && <span class="muted">{asset.name}.</span>}
          <b>
            <Marked text={column ?? asset.name} words={words} />
          </b>
        </span>
        {note && (
          <span class="muted">
            <Marked text={note} words={words} />
          </span>
        )}
      </span>
      <small>{type ?? kindOf(asset)}</small>
    </>
  );
}

function Box({ text }: { text: string }) {
  const { env, graph } = useWorkspace();
  const dialog = useRef<HTMLDialogElement>(null);
  const tables = useColumns(true);
  const entries = useMemo(
    () => index(graph.data?.assets ?? [], tables.data ?? []),
    [graph.data, tables.data],
  );
  const terms = parseTerms(text);
  const words = [...terms.words, ...terms.owners, ...terms.tags].filter(Boolean);
  const found = useMemo(() => rank(entries, terms), [entries, text]);
  const [most, setMost] = useState(PAGE);
  const shown = found.slice(0, most);
  const [active, setActive] = useState(0);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close(); // Which gives the focus back.
  }, []);
  useEffect(
    () => document.getElementById(`hit-${active}`)?.scrollIntoView({ block: "nearest" }),
    [active],
  );

  const close = () => amend({ search: null });
  const addressOf = ({ asset, column }: Entry) =>
    column === undefined
      ? href([env, "assets", asset.name])
      : href([env, "graph"], { asset: asset.name, column });
  const open = (entry?: Entry) => {
    if (!entry) return;
    close();
    go(addressOf(entry));
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: shown.length - 1 }[event.key];
    if (event.key === "Escape") close();
    else if (event.key === "Enter" && event.target instanceof HTMLInputElement) open(shown[active]);
    else if (step !== undefined) setActive((active + step) % shown.length || 0);
    else return;
    event.preventDefault();
  };
  return (
    <dialog
      ref={dialog}
      class="search"
      aria-label="Search"
      onCancel={close}
      onKeyDown={onKeyDown}
      onClick={({ target }) => target === dialog.current && close()}
    >
      <label>
        <Icon name="search" />
        <input
          role="combobox"
          aria-label="Search"
          aria-expanded
          aria-controls="hits"
          aria-activedescendant={`hit-${active}`}
          placeholder="Names, columns and descriptions, or owner:NAME and tag:NAME"
          spellcheck={false}
          value={text}
          onInput={({ currentTarget }) => {
            setActive(0);
            setMost(PAGE);
            amend({ search: currentTarget.value });
          }}
        />
      </label>
      <div id="hits" role="listbox">
        {shown.map((entry, i) => (
          <button
            key={`${entry.asset.name} ${entry.column}`}
            id={`hit-${i}`}
            type="button"
            role="option"
            tabIndex={-1}
            aria-selected={i === active}
            onPointerMove={() => setActive(i)}
            onClick={() => open(entry)}
          >
            <Hit entry={entry} words={words} />
          </button>
        ))}
      </div>
      {shown.length === 0 && <p class="empty">Nothing in {env} matches.</p>}
      <footer>
        <span>
          <kbd>↑</kbd> <kbd>↓</kbd> choose
        </span>
        <span>
          <kbd>Enter</kbd> open
        </span>
        <span>
          <kbd>Esc</kbd> close
        </span>
        <span class="spacer" />
        <span>
          {shown.length < found.length && `The first ${digits(shown.length)} of `}
          {count(found.length, "result")}
          {!tables.data &&
            (tables.problem ? `. No columns: ${tables.problem.message}` : ". Loading columns…")}
        </span>
        {shown.length < found.length && (
          <button type="button" class="link" onClick={() => setMost(most * 4)}>
            Show more
          </button>
        )}
      </footer>
    </dialog>
  );
}

export function Search({ text }: { text: string | null }) {
  useLayoutEffect(() => {
    const listen = (event: KeyboardEvent) => {
      const target = event.composedPath()[0] as HTMLElement;
      const isTyping = target.isContentEditable || target.matches?.("input");
      if (event.ctrlKey || event.metaKey ? event.key !== "k" : event.key !== "/" || isTyping)
        return;
      event.preventDefault();
      amend({ search: "" });
    };
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  }, []);
  return text === null ? null : <Box text={text} />;
}
