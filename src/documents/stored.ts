import { bufferOf } from "../model/bytes.ts";
import { type Diagnostic, InputError } from "../model/diagnostic.ts";
import type { Metadata } from "../model/kube-object.ts";
import type { Document, Mapping } from "./document.ts";
import { parseDrafts } from "./parse.ts";
import { isMapping } from "./pointer.ts";
import { DATA_FIELDS } from "./read-data.ts";
import { readDocument, READERS } from "./read-document.ts";

const DECRYPTED = "x-decrypted";

/** The document as JSON. Its keys were put in order when it was parsed, so equal documents give equal text. */
export function storedForm(document: Document): string {
  const { kind, name, labels, decrypted } = document;
  const head = { apiVersion: READERS[kind].apiVersion, kind, metadata: { name, labels } };
  return JSON.stringify({ ...head, [DECRYPTED]: decrypted || undefined, ...bodyOf(document) });
}

function bodyOf(document: Document): Mapping {
  if (!("data" in document)) return { spec: document.spec };
  const encoded = Array.from(document.data, ([key, bytes]) => [key, bufferOf(bytes).toString("base64")]);
  return { [DATA_FIELDS[document.kind].encoded]: Object.fromEntries(encoded) };
}

export function fromStored(text: string): Document {
  const value = parseMapping(text);
  if (!value || !isMapping(value.metadata)) throw new InputError([{ message: "a kept document is damaged" }]);
  return checked(value, `kept ${String(value.kind)}/${String(value.metadata.name)}`, []);
}

/** Reads an object of the Kubernetes API. Throws an InputError. */
export function fromObject(kind: Document["kind"], { name, labels }: Metadata, body: Mapping): Document {
  const file = `${kind}/${name}`;
  const text = JSON.stringify({
    apiVersion: READERS[kind].apiVersion,
    kind,
    metadata: { name, labels },
    ...body,
  });
  const errors: Diagnostic[] = [];
  const [draft] = parseDrafts({ text, file, decrypted: false }, errors);
  if (!draft) throw new InputError(errors);
  return checked(draft.value as Mapping, file, errors);
}

function checked(value: Mapping, file: string, errors: Diagnostic[]): Document {
  const document = readDocument(
    { value, decrypted: value[DECRYPTED] === true, locate: () => ({ file }) },
    errors,
  );
  if (!document || errors.length > 0) throw new InputError(errors);
  return document;
}

function parseMapping(text: string): Mapping | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isMapping(value) ? value : undefined;
  } catch {
    // The parser's message quotes the text.
    return undefined;
  }
}
