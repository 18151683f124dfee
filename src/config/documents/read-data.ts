import { decodeBase64 } from "../kinds/base64.ts";
import { Refusal } from "../kinds/fields.ts";
import { type Bytes, bytesOfText } from "../../model/bytes.ts";
import type { DataDocument, Envelope, Mapping } from "./document.ts";
import { isMapping, spell } from "./pointer.ts";
import type { Reporter } from "./reporter.ts";

/** As in Kubernetes, a key of `stringData` wins over the same key of `data`. */
export const DATA_FIELDS = {
  Secret: { encoded: "data", plain: "stringData" },
  ConfigMap: { encoded: "binaryData", plain: "data" },
} as const;

export function readData(
  kind: DataDocument["kind"],
  body: Mapping,
  envelope: Envelope,
  report: Reporter,
): DataDocument {
  const { encoded, plain } = DATA_FIELDS[kind];
  const data = new Map<string, Bytes>();
  for (const field of [encoded, plain]) {
    const values = body[field] ?? {};
    if (!isMapping(values)) report.say([field], `${field} must be a mapping of keys to values`);
    for (const [key, value] of Object.entries(isMapping(values) ? values : {})) {
      const bytes = readValue(key, value, field === encoded ? plain : undefined);
      // A slip of punctuation turns part of a password into a key, so only the line names it.
      const subject = envelope.confidential ? `this key of ${field}` : spell([field, key]);
      if (bytes instanceof Refusal) report.say([field, key], `${subject} ${bytes.message}`, bytes.hint);
      else data.set(key, bytes);
    }
  }
  return { ...envelope, kind, data: new Map([...data].toSorted(([a], [b]) => (a < b ? -1 : 1))) };
}

function readValue(key: string, value: unknown, plainField: string | undefined): Bytes | Refusal {
  if (!/^[\w.-]{1,253}$/.test(key))
    return new Refusal(
      "must be named with letters, digits, '-', '_' and '.'",
      "Put a space after the colon.",
    );
  if (typeof value !== "string" && typeof value !== "number" && typeof value !== "boolean")
    return new Refusal(
      "must have text as its value",
      'Put the value in quotes, or write "" for an empty one.',
    );
  if (plainField === undefined) return bytesOfText(String(value));
  return decodeBase64(String(value)) ?? new Refusal("is not base64", `Plain text goes in ${plainField}.`);
}
