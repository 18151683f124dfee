// A pool's set of modules holds the recipes that they use, and no others. So a recipe is tried on a canary and rolled
// back as a module is, and one that no module uses concerns no pool.
import { isMapping, type Mapping } from "#config/documents/document.ts";
import { standardRecipe } from "#config/expand/catalog.ts";

/** A Recipe is among a pool's modules under this prefix. */
export const RECIPE = "Recipe/";

interface Published {
  name: string;
  spec?: Mapping;
}

/**
 * The recipes that the modules use, directly or not, each under the prefix. Those of the catalogue are among them, so a
 * new version of one also goes to the canary first. Any spec may be invalid, and of two with one name the last counts.
 */
export function recipesUsedBy(
  modules: readonly Pick<Published, "spec">[],
  recipes: readonly Published[],
): Published[] {
  const available = new Map(recipes.map((recipe) => [recipe.name, recipe]));
  const names = new Set(modules.flatMap(usesOf));
  const used: Published[] = [];
  for (const name of names) {
    const recipe = available.get(name) ?? standardRecipe(name);
    if (!recipe) continue;
    used.push({ name: RECIPE + name, spec: recipe.spec });
    for (const inner of usesOf(recipe)) names.add(inner);
  }
  return used;
}

function usesOf({ spec }: Pick<Published, "spec">): string[] {
  const uses: unknown[] = Array.isArray(spec?.use) ? spec.use : [];
  return uses.flatMap((use) => (isMapping(use) && typeof use.recipe === "string" ? use.recipe : []));
}
