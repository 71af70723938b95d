import type { Deploy, Task } from "../api/types";

/** Marks the thousands, and keeps every digit. */
export function digits(number: number | null | undefined): string {
  return String(number ?? "").replace(/\B(?=(\d{3})+$)/g, ",");
}

export function count(number: number, noun: string): string {
  return `${digits(number)} ${noun}${number === 1 ? "" : "s"}`;
}

export function duration(millis: number | null | undefined): string {
  if (millis == null) return "";
  if (millis < 999.5) return `${Math.round(millis)} ms`;
  if (millis < 59_950) return `${+(millis / 1000).toFixed(1)} s`;
  const seconds = Math.round(millis / 1000);
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
}

/** So far, for what is still running. */
export function elapsed(
  work: Pick<Task, "started_at" | "elapsed_ms"> & { state: string },
): number | null {
  if (work.state !== "running" || !work.started_at) return work.elapsed_ms;
  return Math.max(0, Date.now() - Date.parse(work.started_at));
}

export function bytes(size: number): string {
  const power = Math.min(4, Math.floor(Math.log2(size || 1) / 10));
  return `${+(size / 1024 ** power).toFixed(1)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function relative(time: string): string {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const minutes = Math.round(Math.abs(seconds) / 60);
  if (minutes === 0) return seconds > -5 ? "just now" : "within a minute";
  const hours = Math.round(minutes / 60);
  const span =
    minutes < 60 ? `${minutes} min` : hours < 48 ? `${hours} h` : `${Math.round(hours / 24)} days`;
  return seconds > 0 ? `${span} ago` : `in ${span}`;
}

const LOCAL_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function localTime(time: string): string {
  return LOCAL_TIME.format(Date.parse(time));
}

/** The time where a schedule is kept, with the name of that zone. */
export function zonedTime(time: string, timeZone: string | undefined): string {
  const format = (zone?: string) =>
    new Date(time).toLocaleString(undefined, {
      year: "numeric",
      month: "short",
      day: "numeric",
      hour: "numeric",
      minute: "2-digit",
      timeZone: zone,
      timeZoneName: "short",
    });
  try {
    return format(timeZone);
  } catch {
    return format(); // The browser doesn't know the zone.
  }
}

export type Changes = Pick<Deploy, "added" | "changed" | "removed" | "changed_files">;

/** Such as "1 added, 2 changed". It is empty if nothing changed. */
export function describeChanges({ added, changed, removed, changed_files }: Changes): string {
  const counts = Object.entries({ added, changed, removed })
    .filter(([, names]) => names.length > 0)
    .map(([verb, names]) => `${digits(names.length)} ${verb}`);
  if (changed_files.length > 0) counts.push(count(changed_files.length, "other file"));
  return counts.join(", ");
}

export function splitName(name: string): [namespace: string, own: string] {
  const dot = name.lastIndexOf(".");
  return [name.slice(0, Math.max(dot, 0)), name.slice(dot + 1)];
}

export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

export function quoteTable(name: string): string {
  return name.split(".").map(quoteName).join(".");
}

export function groupBy<T>(items: Iterable<T>, keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    groups.get(key)?.push(item) ?? groups.set(key, [item]);
  }
  return groups;
}
