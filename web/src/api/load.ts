/** Hooks that tie requests to a component's life. */
import { useEffect, useMemo, useState } from "preact/hooks";
import { problemOf } from "./client";
import type { Problem } from "./types";

export interface Loaded<T> {
  data?: T;
  problem?: Problem;
  reload: () => void;
}

type Work<T> = (signal: AbortSignal) => Promise<T>;

/**
 * Runs `work`, which may give many values, anew when one of `keys` changes. That forgets the old
 * value, while a reload or a change of `version` keeps it on show until the next one comes.
 */
export function useStream<T>(
  work: ((give: (data: T) => void, signal: AbortSignal) => Promise<void>) | false,
  keys: unknown[],
  version?: unknown,
): Loaded<T> {
  const subject = useMemo(() => ({}), [...keys, !work]);
  const [state, setState] = useState<{ subject?: object; data?: T; problem?: Problem }>({});
  const [reloads, setReloads] = useState(0);
  useEffect(() => {
    if (!work) return;
    const controller = new AbortController();
    const { signal } = controller;
    const give = (data: T) => signal.aborted || setState({ subject, data });
    work(give, signal).catch((error) => {
      if (signal.aborted) return;
      const problem = problemOf(error);
      setState((old) => ({ ...(old.subject === subject && old), subject, problem }));
    });
    return () => controller.abort();
  }, [subject, reloads, version]);
  const { data, problem } = state.subject === subject ? state : ({} as typeof state);
  return useMemo(
    () => ({ data, problem, reload: () => setReloads((n) => n + 1) }),
    [data, problem],
  );
}

export function useLoad<T>(work: Work<T> | false, keys: unknown[], version?: unknown): Loaded<T> {
  return useStream<T>(work && (async (give, signal) => give(await work(signal))), keys, version);
}

/** A number that rises every `millis`, while the page is in sight. */
export function useTick(millis: number | false): number {
  const [ticks, setTicks] = useState(0);
  useEffect(() => {
    if (!millis) return;
    const timer = setInterval(() => document.hidden || setTicks((n) => n + 1), millis);
    return () => clearInterval(timer);
  }, [millis]);
  return ticks;
}

/** Loads again `millis` after each answer or failure, while the page is in sight. */
export function usePoll<T>(work: Work<T> | false, keys: unknown[], millis: number): Loaded<T> {
  const loaded = useLoad(work, keys);
  useEffect(() => {
    if (!loaded.data && !loaded.problem) return;
    const timer = setInterval(() => {
      if (document.hidden) return;
      clearInterval(timer);
      loaded.reload();
    }, millis);
    return () => clearInterval(timer);
  }, [loaded]);
  return loaded;
}
