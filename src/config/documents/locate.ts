import { EVENT_ID, type Event, getScalarValue, parseEvents, SCALAR_STYLE } from "js-yaml";
import { once } from "../../model/once.ts";
import type { Draft, Locator } from "./document.ts";

interface Spot {
  /** Of the key, for a value that has one. */
  offset: number;
  /** Where the first line of a `|` block starts. */
  blockOffset?: number;
  isBare?: boolean;
  hasBareKey?: boolean;
  children?: Map<string | number, Spot>;
}

/** For a whole file: a pointer's first step is the number of the document. */
export function layoutOf(text: string, file: string): Required<Pick<Draft, "locate" | "isBare">> {
  const root = once((): Spot => {
    const events = eventsOf(text);
    return events ? outline(text, events) : { offset: 0 };
  });
  const lineStarts = once(() => [
    0,
    ...Array.from(text.matchAll(/\r?\n|\r/g), (end) => end.index + end[0].length),
  ]);
  const locate: Locator = (pointer, lineInValue) => {
    let spot = root();
    if (!spot.children) return { file };
    for (const step of pointer) {
      const child = childOf(spot, step);
      if (!child) break;
      spot = child;
    }
    if (lineInValue !== undefined && spot.blockOffset !== undefined)
      return { file, line: lineAt(lineStarts(), spot.blockOffset) + lineInValue - 1 };
    const line = lineAt(lineStarts(), spot.offset);
    return { file, line, column: spot.offset - lineStarts()[line - 1]! + 1 };
  };
  const isBare: Draft["isBare"] = (pointer, part) => {
    const spot = pointer.reduce<Spot | undefined>((parent, step) => parent && childOf(parent, step), root());
    return (part === "key" ? spot?.hasBareKey : spot?.isBare) === true;
  };
  return { locate, isBare };
}

/** `seen` are the mappings that have been tried: aliases can merge one along very many ways. */
function childOf({ children }: Spot, step: string | number, seen = new Set<unknown>()): Spot | undefined {
  const own = children?.get(step);
  const merged = children?.get("<<");
  if (own || !merged?.children || seen.has(children)) return own;
  seen.add(children);
  for (const source of merged.children.has(0) ? merged.children.values() : [merged]) {
    const child = childOf(source, step, seen);
    if (child) return child;
  }
  return undefined;
}

function lineAt(starts: number[], offset: number): number {
  let [low, high] = [0, starts.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (starts[middle]! <= offset) low = middle;
    else high = middle;
  }
  return low + 1;
}

/** Undefined for the little that JSON allows and YAML does not. */
function eventsOf(text: string): Event[] | undefined {
  try {
    return parseEvents(text, {});
  } catch {
    return undefined;
  }
}

function outline(text: string, events: Event[]): Spot {
  const anchors = new Map<string, Spot>();
  let next = 0;

  function readNode(fallback: number): Spot {
    const event = events[next++]!;
    if (event.type === EVENT_ID.DOCUMENT) return readChildren(fallback, false).get(0) ?? { offset: fallback };
    if (event.type === EVENT_ID.POP) return { offset: fallback };
    const anchor = event.anchorStart < 0 ? undefined : text.slice(event.anchorStart, event.anchorEnd);
    if (event.type === EVENT_ID.ALIAS) return { ...anchors.get(anchor ?? ""), offset: event.anchorStart - 1 };
    const spot =
      event.type === EVENT_ID.SCALAR
        ? scalarSpot(event, fallback)
        : { offset: event.start, children: readChildren(event.start, event.type === EVENT_ID.MAPPING) };
    if (anchor !== undefined) anchors.set(anchor, spot);
    return spot;
  }

  function readChildren(offset: number, keyed: boolean): Map<string | number, Spot> {
    const children = new Map<string | number, Spot>();
    for (let event = events[next]; event && event.type !== EVENT_ID.POP; event = events[next]) {
      const first = readNode(offset);
      const key = keyed && event.type === EVENT_ID.SCALAR ? getScalarValue(text, event) : children.size;
      children.set(
        key,
        keyed ? { ...readNode(offset), offset: first.offset, hasBareKey: first.isBare } : first,
      );
    }
    next++;
    return children;
  }

  return { offset: 0, children: readChildren(0, false) };
}

function scalarSpot(event: Extract<Event, { type: typeof EVENT_ID.SCALAR }>, fallback: number): Spot {
  const offset = event.valueStart < 0 ? fallback : event.valueStart;
  if (event.style === SCALAR_STYLE.LITERAL_BLOCK) return { offset, blockOffset: offset };
  return { offset, isBare: event.style === SCALAR_STYLE.PLAIN && event.tagStart < 0 };
}
