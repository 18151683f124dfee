// Writes documents as YAML that a person can read and edit.
import { isUtf8 } from "node:buffer";
import { DEFAULT_SCALAR_STYLE_RULES, dump, DUMP_SCHEMA, type ScalarStyleRule } from "js-yaml";
import { bufferOf, type Bytes, textOf, inMebibytes } from "#model/bytes.ts";
import { type Diagnostic, InputError } from "#model/diagnostic.ts";
import { groupBy } from "#model/group-by.ts";
import { type Mapping, type Document, idOf } from "./document.ts";
import { unquotedTag } from "./scalars.ts";
import { MAX_DOCUMENT_BYTES } from "./limits.ts";
import { parseDrafts } from "./parse.ts";
import { readDocument } from "./read-document.ts";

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

/** Makes a name that Kubernetes accepts too. */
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

/** A block holds tabs as they are, so a text of several lines is quoted only for other invisible characters. */
const quoteInvisibles: ScalarStyleRule = (layout) => {
  const { value } = layout.node;
  if (!value.includes("\n") || /[\x7f-\xa0\u2028\u2029\ufeff\ufffe\uffff]/.test(value))
    DEFAULT_SCALAR_STYLE_RULES.doubleQuoteForInvisibles(layout);
};

export function asYaml(documents: readonly Mapping[]): string {
  // This quotes every value that the reader would take for a typing mistake.
  const schema = DUMP_SCHEMA.withTags(unquotedTag());
  const scalarStyleRules = Object.values({
    ...DEFAULT_SCALAR_STYLE_RULES,
    doubleQuoteForInvisibles: quoteInvisibles,
  });
  return documents
    .map((each) =>
      dump(each, { schema, scalarStyleRules, lineWidth: -1, noRefs: true, quoteStyle: "double" }),
    )
    .join("---\n");
}

/** Writes documents that we made, and reads them as `apply` would. Throws if it would refuse them. */
export function readBack(made: readonly Mapping[]): { text: string; documents: Document[] } {
  const text = asYaml(made);
  if (Buffer.byteLength(text) > MAX_DOCUMENT_BYTES) {
    const message = `the output would be larger than ${inMebibytes(MAX_DOCUMENT_BYTES)}, the limit for a file of documents`;
    throw new InputError([{ message, hint: "Give fewer or smaller files." }]);
  }
  const errors: Diagnostic[] = [];
  const drafts = parseDrafts({ text, file: "output", decrypted: false }, errors);
  // The user has not seen this text, so errors give no line numbers.
  const documents = drafts.flatMap(
    (draft) => readDocument({ ...draft, locate: () => ({ file: "output" }) }, errors) ?? [],
  );
  for (const [id, same] of groupBy(documents, idOf))
    if (same.length > 1)
      errors.push({ message: `${id} would be declared twice`, hint: "Rename one of its sources." });
  if (errors.length > 0) throw invalidOutput(errors);
  return { text, documents };
}

export function invalidOutput(errors: Diagnostic[]): InputError {
  return new InputError(
    errors.map(({ message, hint }) => ({ message: `the output would not be valid: ${message}`, hint })),
  );
}
