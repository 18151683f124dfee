import { isUtf8 } from "node:buffer";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { MAX_LINES } from "../documents/limits.ts";
import { Unreadable } from "./unreadable.ts";

/** UTF-8, or what a byte-order mark says. The decoder puts U+FFFD for a bad byte, which must not reach a managed file. */
export function decodeText(bytes: Buffer): string {
  const text = legacyHookDecode(bytes);
  const bad = isUtf8(bytes) ? -1 : text.indexOf("\uFFFD");
  if (bad === -1) return text;
  throw new Unreadable(
    "is not UTF-8 text",
    "Save it as UTF-8.",
    text.slice(0, bad).split("\n", MAX_LINES).length,
  );
}
