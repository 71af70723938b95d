/** A view's address is `#/ENVIRONMENT/VIEW/...?QUERY`. A fragment works under any proxy's path. */
import { useLayoutEffect, useState } from "preact/hooks";

type Query = Record<string, string | string[] | null | undefined>;

export interface Route {
  parts: string[];
  query: URLSearchParams;
  /** Tells this entry of the tab's history from the others, also after a reload. */
  entry: string;
}

let person: string | undefined;

/** From now on, history entries are this person's. One of anybody else leads to the first view. */
export function claimHistory(id: string | undefined): void {
  person = id;
}

/** Marks the present entry, if it is new, and returns its id. */
function enterEntry(): string {
  const old: { id?: string; person?: string } = history.state ?? {};
  if (old.id && (!person || old.person === person)) return old.id;
  const isOthers = old.person !== undefined;
  const id = (!isOthers && old.id) || Math.random().toString(36).slice(2);
  history.replaceState({ id, person }, "", isOthers ? "#/" : undefined);
  return id;
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export function currentRoute(): Route {
  const entry = enterEntry();
  const [, path = "", search] = location.hash.match(/^#([^?]*)\??(.*)/) ?? [];
  const parts = path.split("/").filter(Boolean).map(decode);
  return { parts, query: new URLSearchParams(search), entry };
}

export function href(parts: string[], changes: Query = {}, query = new URLSearchParams()): string {
  for (const [key, values] of Object.entries(changes)) {
    query.delete(key);
    for (const value of [values ?? []].flat()) query.append(key, value);
  }
  return `#/${parts.map(encodeURIComponent).join("/")}${String(query) && `?${query}`}`;
}

export function go(address: string, replace = false): void {
  if (replace) history.replaceState(history.state, "", address);
  else history.pushState(null, "", address);
  dispatchEvent(new Event("hashchange"));
}

/** Changes the query of the present address, by default with no step in the history. */
export function amend(changes: Query, replace = true): void {
  const { parts, query } = currentRoute();
  go(href(parts, changes, query), replace);
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useLayoutEffect(() => {
    const follow = () => setRoute(currentRoute());
    const listening = new AbortController();
    // Two entries may have the same address.
    for (const event of ["hashchange", "popstate"]) addEventListener(event, follow, listening);
    return () => listening.abort();
  }, []);
  return route;
}
