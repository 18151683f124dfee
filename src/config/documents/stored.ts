import { bufferOf } from "#model/bytes.ts";
import { InputError, type Diagnostic } from "#model/diagnostic.ts";
import { objectInJson } from "#model/value.ts";
import { type Document, isMapping, type Mapping } from "./document.ts";
import { parseDrafts } from "./parse.ts";
import { DATA_FIELDS, readDocument, READERS } from "./read-document.ts";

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
  const value = objectInJson(text);
  if (!isMapping(value) || !isMapping(value.metadata))
    throw new InputError([{ message: "a kept document is damaged" }]);
  return checkedDocument(value, `kept ${String(value.kind)}/${String(value.metadata.name)}`, []);
}

/** Checks a document that has no file, and so no lines. Throws an InputError, with any `errors` that were found before. */
function checkedDocument(value: Mapping, file: string, errors: Diagnostic[]): Document {
  const document = readDocument(
    { value, decrypted: value[DECRYPTED] === true, locate: () => ({ file }) },
    errors,
  );
  if (!document || errors.length > 0) throw new InputError(errors);
  return document;
}

type Identity = { name: string; labels?: Record<string, string> };

/** Reads an object of the Kubernetes API. Throws an InputError. */
export function fromObject(kind: Document["kind"], { name, labels }: Identity, body: Mapping): Document {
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
  return checkedDocument(draft.value as Mapping, file, errors);
}
