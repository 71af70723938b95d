/** Places assets in boxes by namespace, with inputs to the left of their readers. */
import ELK, { type ElkNode } from "elkjs/lib/elk-api.js";
import workerUrl from "elkjs/lib/elk-worker.min.js?url";
import { groupBy, splitName } from "../ui/format";
import { layOutInBlocks } from "./block-layout";
import { type Box, CARD, HEADING, type Layout, PADDING, type Shape } from "./geometry";

/** Past this many assets and edges together, ELK takes seconds and its lines are a thicket. */
const MOST_FOR_ELK = 400;

const SPACING = {
  "elk.spacing.nodeNode": "18",
  "elk.spacing.edgeEdge": "8",
  "elk.spacing.edgeNode": "14",
  "elk.layered.spacing.nodeNodeBetweenLayers": "40",
  "elk.layered.spacing.edgeNodeBetweenLayers": "16",
  "elk.layered.spacing.edgeEdgeBetweenLayers": "8",
  "elk.layered.nodePlacement.strategy": "NETWORK_SIMPLEX",
};

declare const trustedTypes:
  | { createPolicy(name: string, rules: object): { createScriptURL(url: string): string } }
  | undefined;

let elk: Promise<InstanceType<typeof ELK>> | undefined;

function startElk(): Promise<InstanceType<typeof ELK>> {
  const policy =
    typeof trustedTypes === "undefined"
      ? undefined
      : trustedTypes.createPolicy("layout-worker", { createScriptURL: () => workerUrl });
  const worker = new Worker(policy?.createScriptURL("") ?? workerUrl);
  return new Promise((resolve, reject) => {
    const started = new ELK({ workerFactory: () => worker, algorithms: ["layered"] });
    worker.addEventListener("error", reject);
    worker.addEventListener("message", () => resolve(started), { once: true });
  });
}

async function layOutWithElk(shape: Shape): Promise<Layout> {
  const links = [...shape].flatMap(([to, inputs]) => inputs.map((from) => ({ from, to })));
  const namespaces = groupBy(shape.keys(), (name) => splitName(name)[0]);
  elk ??= startElk();
  const graph: ElkNode = await (await elk).layout({
    id: "root",
    layoutOptions: {
      ...SPACING,
      "elk.algorithm": "layered",
      "elk.direction": "RIGHT",
      "elk.hierarchyHandling": "INCLUDE_CHILDREN",
      "elk.json.shapeCoords": "ROOT",
      "elk.json.edgeCoords": "ROOT",
    },
    children: [...namespaces].map(([namespace, names]) => ({
      id: `n${namespace}`,
      layoutOptions: {
        ...SPACING,
        "elk.padding": `[top=${HEADING},left=${PADDING},bottom=${PADDING},right=${PADDING}]`,
      },
      children: names.map((name) => ({ id: `a${name}`, ...CARD })),
    })),
    edges: links.map(({ from, to }, i) => ({
      id: `e${i}`,
      sources: [`a${from}`],
      targets: [`a${to}`],
    })),
  });
  const boxes = (nodes: ElkNode[]) => new Map(nodes.map((node) => [node.id.slice(1), node as Box]));
  return {
    namespaces: boxes(graph.children ?? []),
    assets: boxes(graph.children?.flatMap((group) => group.children ?? []) ?? []),
    edges: links.map((link, i) => {
      const sections = graph.edges?.[i]?.sections ?? [];
      const points = sections.flatMap((part) => [
        part.startPoint,
        ...(part.bendPoints ?? []),
        part.endPoint,
      ]);
      return { ...link, points, isRouted: true };
    }),
  };
}

async function layOutAnew(shape: Shape): Promise<Layout> {
  const size = [...shape.values()].reduce((sum, inputs) => sum + inputs.length, shape.size);
  if (size > MOST_FOR_ELK) return layOutInBlocks(shape);
  return layOutWithElk(shape).catch((error) => {
    console.error(error);
    return layOutInBlocks(shape);
  });
}

let last: { key: string; layout: Promise<Layout> } | undefined;

/** Coming back to the graph finds it laid out. */
export function layOut(shape: Shape): Promise<Layout> {
  const key = JSON.stringify([...shape]);
  if (last?.key !== key) last = { key, layout: layOutAnew(shape) };
  return last.layout;
}
