import { graphlib, layout } from "@dagrejs/dagre";
import type { PlanGraph, Thing } from "./graph-model.ts";

/** In pixels, to match the styles of `.thing`. */
const NODE = { height: 68, padding: 30, letter: 7.9, narrowest: 176, widest: 290 };
const GAPS = { ranksep: 52, nodesep: 12, edgesep: 8, marginx: 6, marginy: 6 };

interface Point {
  x: number;
  y: number;
}

export interface Placed {
  thing: Thing;
  box: Point & { width: number; height: number };
}

export interface Layout {
  width: number;
  height: number;
  /** By column, then from the top: the order in which the keyboard visits them. */
  nodes: Placed[];
  edges: { from: string; to: string; path: string }[];
}

export function layOut({ things, edges }: PlanGraph): Layout {
  // Of all that has no order of its own, dagre puts the last on top.
  const all = [...things.values()].toSorted((a, b) => urgency(a) - urgency(b));
  // Users' names never become the library's keys.
  const keys = new Map(all.map(({ id }, index) => [id, `n${index}`]));
  const pairs = [...edges]
    .flatMap(([from, own]) => Array.from(own, (to) => ({ from, to })))
    .toSorted((a, b) => urgency(things.get(a.to)!) - urgency(things.get(b.to)!));
  const graph = new graphlib.Graph().setGraph({ rankdir: "LR", ...GAPS });
  for (const thing of all) graph.setNode(keys.get(thing.id)!, { width: widthOf(thing), height: NODE.height });
  for (const { from, to } of pairs) graph.setEdge(keys.get(from)!, keys.get(to)!, {});
  // Keys have the first column to themselves, so a file with none gets one that is not drawn.
  const led = new Set(pairs.map(({ to }) => to));
  for (const { id } of all.some(({ isKey }) => isKey)
    ? all.filter(({ id, isKey }) => !isKey && !led.has(id))
    : [])
    graph
      .setNode(`before ${keys.get(id)}`, { width: 1, height: NODE.height })
      .setEdge(`before ${keys.get(id)}`, keys.get(id)!, {});
  layout(graph);

  const centres = all.map((thing) => ({ thing, ...(graph.node(keys.get(thing.id)!) as Placed["box"]) }));
  const columns = new Map<number, number>();
  for (const { x, width } of centres) columns.set(x, Math.max(columns.get(x) ?? 0, width));
  const boxes = new Map(
    centres.map(({ thing, x, y, height }) => {
      const width = columns.get(x)!;
      return [thing.id, { x: x - width / 2, y: y - height / 2, width, height }];
    }),
  );
  const { width = 0, height = 0 } = graph.graph() as Partial<Placed["box"]>;
  return {
    width,
    height,
    nodes: all
      .map((thing) => ({ thing, box: boxes.get(thing.id)! }))
      .toSorted((a, b) => a.box.x - b.box.x || a.box.y - b.box.y),
    edges: pairs.map(({ from, to }) => {
      const [start, end] = [boxes.get(from)!, boxes.get(to)!];
      const { points } = graph.edge(keys.get(from)!, keys.get(to)!) as { points: Point[] };
      // An edge that skips a column passes it in the lane that was left for it.
      const lanes = points.slice(1, -1).flatMap(({ x, y }) => {
        const half = (columns.get(x) ?? 0) / 2;
        return half > 0 && x > start.x && x < end.x
          ? [
              { x: x - half, y },
              { x: x + half, y },
            ]
          : [];
      });
      const [first, last] = [
        { x: start.x + start.width, y: start.y + start.height / 2 },
        { x: end.x, y: end.y + end.height / 2 },
      ];
      return { from, to, path: curveThrough([first, ...lanes, last]) };
    }),
  };
}

function urgency({ mark }: Thing): number {
  return ["plain", "busy", "warn", "severe", "bad"].indexOf(mark.tone);
}

function widthOf({ name, mark }: Thing): number {
  const letters = Math.max(name.length, mark.label.length);
  return Math.round(Math.min(Math.max(letters * NODE.letter + NODE.padding, NODE.narrowest), NODE.widest));
}

/** Level at every point, with an arrowhead at the last. */
function curveThrough(points: Point[]): string {
  const steps = points.map(({ x, y }, index) => {
    const before = points[index - 1];
    if (!before) return `M${x} ${y}`;
    const middle = (before.x + x) / 2 - 4;
    return `C${middle} ${before.y} ${middle} ${y} ${x - 8} ${y}h8`;
  });
  return `${steps.join("")}m-6 -4l5 4l-5 4`;
}
