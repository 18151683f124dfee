import { graphlib, layout } from "@dagrejs/dagre";
import { groupBy } from "#model/group-by.ts";
import type { Tone } from "../parts/inline.tsx";
import type { PlanGraph, PlanNode } from "./graph-model.ts";

/** In pixels, to match the styles of `.thing`. */
const NODE = { height: 68, padding: 30, letter: 7.9, narrowest: 176, widest: 290 };
const GAPS = { ranksep: 52, nodesep: 12, edgesep: 8, marginx: 6, marginy: 6 };

interface Point {
  x: number;
  y: number;
}

type Box = Point & { width: number; height: number };

export interface PlacedNode {
  thing: PlanNode;
  box: Box;
}

export interface GraphLayout {
  width: number;
  height: number;
  /** By column, then from the top: the order in which the keyboard visits them. */
  nodes: PlacedNode[];
  edges: { from: string; to: string; path: string; tone: Tone }[];
}

export function layOut({ things, edges }: PlanGraph): GraphLayout {
  // The most severe should be on top, which is where dagre puts the first node and a node's last edge.
  const all = byCluster(
    [...things.values()].toSorted((a, b) => urgency(b) - urgency(a)),
    edges,
  );
  // Users' names never become the library's keys.
  const keys = new Map(all.map(({ id }, index) => [id, `n${index}`]));
  const rank = (id: string): number => urgency(things.get(id)!);
  const pairs = [...edges]
    .flatMap(([from, own]) => Array.from(own, (to) => ({ from, to })))
    .toSorted((a, b) => rank(b.to) - rank(a.to) || rank(b.from) - rank(a.from))
    .toReversed();
  const graph = new graphlib.Graph().setGraph({ rankdir: "LR", ...GAPS });
  // Keys have the first column to themselves, so a file with none gets one that is not drawn.
  const [led, hasKeys] = [new Set(pairs.map(({ to }) => to)), all.some(({ affects }) => affects)];
  for (const thing of all) {
    const key = keys.get(thing.id)!;
    graph.setNode(key, { width: widthOf(thing), height: NODE.height });
    if (hasKeys && !thing.affects && !led.has(thing.id))
      graph.setNode(`before ${key}`, { width: 1, height: NODE.height }).setEdge(`before ${key}`, key, {});
  }
  for (const { from, to } of pairs) graph.setEdge(keys.get(from)!, keys.get(to)!, {});
  layout(graph);

  const centres = all.map((thing) => ({ thing, ...(graph.node(keys.get(thing.id)!) as Box) }));
  const columns = new Map<number, number>();
  for (const { x, width } of centres) columns.set(x, Math.max(columns.get(x) ?? 0, width));
  const boxes = new Map(
    centres.map(({ thing, x, y, height }) => {
      const width = columns.get(x)!;
      return [thing.id, { x: x - width / 2, y: y - height / 2, width, height }];
    }),
  );
  const { width = 0, height = 0 } = graph.graph() as Partial<Box>;
  return {
    width,
    height,
    nodes: all
      .map((thing) => ({ thing, box: boxes.get(thing.id)! }))
      .toSorted((a, b) => a.box.x - b.box.x || a.box.y - b.box.y),
    edges: pairs.map(({ from, to }) => {
      const { points } = graph.edge(keys.get(from)!, keys.get(to)!) as { points: Point[] };
      const [start, end] = [things.get(from)!, things.get(to)!];
      // An edge to collateral takes the collateral's colour. Any other takes the milder of its two ends.
      const shown =
        end.disruptions.some(({ collateral }) => collateral) || urgency(end) < urgency(start) ? end : start;
      const path = curveThrough(routeOf(boxes.get(from)!, boxes.get(to)!, points, columns));
      return { from, to, path, tone: shown.mark.tone };
    }),
  };
}

/** Groups connected nodes together, or dagre would let the edges of unrelated ones cross. */
function byCluster(things: PlanNode[], edges: PlanGraph["edges"]): PlanNode[] {
  const links = [...edges].flatMap(([from, own]) =>
    [...own].flatMap(
      (to) =>
        [
          [from, to],
          [to, from],
        ] as const,
    ),
  );
  const neighbours = groupBy(links, ([id]) => id);
  const clusters = new Map<string, string>();
  for (const { id } of things) {
    const found = new Set(clusters.has(id) ? [] : [id]);
    for (const each of found) {
      clusters.set(each, id);
      for (const [, next] of neighbours.get(each) ?? []) found.add(next);
    }
  }
  return [...groupBy(things, ({ id }) => clusters.get(id)).values()].flat();
}

/** An edge that skips a column passes it in the lane that was left for it. `columns` has each one's width, by its middle. */
function routeOf(start: Box, end: Box, points: Point[], columns: Map<number, number>): Point[] {
  const lanes = points.slice(1, -1).flatMap(({ x, y }) => {
    const half = (columns.get(x) ?? 0) / 2;
    return half > 0 && x > start.x && x < end.x ? [x - half, x + half].map((side) => ({ x: side, y })) : [];
  });
  return [
    { x: start.x + start.width, y: start.y + start.height / 2 },
    ...lanes,
    { x: end.x, y: end.y + end.height / 2 },
  ];
}

function urgency({ mark }: PlanNode): number {
  return ["plain", "busy", "warn", "severe", "bad"].indexOf(mark.tone);
}

function widthOf({ name, mark }: PlanNode): number {
  const letters = Math.max(name.length, mark.label.length);
  return Math.round(Math.min(Math.max(letters * NODE.letter + NODE.padding, NODE.narrowest), NODE.widest));
}

/** A curve that is horizontal at every point, with an arrowhead at the last. */
function curveThrough(points: Point[]): string {
  const steps = points.map(({ x, y }, index) => {
    const before = points[index - 1];
    if (!before) return `M${x} ${y}`;
    const middle = (before.x + x) / 2 - 4;
    return `C${middle} ${before.y} ${middle} ${y} ${x - 8} ${y}h8`;
  });
  return `${steps.join("")}m-6 -4l5 4l-5 4`;
}
