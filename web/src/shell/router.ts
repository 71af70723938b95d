/** A view's address is `#/ENVIRONMENT/VIEW/...?QUERY`. A fragment works under any proxy's path. */
import { useLayoutEffect, useState } from "preact/hooks";

type Query = Record<string, string | string[] | null | undefined>;

export interface Route {
  parts: string[];
  query: URLSearchParams;
}

function decode(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export function currentRoute(): Route {
  const [, path = "", search] = location.hash.match(/^#([^?]*)\??(.*)/) ?? [];
  return { parts: path.split("/").filter(Boolean).map(decode), query: new URLSearchParams(search) };
}

export function href(parts: string[], changes: Query = {}, query = new URLSearchParams()): string {
  for (const [key, values] of Object.entries(changes)) {
    query.delete(key);
    for (const value of [values ?? []].flat()) query.append(key, value);
  }
  return `#/${parts.map(encodeURIComponent).join("/")}${String(query) && `?${query}`}`;
}

export function go(address: string, replace = false): void {
  history[replace ? "replaceState" : "pushState"](null, "", address);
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
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
