/** For large graphs: each namespace is a squarish block in order of depth. It only sorts. */
import { groupBy, splitName } from "../ui/format";
import { type Box, CARD, HEADING, inOrder, type Layout, PADDING, type Shape } from "./geometry";

const STEP = { x: CARD.width + 48, y: CARD.height + 18 };
const BLOCK_GAP = { x: 260, y: 160 };
const SCREEN_ASPECT = 1.8;

export function layOutInBlocks(shape: Shape): Layout {
  const depths = new Map<string, number>();
  const depthOf = (name: string) => depths.get(name) ?? 0;
  for (const name of inOrder(shape))
    depths.set(
      name,
      (shape.get(name) ?? []).reduce((most, input) => Math.max(most, depthOf(input) + 1), 0),
    );

  const blocks = [...groupBy(shape.keys(), (name) => splitName(name)[0])].map(
    ([namespace, names]) => {
      const rows = Math.min(names.length, Math.ceil(Math.sqrt((names.length * STEP.x) / STEP.y)));
      return {
        namespace,
        names: names.sort((a, b) => depthOf(a) - depthOf(b)),
        rows,
        depth: names.reduce((sum, name) => sum + depthOf(name), 0) / names.length,
        width: (Math.ceil(names.length / rows) - 1) * STEP.x + CARD.width + 2 * PADDING,
        height: (rows - 1) * STEP.y + CARD.height + HEADING + PADDING,
      };
    },
  );
  const area = blocks.reduce(
    (sum, { width, height }) => sum + (width + BLOCK_GAP.x) * (height + BLOCK_GAP.y),
    0,
  );
  const tallest = Math.sqrt(area / SCREEN_ASPECT);

  const assets = new Map<string, Box>();
  const namespaces = new Map<string, Box>();
  let [x, y, right] = [0, 0, 0];
  for (const { namespace, names, rows, width, height } of blocks.sort(
    (a, b) => a.depth - b.depth,
  )) {
    if (y > 0 && y + height / 2 > tallest) [x, y] = [right + BLOCK_GAP.x, 0];
    namespaces.set(namespace, { x, y, width, height });
    for (const [i, name] of names.entries()) {
      const left = x + PADDING + Math.floor(i / rows) * STEP.x;
      assets.set(name, { x: left, y: y + HEADING + (i % rows) * STEP.y, ...CARD });
    }
    right = Math.max(right, x + width);
    y += height + BLOCK_GAP.y;
  }

  const port = (name: string, offset: number) => {
    const { x, y } = assets.get(name) as Box;
    return { x: x + offset, y: y + CARD.height / 2 };
  };
  const edges = [...shape].flatMap(([to, inputs]) =>
    inputs.map((from) => ({
      from,
      to,
      points: [port(from, CARD.width), port(to, 0)],
      isRouted: false,
    })),
  );
  return { assets, namespaces, edges };
}
