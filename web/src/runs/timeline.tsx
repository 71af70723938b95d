import { useEffect, useRef, useState } from "preact/hooks";
import { useTick } from "../api/live";
import type { RunDetails, Task } from "../api/types";
import { roundStep } from "../asset/chart";
import type { Shape } from "../graph/geometry";
import { amend } from "../shell/router";
import { duration, elapsed } from "../ui/format";
import { lookOf, Status } from "../ui/status";
import { useWindow } from "../ui/window";
import { criticalPath } from "./critical-path";

const ROW_HEIGHT = 28;
/** The rest of the track is room for the last bar's label. */
const TRACK_PERCENT = 88;

function byStart(a: Task, b: Task): number {
  const key = ({ earlier_attempts, started_at, asset }: Task) =>
    `${earlier_attempts?.[0]?.started_at ?? started_at ?? "later"} ${asset}`;
  return key(a) < key(b) ? -1 : 1;
}

export function Timeline({
  run,
  inputs,
  chosen,
  only,
}: {
  run: RunDetails;
  inputs: Shape;
  chosen?: string;
  /** Shows only the tasks in this state. */
  only: string | null;
}) {
  useTick(run.state === "running" && 200);
  const box = useRef<HTMLDivElement>(null);
  const [onlyCritical, setOnlyCritical] = useState(false);
  const critical = criticalPath(run.tasks, inputs);
  const tasks = run.tasks
    .filter(({ asset }) => !onlyCritical || critical.names.has(asset))
    .filter(({ state }) => !only || state === only)
    .sort(byStart);
  const { start, end, above, below } = useWindow(box, tasks.length, ROW_HEIGHT);
  useEffect(() => {
    const index = tasks.findIndex(({ asset }) => asset === chosen);
    box.current?.scrollTo(0, (index + 4) * ROW_HEIGHT - box.current.clientHeight);
  }, []);

  const offsetOf = ({ started_at }: Pick<Task, "started_at">) =>
    Math.max(0, Date.parse(started_at ?? "") - Date.parse(run.started_at ?? "")) || 0;
  const span = tasks.reduce(
    (most, task) => Math.max(most, offsetOf(task) + (elapsed(task) ?? 0)),
    elapsed(run) || 1,
  );
  const percent = (millis: number) => `${(TRACK_PERCENT * millis) / span}%`;
  const unit = span > 300_000 ? 60_000 : 1;
  const step = roundStep(span / unit, 8) * unit;
  const ticks = Array.from({ length: Math.floor(span / step) + 1 }, (_, i) => i * step);
  return (
    <section class="box timeline" aria-label="Timeline" style={{ "--tasks": String(tasks.length) }}>
      <div class="box-head">
        <h2>Timeline</h2>
        <button
          type="button"
          class="button quiet"
          aria-pressed={onlyCritical}
          title="The longest chain of tasks that wait for each other. Press to show only that"
          onClick={() => setOnlyCritical(!onlyCritical)}
        >
          <span class="diamond" />
          Critical path: {duration(critical.millis)}
        </button>
      </div>
      <div class="tasks" ref={box}>
        <div class="axis">
          <span />
          <span class="track">
            {ticks.map((tick) => (
              <span key={tick} style={{ left: percent(tick) }}>
                {tick ? duration(tick) : 0}
              </span>
            ))}
          </span>
        </div>
        <div style={{ paddingTop: above, paddingBottom: below, "--step": percent(step) }}>
          {tasks.slice(start, end).map((task) => {
            const { asset, state, started_at, attempt, waiting, refresh } = task;
            const isCritical = critical.names.has(asset);
            return (
              <button
                key={asset}
                type="button"
                class="task"
                aria-pressed={asset === chosen}
                onClick={() => amend({ task: asset === chosen ? "" : asset })}
              >
                <span class="name">
                  <Status state={state} terse />
                  <span title={asset}>{asset}</span>
                  {isCritical && (
                    <span class="diamond" role="img" aria-label="on the critical path" />
                  )}
                </span>
                <span class="track">
                  {task.earlier_attempts?.map((earlier) => {
                    const millis = Date.parse(earlier.finished_at) - Date.parse(earlier.started_at);
                    return (
                      <span
                        key={earlier.attempt}
                        class="span bad earlier"
                        title={`Try ${earlier.attempt} failed after ${duration(millis)}`}
                        style={{ left: percent(offsetOf(earlier)), width: percent(millis) }}
                      />
                    );
                  })}
                  {started_at ? (
                    <>
                      <span
                        class={`span ${lookOf(state).tone}${isCritical ? " critical" : ""}`}
                        style={{
                          marginLeft: percent(offsetOf(task)),
                          width: percent(elapsed(task) ?? 0),
                        }}
                      />
                      <small title={task.refresh_reason ?? undefined}>
                        {duration(elapsed(task))}
                        {attempt > 1 && `, try ${attempt}`}
                        {refresh && `, ${refresh}`}
                      </small>
                    </>
                  ) : (
                    <small>{waiting ? `Waits for ${waiting.message}` : lookOf(state).label}</small>
                  )}
                </span>
              </button>
            );
          })}
        </div>
        {run.tasks.length === 0 && <p class="empty">Nothing was stale, so nothing ran.</p>}
      </div>
    </section>
  );
}
