import { EVENT_ID, type Event, getScalarValue, parseEvents, SCALAR_STYLE } from "js-yaml";
import { firstIndex } from "#formats/core/collections.ts";
import { once } from "#model/once.ts";
import type { Draft, Locator } from "./document.ts";

interface Located {
  /** For a value in a mapping, this is the offset of its key. */
  offset: number;
  /** Where the first line of a `|` block starts. */
  blockOffset?: number;
  isBare?: boolean;
  hasBareKey?: boolean;
  children?: Map<string | number, Located>;
}

/** Finds positions in a whole file, which it parses on first use. A pointer's first step is the document's number. */
export function layoutOf(text: string, file: string): Required<Pick<Draft, "locate" | "isBare">> {
  const root = once((): Located => {
    const events = eventsOf(text);
    return events ? outline(text, events) : { offset: 0 };
  });
  const lineStarts = once(() => [
    0,
    ...Array.from(text.matchAll(/\r?\n|\r/g), (end) => end.index + end[0].length),
  ]);
  const locate: Locator = (pointer, lineInValue) => {
    let node = root();
    if (!node.children) return { file };
    for (const step of pointer) {
      const child = childOf(node, step);
      if (!child) break;
      node = child;
    }
    if (lineInValue !== undefined && node.blockOffset !== undefined)
      return { file, line: lineAt(lineStarts(), node.blockOffset) + lineInValue - 1 };
    const line = lineAt(lineStarts(), node.offset);
    return { file, line, column: node.offset - lineStarts()[line - 1]! + 1 };
  };
  const isBare: Draft["isBare"] = (pointer, part) => {
    const node = pointer.reduce<Located | undefined>(
      (parent, step) => parent && childOf(parent, step),
      root(),
    );
    return (part === "key" ? node?.hasBareKey : node?.isBare) === true;
  };
  return { locate, isBare };
}

/** Follows `<<` merges. `seen` skips a mapping that was searched already, since aliases can repeat it exponentially. */
function childOf(
  { children }: Located,
  step: string | number,
  seen = new Set<unknown>(),
): Located | undefined {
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
  return firstIndex(starts, (start) => start > offset) || 1;
}

/** Undefined for JSON that is not also YAML, such as documents one after another. */
function eventsOf(text: string): Event[] | undefined {
  try {
    return parseEvents(text, {});
  } catch {
    return undefined;
  }
}

function outline(text: string, events: Event[]): Located {
  const anchors = new Map<string, Located>();
  let next = 0;

  function readNode(fallback: number): Located {
    const event = events[next++]!;
    if (event.type === EVENT_ID.DOCUMENT) return readChildren(fallback).get(0) ?? { offset: fallback };
    if (event.type === EVENT_ID.POP) return { offset: fallback };
    const anchor = event.anchorStart < 0 ? undefined : text.slice(event.anchorStart, event.anchorEnd);
    if (event.type === EVENT_ID.ALIAS) return { ...anchors.get(anchor ?? ""), offset: event.anchorStart - 1 };
    const node =
      event.type === EVENT_ID.SCALAR
        ? locatedScalar(event, fallback)
        : {
            offset: event.start,
            children: readChildren(event.start, { keyed: event.type === EVENT_ID.MAPPING }),
          };
    if (anchor !== undefined) anchors.set(anchor, node);
    return node;
  }

  function readChildren(offset: number, { keyed = false } = {}): Map<string | number, Located> {
    const children = new Map<string | number, Located>();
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

  return { offset: 0, children: readChildren(0) };
}

function locatedScalar(event: Extract<Event, { type: typeof EVENT_ID.SCALAR }>, fallback: number): Located {
  const offset = event.valueStart < 0 ? fallback : event.valueStart;
  if (event.style === SCALAR_STYLE.LITERAL_BLOCK) return { offset, blockOffset: offset };
  return { offset, isBare: event.style === SCALAR_STYLE.PLAIN && event.tagStart < 0 };
}
