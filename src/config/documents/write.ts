// Documents as a person would have written them.
import { isUtf8 } from "node:buffer";
import { dump, DUMP_SCHEMA } from "js-yaml";
import { bufferOf, type Bytes, textOf } from "../../model/bytes.ts";
import type { Mapping } from "./document.ts";
import { unquotedTag } from "./scalars.ts";

const BASE64_LINE = /.{1,76}/g;

/** Without the fields that are undefined, or empty lists. */
export function compact(mapping: Mapping): Mapping {
  const isGiven = (value: unknown): boolean =>
    value !== undefined && (!Array.isArray(value) || value.length > 0);
  return Object.fromEntries(Object.entries(mapping).filter(([, value]) => isGiven(value)));
}

export function ourDocument(
  kind: string,
  name: string,
  labels: Record<string, string>,
  spec: Mapping,
): Mapping {
  const metadata = Object.keys(labels).length > 0 ? { name, labels } : { name };
  return { apiVersion: "lightfoot.dev/v1", kind, metadata, spec: compact(spec) };
}

/** A name that a cluster would take too. */
export function documentName(text: string): string {
  const name = text.toLowerCase().replace(/[^a-z0-9.]+/g, "-");
  return name.slice(0, 200).replace(/^[.-]+|[.-]+$/g, "") || "imported";
}

/** Undefined unless the bytes are text that a person could read. */
export function readableText(bytes: Bytes): string | undefined {
  // oxlint-disable-next-line no-control-regex
  return /[\0-\x08\x0e-\x1a\x1c-\x1f]/.test(bytes) || !isUtf8(bufferOf(bytes)) ? undefined : textOf(bytes);
}

/** The field of a file's entry that holds these bytes. */
export function contentField(bytes: Bytes): Mapping {
  const content = readableText(bytes);
  if (content !== undefined) return { content };
  return { base64: bufferOf(bytes).toString("base64").replace(BASE64_LINE, "$&\n") };
}

export function octal(mode: number): string {
  return `0${mode.toString(8).padStart(3, "0")}`;
}

export function asYaml(documents: readonly Mapping[]): string {
  // So that what we would doubt is put in quotes.
  const schema = DUMP_SCHEMA.withTags(unquotedTag());
  return documents
    .map((each) => dump(each, { schema, lineWidth: -1, noRefs: true, quoteStyle: "double" }))
    .join("---\n");
}
