import { createHash } from "node:crypto";
import type { Part } from "../../model/part.ts";
import { partId } from "../parts.ts";
import { memoized } from "./collections.ts";

/** Names a part in the memory, which must not hold an item or a line: either may be a secret. */
export const memoryId = memoized((part: Part): string => {
  if (part.type === "key" || part.type === "block") return partId(part);
  const id = partId(part.type === "line" ? { ...part, line: part.line.trimEnd() } : part);
  return createHash("sha256").update(id).digest("base64url").slice(0, 22);
});

/** FNV-1a. It tells a place from the others in a file, and is cheap enough for every line. */
export function label(text: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++)
    hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return hash >>> 2;
}
