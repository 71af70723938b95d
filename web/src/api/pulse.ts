/** The page's only poll. It asks what has changed, and live.ts reloads whatever follows that. */
import { useEffect, useState } from "preact/hooks";
import { call, problemOf, unlessSame } from "./client";
import type { Problem, Pulse, Revisions } from "./types";

const IDLE_MILLIS = 1000;
const RUNNING_MILLIS = 400;
const PATIENCE_MILLIS = 10_000;

/**
 * Besides the server's revisions, `beat` changes with every answer, for what the server keeps no
 * revision of. `minute` changes each minute, and when the visitor comes back to the window.
 */
export type Topic = keyof Revisions | "beat" | "minute";
export type Marks = Partial<Record<Topic, string | number | null>>;

let marks: Marks = {};
let beats = 0;
let returns = 0;
let isWanted = false;
let wake = () => {};
const listeners = new Set<() => void>();

export function currentMarks(): Marks {
  return marks;
}

/** Returns a function that stops listening. */
export function onBeat(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Asks at once, as after an action. */
export function beatNow(): void {
  isWanted = true;
  wake();
}

addEventListener("online", beatNow);
addEventListener("visibilitychange", beatNow);
addEventListener("focus", () => {
  returns++;
  beatNow();
});

export interface Heard {
  /** The last answer, which was about the environment `env`. */
  pulse?: Pulse;
  env?: string;
  /** Why the last request got no answer. */
  problem?: Problem;
  /** When the last answer came. It is set only with `problem`. */
  since?: number;
}

async function beat(env: string | undefined, signal: AbortSignal, give: (heard: Heard) => void) {
  let pulse: Pulse | undefined;
  let since: number | undefined;
  while (!signal.aborted) {
    isWanted = false;
    try {
      if (!pulse || !document.hidden) {
        pulse = await call<Pulse>("pulse", { query: { env }, signal, patience: PATIENCE_MILLIS });
        if (signal.aborted) return;
        since = Date.now();
        const minute = `${Math.floor(since / 60_000)} ${returns}`;
        marks = { ...pulse.revisions, beat: ++beats, minute };
        give({ pulse, env });
        for (const listener of listeners) listener();
      }
    } catch (error) {
      if (signal.aborted) return;
      give({ problem: problemOf(error), since });
    }
    if (isWanted) continue;
    await new Promise<void>((resolve) => {
      wake = resolve;
      setTimeout(resolve, pulse?.active_runs.length ? RUNNING_MILLIS : IDLE_MILLIS);
    });
  }
}

/** Only one component may use it. It rests while the page is out of sight. */
export function usePulse(env: string | undefined): Heard {
  const [heard, setHeard] = useState<Heard>({});
  useEffect(() => {
    const controller = new AbortController();
    beat(env, controller.signal, (next) =>
      setHeard((old) => unlessSame(old, next.problem ? { ...old, ...next } : next)),
    );
    return () => controller.abort();
  }, [env]);
  return heard;
}
