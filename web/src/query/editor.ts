/** CodeMirror, in a shadow root: there it styles itself with no inline sheet, which is forbidden. */
import {
  acceptCompletion,
  autocompletion,
  currentCompletions,
  selectedCompletionIndex,
  setSelectedCompletion,
} from "@codemirror/autocomplete";
import {
  defaultKeymap,
  deleteCharBackwardStrict,
  history,
  historyKeymap,
  insertNewline,
} from "@codemirror/commands";
import { bracketMatching, HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { setDiagnostics } from "@codemirror/lint";
import { EditorView, keymap, lineNumbers, placeholder } from "@codemirror/view";
import type { AssetColumns, Problem } from "../api/types";
import { duckdb, TOKENS } from "../ui/highlight";
import { complete } from "./completion";
import { spellTable } from "./names";

const THEME = EditorView.theme({
  "&": { height: "100%", fontSize: "13px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.65" },
  ".cm-scroller .cm-content": { padding: "12px 0", caretColor: "var(--text)" },
  ".cm-scroller .cm-gutters": {
    background: "none",
    border: "none",
    color: "var(--faint)",
    padding: "0 6px 0 12px",
  },
  ".cm-placeholder": { color: "var(--faint)" },
  "&.cm-editor .cm-tooltip": {
    background: "var(--surface)",
    border: "1px solid var(--line)",
    borderRadius: "8px",
    boxShadow: "var(--shadow)",
    overflow: "hidden",
  },
  "&.cm-editor .cm-tooltip.cm-tooltip-autocomplete > ul": {
    fontFamily: "var(--mono)",
    maxHeight: "16em",
  },
  "&.cm-editor .cm-tooltip.cm-tooltip-autocomplete > ul > li": {
    display: "flex",
    padding: "5px 10px",
  },
  "&.cm-editor .cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]": {
    background: "var(--accent-soft)",
    color: "var(--text)",
  },
  ".cm-completionMatchedText": {
    textDecoration: "none",
    fontWeight: "700",
    color: "var(--accent)",
  },
  ".cm-completionDetail": {
    margin: "0 0 0 auto",
    paddingLeft: "2em",
    color: "var(--muted)",
    fontStyle: "normal",
  },
  ".cm-lintRange.cm-lintRange-error": {
    background: "var(--bad-soft)",
    textDecoration: "underline wavy var(--bad)",
    textUnderlineOffset: "3px",
  },
});

/** Chromium would keep the colour of the replaced text as an inline style, which is forbidden. */
const TYPING_OVER_SELECTION = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    if (inputType !== "insertText" || data === null || view.state.selection.main.empty)
      return false;
    view.dispatch(view.state.replaceSelection(data), {
      userEvent: "input.type",
      scrollIntoView: true,
    });
    return true;
  },
});

/** Takes the suggestion that the user chose, or else the first. */
function acceptAny(view: EditorView): boolean {
  if (currentCompletions(view.state).length > 0 && selectedCompletionIndex(view.state) === null)
    view.dispatch({ effects: setSelectedCompletion(0) });
  return acceptCompletion(view);
}

interface Options {
  text: string;
  tables: () => AssetColumns[];
  onChange: (text: string) => void;
  onRun: () => void;
}

export class Editor {
  private readonly view: EditorView;

  constructor(host: HTMLElement, { text, tables, onChange, onRun }: Options) {
    const root = host.attachShadow({ mode: "open" });
    const colours = TOKENS.map(({ tag, class: name }) => ({ tag, color: `var(--${name})` }));
    const run = () => {
      onRun();
      return true;
    };
    this.view = new EditorView({
      root,
      parent: root,
      doc: text,
      selection: { anchor: text.length },
      extensions: [
        keymap.of([
          { key: "Mod-Enter", run },
          { key: "Tab", run: acceptAny },
          // By default these add and remove indentation, even in a string of several lines.
          { key: "Enter", run: insertNewline, shift: insertNewline },
          { key: "Backspace", run: deleteCharBackwardStrict, shift: deleteCharBackwardStrict },
          ...defaultKeymap,
          ...historyKeymap,
        ]),
        autocompletion({
          icons: false,
          selectOnOpen: false, // So Enter makes a new line, unless the user chose a suggestion.
          // A fast typist's Tab would otherwise leave the editor, since the list ignores it at first.
          activateOnTypingDelay: 0,
          interactionDelay: 0,
          override: [(context) => complete(context, tables())],
        }),
        duckdb.language,
        syntaxHighlighting(HighlightStyle.define(colours)),
        bracketMatching(),
        history(),
        lineNumbers(),
        placeholder("SELECT … FROM namespace.table"),
        THEME,
        TYPING_OVER_SELECTION,
        EditorView.contentAttributes.of({ "aria-label": "SQL" }),
        EditorView.updateListener.of(
          ({ docChanged, state }) => docChanged && onChange(state.doc.toString()),
        ),
      ],
    });
    this.view.focus();
  }

  get text(): string {
    return this.view.state.doc.toString();
  }

  set text(insert: string) {
    if (insert !== this.text)
      this.view.dispatch({ changes: { from: 0, to: this.view.state.doc.length, insert } });
  }

  insertTable(name: string): void {
    this.view.dispatch(
      this.view.state.replaceSelection((this.text.trim() ? "" : "FROM ") + spellTable(name)),
    );
    this.view.focus();
  }

  /** Underlines the word at the problem's place, and goes there. */
  mark(problem?: Problem): void {
    const { state } = this.view;
    if (!problem?.line || problem.line > state.doc.lines) {
      this.view.dispatch(setDiagnostics(state, []));
      return;
    }
    const line = state.doc.line(problem.line);
    // The server counts code points, and the editor UTF-16 units.
    const from = line.from + [...line.text].slice(0, (problem.column ?? 1) - 1).join("").length;
    const to =
      from + (state.sliceDoc(from, line.to).match(/^([\p{L}\p{N}_."]+|.)/u)?.[0].length ?? 0);
    const marks = setDiagnostics(state, [
      { from, to, severity: "error", message: problem.message },
    ]);
    this.view.dispatch(marks, { selection: { anchor: from }, scrollIntoView: true });
  }

  destroy(): void {
    this.view.destroy();
  }
}
