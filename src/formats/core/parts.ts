import { createHash } from "node:crypto";
import type { Syntax, Part } from "#model/part.ts";
import { canonicalJson } from "#model/value.ts";
import { memoized } from "./collections.ts";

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
    case "match":
      return `match:${part.pattern}`;
  }
}

/** Names a part without its value: an item or a line can hold a secret. */
export function describePart(format: Syntax, part: Part): string {
  if (part.type === "line") return "(line)";
  if (part.type === "match") return "(matching lines)";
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

/** A part's id in the stored memory. Items, lines and patterns are hashed, since each may be a secret. */
export const memoryId = memoized((part: Part): string => {
  if (part.type === "key" || part.type === "block") return partId(part);
  const id = partId(part.type === "line" ? { ...part, line: part.line.trimEnd() } : part);
  return createHash("sha256").update(id).digest("base64url").slice(0, 22);
});

/** FNV-1a, which is enough to tell places in one file apart, and is cheap enough to run on every line. */
export function label(text: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++)
    hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return hash >>> 2;
}

export function lineLabel(line: string): number {
  return label(line.trimEnd());
}
