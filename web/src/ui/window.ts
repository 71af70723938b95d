import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

/** The range of rows, all `height` high, that is in or near the sight of a scrolling box. */
export function useWindow(box: RefObject<HTMLElement>, rows: number, height: number) {
  const step = 20;
  const [top, setTop] = useState(0);
  useLayoutEffect(() => {
    const element = box.current;
    const follow = () => setTop(Math.floor((element?.scrollTop ?? 0) / height / step) * step);
    element?.addEventListener("scroll", follow, { passive: true });
    return () => element?.removeEventListener("scroll", follow);
  }, []);
  const start = Math.max(0, Math.min(top, rows) - step);
  const end = Math.min(rows, top + Math.ceil(innerHeight / height) + 2 * step);
  return { start, end, above: start * height, below: (rows - end) * height };
}
