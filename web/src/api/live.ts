/** Every view loads its data with `useLive`, which keeps that current. */
import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { isTransient, problemOf } from "./client";
import { currentMarks, type Marks, onBeat, type Topic } from "./pulse";
import type { Problem } from "./types";

/** After a load, a loader rests this many times as long, so that a slow one can't hog the server. */
const REST_FACTOR = 3;
const LONGEST_REST_MILLIS = 5000;
const FIRST_RETRY_MILLIS = 500;
/** When a reload has taken this long, the page says that what it shows may be out of date. */
const SLOW_MILLIS = 5000;
const SLOW: Problem = { type: "unavailable", message: "the server is slow to answer" };

/** Both are set while old data stays on show through a transient problem. */
interface Outcome<T> {
  data?: T;
  problem?: Problem;
}

export interface Loaded<T> extends Outcome<T> {
  reload: () => void;
}

/** `before` is the last result, for work that asks only for what is new. */
type Work<T> = (signal: AbortSignal, before: T | undefined) => Promise<T>;

interface Rules<T> {
  /** It loads again when one of these changes. The default is the catalog. */
  follows?: Topic[];
  /** It also loads again when this changes. */
  version?: unknown;
  /** Whether the data can't change any more. */
  isFinal?: (data: T) => boolean;
}

/** The transient problems that loaders are waiting out. */
const setbacks = new Map<object, Problem>();
let showSetback: (problem: Problem | undefined) => void = () => {};

function noteSetback(loader: object, problem?: Problem): void {
  if (problem) setbacks.set(loader, problem);
  else if (!setbacks.delete(loader)) return;
  showSetback([...setbacks.values()][0]);
}

/** Why something on the page may be out of date. Only one component may use it. */
export function useSetback(): Problem | undefined {
  const [problem, setProblem] = useState<Problem>();
  showSetback = setProblem;
  return problem;
}

/** Runs one load at a time, and never abandons it for a newer one, which might never end either. */
class Loader<T> {
  work: Work<T> | false = false;
  rules: Rules<T> = {};
  outcome: Outcome<T> = {};
  private readonly controller = new AbortController();
  private readonly access = currentMarks().access;
  /** The marks from before the last load. Unset if a load is due whatever they are. */
  private seen?: Marks;
  private isBusy = false;
  private failures = 0;
  private rest?: number;

  constructor(private readonly onChange: () => void) {}

  readonly reload = () => {
    this.seen = undefined;
    this.check();
  };

  readonly check = () => {
    if (this.work && !this.isBusy && !this.controller.signal.aborted && this.isDue())
      this.load(this.work);
  };

  stop(): void {
    this.controller.abort();
    clearTimeout(this.rest);
    noteSetback(this);
  }

  private isDue(): boolean {
    const { follows = ["catalog"], isFinal } = this.rules;
    const { seen, outcome } = this;
    const marks = currentMarks();
    if (!seen) return true;
    if (this.rest !== undefined) return false;
    // Each refusal is audited. When the visitor's rights change, every view starts anew.
    if (outcome.problem?.type === "forbidden") return false;
    if (follows.length > 0 && marks.access !== this.access) return false;
    if (this.failures > 0) return true;
    if (outcome.data !== undefined && isFinal?.(outcome.data)) return false;
    return follows.some((topic) => marks[topic] !== seen[topic]);
  }

  private async load(work: Work<T>): Promise<void> {
    const { signal } = this.controller;
    const { data } = this.outcome;
    const start = performance.now();
    this.isBusy = true;
    this.seen = currentMarks();
    const isReload = data !== undefined || this.outcome.problem !== undefined;
    const slow = setTimeout(() => {
      if (isReload && !signal.aborted) noteSetback(this, SLOW);
    }, SLOW_MILLIS);
    let next: Outcome<T>;
    try {
      next = { data: await work(signal, data) };
      this.failures = 0;
    } catch (error) {
      const problem = problemOf(error);
      next = isTransient(problem) ? { data, problem } : { problem };
      this.failures = isTransient(problem) ? this.failures + 1 : 0;
    }
    clearTimeout(slow);
    this.isBusy = false;
    if (signal.aborted) return;
    noteSetback(this, this.failures > 0 ? next.problem : undefined);
    if (next.data !== data || next.problem !== this.outcome.problem) {
      this.outcome = next;
      this.onChange();
    }
    const rest = this.failures
      ? FIRST_RETRY_MILLIS * 2 ** (this.failures - 1)
      : REST_FACTOR * (performance.now() - start);
    clearTimeout(this.rest);
    this.rest = setTimeout(
      () => {
        this.rest = undefined;
        this.check();
      },
      Math.min(rest, LONGEST_REST_MILLIS),
    );
    this.check();
  }
}

/**
 * Loads with `work`, and again whenever `rules` say so, or after a transient failure. The old data
 * stays on show meanwhile. A change of `keys` means another subject, and forgets the data at once.
 */
export function useLive<T>(
  work: Work<T> | false,
  keys: unknown[],
  rules: Rules<T> = {},
): Loaded<T> {
  const [, setChanges] = useState(0);
  const loader = useMemo(() => new Loader<T>(() => setChanges((n) => n + 1)), [...keys, !work]);
  loader.work = work;
  loader.rules = rules;
  useLayoutEffect(() => {
    const stopListening = onBeat(loader.check);
    return () => {
      stopListening();
      loader.stop();
    };
  }, [loader]);
  useLayoutEffect(loader.reload, [loader, rules.version]);
  return useMemo(() => ({ ...loader.outcome, reload: loader.reload }), [loader, loader.outcome]);
}

/** For what can't change: a module, a layout or a past version. It is only retried. */
export function useOnce<T>(work: Work<T> | false, keys: unknown[]): Loaded<T> {
  return useLive(work, keys, { follows: [] });
}

/** A number that rises every `millis`, while the page is in sight. It is for clocks. */
export function useTick(millis: number | false): number {
  const [ticks, setTicks] = useState(0);
  useEffect(() => {
    if (!millis) return;
    const timer = setInterval(() => document.hidden || setTicks((n) => n + 1), millis);
    return () => clearInterval(timer);
  }, [millis]);
  return ticks;
}
