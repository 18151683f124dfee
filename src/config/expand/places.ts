// Names the place of an entry that came from a loop or a recipe.
import type { EntryPlace } from "#model/claim.ts";
import type { ModuleDocument, RecipeDocument } from "../documents/document.ts";
import { positionOf, spell } from "../documents/document.ts";
import type { Pointer } from "../kinds/kind.ts";

/** The document in which the entry is written. */
export function documentAt(module: ModuleDocument, { via }: EntryPlace): ModuleDocument | RecipeDocument {
  return via?.recipe === undefined ? module : module.recipes!.get(via.recipe)!;
}

/** Such as `recipe vhost, recipes.yaml:12; used at site.yaml:8, item 2 "shop"`. A kept document has no lines. */
export function trailOf(
  module: ModuleDocument,
  place: EntryPlace,
  field: Pointer = [],
  lineInValue?: number,
): string {
  const { via, pointer } = place;
  const document = documentAt(module, place);
  const { file, line } = lineInValue
    ? document.locate([...pointer, ...field], lineInValue)
    : positionOf(document, [...pointer, ...field]);
  const where = line === undefined ? `${file}, ${spell(pointer)}` : `${file}:${line}`;
  const own = via?.item === undefined ? where : `${where}, item ${via.item}`;
  if (!via?.use) return own;
  return `recipe ${via.recipe}, ${own}; used ${via.use.via?.use ? "by" : "at"} ${trailOf(module, via.use)}`;
}
