/** What can be queried, beside the editor. */
import { useState } from "preact/hooks";
import type { Loaded } from "../api/live";
import type { AssetColumns } from "../api/types";
import { digits } from "../ui/format";
import { Icon } from "../ui/icons";
import { Show } from "../ui/states";

const MOST_SHOWN = 200;

function Entry({ table, columns, onPick }: AssetColumns & { onPick: (name: string) => void }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <li>
      <div>
        <button
          type="button"
          aria-expanded={isOpen}
          aria-label={`Columns of ${table}`}
          onClick={() => setOpen(!isOpen)}
        >
          <Icon name="chevron" />
        </button>
        <button type="button" title={`Insert ${table}`} onClick={() => onPick(table)}>
          {table}
        </button>
      </div>
      {isOpen &&
        columns?.map(({ name, type }) => (
          <p key={name}>
            <span class="mono">{name}</span>
            <small>{type}</small>
          </p>
        ))}
    </li>
  );
}

interface Props {
  loaded: Loaded<AssetColumns[]>;
  onPick: (name: string) => void;
}

export function Tables({ loaded, onPick }: Props) {
  const [text, setText] = useState("");
  return (
    <aside class="tables" aria-label="Tables">
      <label class="field">
        <Icon name="search" />
        <input
          type="search"
          aria-label="Find a table"
          placeholder="Find a table"
          value={text}
          onInput={({ currentTarget }) => setText(currentTarget.value)}
        />
      </label>
      <Show loaded={loaded}>
        {(tables) => {
          const found = tables.filter(({ table }) =>
            table.toLowerCase().includes(text.toLowerCase()),
          );
          return (
            <ul>
              {found.slice(0, MOST_SHOWN).map((each) => (
                <Entry key={each.table} {...each} onPick={onPick} />
              ))}
              {found.length > MOST_SHOWN && (
                <li class="muted">and {digits(found.length - MOST_SHOWN)} more</li>
              )}
              {found.length === 0 && <li class="muted">No tables</li>}
            </ul>
          );
        }}
      </Show>
    </aside>
  );
}
