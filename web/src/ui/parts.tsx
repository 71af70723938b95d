/** Small pieces that several views share. */
import type { ComponentChildren } from "preact";
import { amend, href } from "../shell/router";
import { useWorkspace } from "../shell/workspace";
import { type Changes, localTime, relative } from "./format";
import { Icon } from "./icons";
import { iconOf } from "./status";

export function Time({ at }: { at: string | null }) {
  return at ? (
    <time dateTime={at} title={localTime(at)}>
      {relative(at)}
    </time>
  ) : null;
}

export function RunLink({ id, task }: { id: string; task?: string }) {
  const { env } = useWorkspace();
  return (
    <a class="mono" href={href([env, "runs", id], { task })}>
      {id.slice(0, 8)}
    </a>
  );
}

export function JobLink({ name, project }: { name: string; project: string }) {
  const { env } = useWorkspace();
  return <a href={href([env, "jobs", name], { project })}>{name}</a>;
}

export function AssetLink({ name }: { name: string }) {
  const { env, assets } = useWorkspace();
  const asset = assets.get(name);
  if (!asset) return <span>{name}</span>;
  return (
    <a class="named" href={href([env, "assets", name])}>
      <Icon name={iconOf(asset)} />
      <span>{name}</span>
    </a>
  );
}

export function Tags({ tags }: { tags: string[] }) {
  return (
    <span class="tags">
      {tags.map((tag) => (
        <span key={tag} class="tag">
          {tag}
        </span>
      ))}
    </span>
  );
}

/** A fact with no value is left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  const known = Object.entries(facts).filter(([, value]) => value);
  return (
    <dl class="facts">
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function ChangeFacts({ changes }: { changes: Changes }) {
  const { added, changed, removed, changed_files } = changes;
  const links = (names: string[]) =>
    names.length > 0 && (
      <span class="row">
        {names.map((name) => (
          <AssetLink key={name} name={name} />
        ))}
      </span>
    );
  return (
    <Facts
      facts={{
        Added: links(added),
        Changed: links(changed),
        Removed: removed.join(", "),
        Files: changed_files.length > 0 && <span class="mono">{changed_files.join(", ")}</span>,
      }}
    />
  );
}

export function Tabs({ base, tabs, current }: { base: string[]; tabs: string[]; current: string }) {
  return (
    <nav class="tabs" aria-label="Sections">
      {tabs.map((tab) => (
        <a key={tab} href={href([...base, tab])} aria-current={tab === current && "page"}>
          {tab.charAt(0).toUpperCase() + tab.slice(1)}
        </a>
      ))}
    </nav>
  );
}

interface TableProps<T> {
  rows: T[];
  /** Each column's cell, by its heading. A heading that starts with `#` is of numbers. */
  columns: Record<string, (row: T) => ComponentChildren>;
}

/** A column with nothing in it is left out. */
export function Listing<T>({ rows, columns }: TableProps<T>) {
  const all = Object.entries(columns).filter(([, cell]) => rows.length === 0 || rows.some(cell));
  const align = (heading: string) => (heading.startsWith("#") ? "number" : undefined);
  return (
    <div class="box listing">
      <table>
        <thead>
          <tr>
            {all.map(([name]) => (
              <th key={name} class={align(name)}>
                {name.replace("#", "")}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, i) => (
            <tr key={i}>
              {all.map(([name, cell]) => (
                <td key={name} class={align(name)}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

interface FilterProps {
  name: string;
  label: string;
  query: URLSearchParams;
}

/** Filters keep their values in the address, under `name`. */
export function TextFilter({
  name,
  label,
  query,
  onEnter,
}: FilterProps & { onEnter?: () => void }) {
  return (
    <label class="field">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        spellcheck={false}
        value={query.get(name) ?? ""}
        onInput={({ currentTarget }) => amend({ [name]: currentTarget.value || null })}
        onKeyDown={({ key }) => key === "Enter" && onEnter?.()}
      />
    </label>
  );
}

export function ChoiceFilter({ name, label, query, choices }: FilterProps & { choices: string[] }) {
  const value = query.get(name) ?? "";
  return (
    <select
      aria-label={label}
      value={value}
      onChange={({ currentTarget }) => amend({ [name]: currentTarget.value || null })}
    >
      <option value="">{label}: any</option>
      {[...new Set([...choices, value])].filter(Boolean).map((choice) => (
        <option key={choice} value={choice}>
          {label}: {choice}
        </option>
      ))}
    </select>
  );
}
