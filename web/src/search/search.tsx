/** One box over any view, open while the address has `search`. */
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useLoad } from "../api/load";
import { amend, go, href } from "../shell/router";
import { useWorkspace } from "../shell/workspace";
import { count } from "../ui/format";
import { Icon } from "../ui/icons";
import { iconOf, kindOf } from "../ui/status";
import { type Entry, index, rank } from "./rank";

const MOST_SHOWN = 50;

function Marked({ text, words }: { text: string; words: string[] }) {
  if (words.length === 0) return <>{text}</>;
  const pattern = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
  const parts = text.split(new RegExp(`(${pattern})`, "i"));
  return <>{parts.map((part, i) => (i % 2 ? <mark key={i}>{part}</mark> : part))}</>;
}

function Hit({ entry: { asset, column, type, notes }, words }: { entry: Entry; words: string[] }) {
  const note =
    notes.find((each) => words.some((word) => each.toLowerCase().includes(word))) ?? notes[0];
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
  const { env, graph, columns } = useWorkspace();
  const dialog = useRef<HTMLDialogElement>(null);
  const tables = useLoad(columns, [], columns);
  const entries = useMemo(
    () => index(graph.data?.assets ?? [], tables.data ?? []),
    [graph.data, tables.data],
  );
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const found = useMemo(() => rank(entries, words), [entries, text]);
  const shown = found.slice(0, MOST_SHOWN);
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
    else if (event.key === "Enter") open(shown[active]);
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
          placeholder="Names, columns, descriptions, owners and tags"
          spellcheck={false}
          value={text}
          onInput={({ currentTarget }) => {
            setActive(0);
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
        {tables.problem
          ? `No columns: ${tables.problem.message}`
          : tables.data
            ? count(found.length, "result")
            : "Loading columns…"}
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
