export interface Point {
  x: number;
  y: number;
}

export interface Box extends Point {
  width: number;
  height: number;
}

export interface Edge {
  from: string;
  to: string;
  /** Its start, its corners and its end; or only the two ends of a free curve. */
  points: Point[];
  isRouted: boolean;
}

export interface Layout {
  assets: Map<string, Box>;
  namespaces: Map<string, Box>;
  edges: Edge[];
}

/** The inputs of each asset to be laid out, all of them among those assets. */
export type Shape = Map<string, string[]>;

export const CARD = { width: 212, height: 76 };
export const PADDING = 16;
export const HEADING = 40;

export function overlap(a: Box, b: Box): boolean {
  return (
    a.x <= b.x + b.width && b.x <= a.x + a.width && a.y <= b.y + b.height && b.y <= a.y + a.height
  );
}

export function bounds(boxes: Iterable<Box>): Box {
  let [x, y, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const box of boxes) {
    x = Math.min(x, box.x);
    y = Math.min(y, box.y);
    right = Math.max(right, box.x + box.width);
    bottom = Math.max(bottom, box.y + box.height);
  }
  return { x, y, width: right - x, height: bottom - y };
}

export function readersOf(shape: Shape): Shape {
  const readers: Shape = new Map([...shape.keys()].map((name) => [name, []]));
  for (const [name, inputs] of shape) for (const input of inputs) readers.get(input)?.push(name);
  return readers;
}

/** The names, and all that `links` lead to from them. */
export function reach(links: Shape, names: string[]): Set<string> {
  const found = new Set(names);
  for (const name of found) for (const next of links.get(name) ?? []) found.add(next);
  return found;
}

/** Each after its inputs. Tables that were written by hand can form a cycle, and those come last. */
export function inOrder(shape: Shape): string[] {
  const readers = readersOf(shape);
  const waiting = new Map([...shape].map(([name, inputs]) => [name, inputs.length]));
  const order = [...shape.keys()].filter((name) => waiting.get(name) === 0);
  for (const name of order) {
    for (const reader of readers.get(name) ?? []) {
      waiting.set(reader, (waiting.get(reader) ?? 0) - 1);
      if (waiting.get(reader) === 0) order.push(reader);
    }
  }
  return [...new Set([...order, ...shape.keys()])];
}

export function narrow(shape: Shape, kept: Set<string>): Shape {
  const has = (name: string) => kept.has(name);
  return new Map(
    [...shape].filter(([name]) => has(name)).map(([name, inputs]) => [name, inputs.filter(has)]),
  );
}
