import { bufferOf } from "#model/bytes.ts";
import { InputError, type Diagnostic } from "#model/diagnostic.ts";
import { objectInJson } from "#model/value.ts";
import {
  type Document,
  isMapping,
  type Mapping,
  type RecipeDocument,
  withRecipes,
  withSortedKeys,
} from "./document.ts";
import { parseDrafts } from "./parse.ts";
import { DATA_FIELDS, readDocument, READERS } from "./read-document.ts";

const DECRYPTED = "x-decrypted";
const RECIPES = "x-recipes";

/** The document as JSON. Its keys were put in order when it was parsed, so equal documents give equal text. */
export function storedForm(document: Document): string {
  return JSON.stringify(storedObject(document));
}

function storedObject(document: Document, name = document.name): Mapping {
  const { kind, labels, decrypted } = document;
  const head = { apiVersion: READERS[kind].apiVersion, kind, metadata: { name, labels } };
  return { ...head, [DECRYPTED]: decrypted || undefined, ...bodyOf(document) };
}

function bodyOf(document: Document): Mapping {
  if (document.kind === "Module" && document.recipes) {
    const recipes = Array.from(document.recipes, ([name, recipe]) => [
      name,
      storedObject(recipe, name.replace("/", "-")),
    ]);
    return { spec: document.spec, [RECIPES]: withSortedKeys(Object.fromEntries(recipes)) };
  }
  if (!("data" in document)) return { spec: document.spec };
  const encoded = Array.from(document.data, ([key, bytes]) => [key, bufferOf(bytes).toString("base64")]);
  return { [DATA_FIELDS[document.kind].encoded]: Object.fromEntries(encoded) };
}

export function fromStored(text: string): Document {
  const value = objectInJson(text);
  if (!isMapping(value) || !isMapping(value.metadata))
    throw new InputError([{ message: "a kept document is damaged" }]);
  const document = checkedDocument(value, `kept ${String(value.kind)}/${String(value.metadata.name)}`, []);
  if (document.kind !== "Module" || !isMapping(value[RECIPES])) return document;
  const recipes = Object.entries(value[RECIPES]).map(([name, stored]) => {
    const recipe = checkedDocument(stored as Mapping, `kept Recipe/${name}`, []) as RecipeDocument;
    return [name, { ...recipe, name }] as const;
  });
  return withRecipes(document, new Map(recipes));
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
