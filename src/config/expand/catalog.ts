// The recipes that ship with Lightfoot, in catalog/recipes.
import { type Diagnostic, InputError } from "#model/diagnostic.ts";
import { loadCatalog } from "#model/library.ts";
import { once } from "#model/once.ts";
import type { RecipeDocument } from "../documents/document.ts";
import { parseDrafts } from "../documents/parse.ts";
import { readDocument } from "../documents/read-document.ts";

const PREFIX = "std/";

export function isStandard(name: string): boolean {
  return name.startsWith(PREFIX);
}

/** They are read like a user's, and only when used, so that errors have their lines. */
const shipped = once(() => {
  const files = loadCatalog("recipes") as { name: string; text: string }[];
  return new Map(
    files.map(({ name, text }) => [PREFIX + name, { text, read: once(() => read(PREFIX + name, text)) }]),
  );
});

function read(name: string, text: string): RecipeDocument {
  const errors: Diagnostic[] = [];
  const [draft] = parseDrafts({ text, file: `${name}.yaml`, decrypted: false }, errors);
  const document = draft && readDocument(draft, errors);
  if (document?.kind !== "Recipe" || errors.length > 0) throw new InputError(errors);
  return { ...document, name };
}

export function standardNames(): string[] {
  return [...shipped().keys()];
}

export function standardRecipe(name: string): RecipeDocument | undefined {
  return isStandard(name) ? shipped().get(name)?.read() : undefined;
}

export function standardText(name: string): string | undefined {
  return shipped().get(name)?.text;
}
