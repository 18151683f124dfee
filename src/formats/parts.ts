import type { FormatName, Part } from "../model/part.ts";
import { canonicalJson } from "../model/value.ts";

/** Stored in the ledger, so it must never change. */
export function partId(part: Part): string {
  switch (part.type) {
    case "key":
      return `key:${JSON.stringify(part.path)}`;
    case "item":
      return `item:${JSON.stringify(part.path)}:${canonicalJson(part.item)}`;
    case "line":
      return `line:${part.line}`;
    case "block":
      return `block:${part.name}`;
  }
}

/** Names a part without its value: an item or a line can hold a secret. */
export function describePart(format: FormatName, part: Part): string {
  if (part.type === "line") return "(line)";
  if (part.type === "block") return `(block ${part.name})`;
  // The second part of a host's path is its address family.
  return (format === "hosts" ? part.path.slice(0, 1) : part.path).join(".");
}

/** Whether two distinct parts cover some of the same text, so that they cannot both be owned. */
export function overlap(a: Part, b: Part): boolean {
  if (!("path" in a && "path" in b)) return false;
  if (!startsWith(a.path, b.path) && !startsWith(b.path, a.path)) return false;
  return a.path.length !== b.path.length || a.type !== b.type;
}

export function startsWith(path: string[], prefix: string[]): boolean {
  return prefix.length <= path.length && prefix.every((name, index) => name === path[index]);
}
