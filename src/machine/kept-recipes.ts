// A Recipe is not kept by itself, but inside each module that uses it.
import { diagnostic, type Document, type ModuleDocument, positionOf } from "#config/documents/document.ts";
import { isStandard } from "#config/expand/catalog.ts";
import { Linker, recipesIn } from "#config/expand/link.ts";
import type { Diagnostic } from "#model/diagnostic.ts";
import type { Documents } from "./kept.ts";

interface KeptModules {
  names: string[];
  /** Undefined for one that is damaged. */
  read(name: string): ModuleDocument | undefined;
}

/**
 * Links the given modules, and adds each kept module that a given Recipe changes. A given module takes the `std/`
 * recipes of this version, and a kept one stays with those that it has. Throws an InputError.
 */
export function withRecipesLinked(
  given: Document[],
  kept: KeptModules,
  { prune }: { prune?: boolean },
): Document[] {
  const recipes = recipesIn(given);
  const modules = given.filter((each) => each.kind === "Module");
  const uses = [...modules, ...recipes.values()].flatMap((each) => each.uses);
  if (recipes.size === 0 && uses.length === 0) return given;

  const isGiven = (name: string): boolean => modules.some((module) => module.name === name);
  const needsKept = uses.some(({ recipe }) => !isStandard(recipe) && !recipes.has(recipe));
  const users = kept.names
    .filter((name) => needsKept || (recipes.size > 0 && !prune && !isGiven(name)))
    .flatMap((name) => kept.read(name) ?? [])
    .filter((module) => module.recipes)
    // A module that waits for its release may have an older copy, so that of a given one counts last.
    .toSorted((a, b) => Number(isGiven(a.name)) - Number(isGiven(b.name)));
  const known = users.flatMap((module) => [...module.recipes!].filter(([name]) => !isStandard(name)));

  const linker = new Linker(new Map([...known, ...recipes]));
  const documents = given.flatMap((each): Document | [] =>
    each.kind === "Module" ? linker.link(each) : each.kind === "Recipe" ? [] : each,
  );
  linker.throwErrors();
  for (const module of prune ? [] : users) {
    if (isGiven(module.name) || ![...module.recipes!.keys()].some((name) => recipes.has(name))) continue;
    const again = new Linker(new Map([...known, ...module.recipes!, ...recipes]));
    documents.push(again.link(module));
    again.throwErrors();
  }
  return documents;
}

/** Whoever gives a Recipe with no module may expect the machine to remember it, as it does a Secret. */
export function unusedRecipes(given: readonly Document[], wanted: Documents): Diagnostic[] {
  if (given.some(({ kind }) => kind === "Module")) return [];
  const isUsed = (name: string): boolean =>
    [...wanted.values()].some(({ document }) => document.kind === "Module" && document.recipes?.has(name));
  return [...recipesIn(given).values()]
    .filter(({ name }) => !isUsed(name))
    .map((recipe) =>
      diagnostic(
        positionOf(recipe, ["metadata", "name"]),
        `no module uses Recipe/${recipe.name}, so it is not kept`,
        "Give it together with a module that uses it.",
      ),
    );
}
