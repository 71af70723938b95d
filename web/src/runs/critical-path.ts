import type { Task } from "../api/types";
import { inOrder, narrow, type Shape } from "../graph/geometry";
import { elapsed } from "../ui/format";

/** The chain of dependent tasks that took longest. No number of workers makes the run shorter. */
export function criticalPath(tasks: Task[], inputs: Shape): { names: Set<string>; millis: number } {
  const times = new Map(
    tasks.filter((task) => task.started_at).map((task) => [task.asset, elapsed(task) ?? 0]),
  );
  const shape = narrow(
    new Map(tasks.map(({ asset }) => [asset, inputs.get(asset) ?? []])),
    new Set(times.keys()),
  );
  const chains = new Map<string, { millis: number; before?: string }>();
  const millisOf = (name?: string) => (name === undefined ? -1 : (chains.get(name)?.millis ?? -1));
  const longest = (names: string[]) =>
    names.reduce<string | undefined>(
      (best, name) => (millisOf(name) > millisOf(best) ? name : best),
      undefined,
    );
  for (const name of inOrder(shape)) {
    const before = longest(shape.get(name) ?? []);
    chains.set(name, { millis: Math.max(0, millisOf(before)) + (times.get(name) ?? 0), before });
  }
  const last = longest([...chains.keys()]);
  const names = new Set<string>();
  for (let name = last; name !== undefined; name = chains.get(name)?.before) names.add(name);
  return { names, millis: Math.max(0, millisOf(last)) };
}
