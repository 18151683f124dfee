import type { Value } from "../../model/value.ts";
import { FormatError } from "../editing.ts";
import { quotedString, rawText } from "../tree/values.ts";

export function dottedKey(keys: string[]): string {
  return keys.map((key) => (/^[\w-]+$/.test(key) ? key : quotedString(key))).join(".");
}

/** On one line. A string keeps the single quotes that it had, where they can hold it. */
export function inline(value: Value, quote?: string): string {
  if (value === null) throw new FormatError("TOML has no null: use remove");
  if (typeof value === "string")
    return quote === "'" && /^[ -&(-~]*$/.test(value) ? `'${value}'` : quotedString(value);
  if (typeof value !== "object") return String(value);
  if (Array.isArray(value)) return `[${value.map((item) => inline(item)).join(", ")}]`;
  const entries = Object.entries(value).map(([key, inner]) => `${dottedKey([key])} = ${inline(inner)}`);
  return (
    rawText(value, "$number") ??
    rawText(value, "$date") ??
    (entries.length > 0 ? `{ ${entries.join(", ")} }` : "{}")
  );
}
