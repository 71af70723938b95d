/** A state has a word and a shape as well as a colour. */
import type { GraphAsset } from "../api/types";
import { Icon, type IconName } from "./icons";

export type Tone = "good" | "warn" | "bad" | "busy" | "idle";

const LOOKS: Record<string, [Tone, IconName, label?: string]> = {
  active: ["good", "check"],
  blocked: ["bad", "cross"],
  broken: ["bad", "alert", "Has a problem"],
  cancelled: ["idle", "skip"],
  discarded: ["idle", "skip"],
  dormant: ["idle", "pause"],
  draining: ["warn", "clock"],
  errored: ["bad", "cross"],
  exporting: ["busy", "spinner"],
  failed: ["bad", "cross"],
  fresh: ["good", "check"],
  incomplete: ["warn", "alert"],
  lost: ["bad", "alert"],
  passed: ["good", "check"],
  paused: ["idle", "pause"],
  pending: ["idle", "clock", "Queued"],
  purged: ["idle", "skip"],
  removed: ["idle", "skip", "File removed"],
  retrying: ["busy", "refresh"],
  running: ["busy", "spinner"],
  staged: ["busy", "clock"],
  stale: ["warn", "alert"],
  succeeded: ["good", "check"],
  unbuilt: ["idle", "dashed", "Never built"],
  unknown: ["idle", "question"],
  unsure: ["idle", "question", "May be stale"],
  upstream_failed: ["idle", "skip", "Upstream failed"],
  waiting: ["idle", "clock"],
  warned: ["warn", "alert"],
};

export function lookOf(state: string): { tone: Tone; icon: IconName; label: string } {
  const [tone = "idle", icon = "dashed", label] = LOOKS[state] ?? [];
  return { tone, icon, label: label ?? state.charAt(0).toUpperCase() + state.slice(1) };
}

/** Tells apart three ways of being stale. Null for what no project builds, as far as we may know. */
export function stateOf({ state, reasons, notices }: GraphAsset): string | null {
  if (state === "fresh" && notices.some(({ kind }) => kind === "missing_rows")) return "incomplete";
  if (state !== "stale") return state;
  if (reasons.some(({ kind }) => kind === "unbuilt")) return "unbuilt";
  const isUnsure = reasons.every(({ kind }) =>
    ["python", "database", "volatile", "upstream"].includes(kind),
  );
  return isUnsure ? "unsure" : "stale";
}

const KINDS: Record<string, string> = {
  sql: "SQL",
  python: "Python",
  seed: "Seed",
  source: "Source",
  database: "Database source",
};

export function kindOf({ kind, materialize, on_spark }: GraphAsset): string {
  if (!kind) return materialize.charAt(0).toUpperCase() + materialize.slice(1);
  const words = [on_spark && "Spark", KINDS[kind] ?? kind, materialize !== "table" && materialize];
  return words.filter(Boolean).join(" ");
}

export function iconOf({ kind, materialize }: GraphAsset): IconName {
  if (materialize === "artifact" || materialize === "view") return materialize;
  if (kind === "database") return "source";
  return kind === "python" || kind === "seed" || kind === "source" ? kind : "table";
}

interface Props {
  state: string;
  label?: string;
  pill?: boolean;
  /** Leaves the word to the tooltip and to screen readers. */
  terse?: boolean;
}

export function Status({ state, label, pill, terse }: Props) {
  const look = lookOf(state);
  return (
    <span
      class={`status ${look.tone}${pill ? " pill" : ""}`}
      title={terse ? look.label : undefined}
    >
      <Icon name={look.icon} />
      <span class={terse ? "unseen" : undefined}>{label ?? look.label}</span>
    </span>
  );
}
