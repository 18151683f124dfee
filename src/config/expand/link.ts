// A module carries its own copy of the recipes that it uses. So a kept module expands as it did when it was applied,
// whatever the catalogue of a later version holds, and a rollback brings back the recipes of its time.
import { type Diagnostic, InputError } from "#model/diagnostic.ts";
import { distinctBy } from "#model/distinct.ts";
import { oncePer } from "#model/once.ts";
import type { Document, ModuleDocument, RecipeDocument, Use } from "../documents/document.ts";
import { placeOf, withRecipes } from "../documents/document.ts";
import { MAX_RECIPE_DEPTH } from "../documents/limits.ts";
import { didYouMean } from "../documents/nearest.ts";
import { Reporter } from "../documents/problems.ts";
import { problemsOfDefaults, problemsOfUse } from "./arguments.ts";
import { isStandard, standardNames, standardRecipe } from "./catalog.ts";

/** By the name that `use` gives. */
export type Recipes = ReadonlyMap<string, RecipeDocument>;

export function recipesIn(documents: readonly Document[]): Recipes {
  return new Map(documents.flatMap((each) => (each.kind === "Recipe" ? [[each.name, each]] : [])));
}

/** The documents, with each module linked to the Recipes among them. Throws an InputError. */
export const linked = oncePer((documents: Document[]): Document[] => {
  const linker = new Linker(recipesIn(documents));
  const all = documents.map((each) => (each.kind === "Module" && !each.recipes ? linker.link(each) : each));
  linker.throwErrors();
  return all;
});

/** Finds the recipes of modules, and checks all that can be checked of a use with no machine. */
export class Linker {
  readonly #available: Recipes;
  readonly #errors: Diagnostic[] = [];
  /** For each recipe that has been checked: all that it uses, and how deep they nest. */
  readonly #checked = new Map<RecipeDocument, { recipes: Recipes; depth: number }>();

  /** A name under `std/` that is not `available` is read from the catalogue. */
  constructor(available: Recipes) {
    this.#available = available;
  }

  link(module: ModuleDocument): ModuleDocument {
    return module.uses.length === 0 ? module : withRecipes(module, this.#visit(module, []).recipes);
  }

  /** For a recipe that no module may use. */
  check(recipe: RecipeDocument): void {
    this.#enter(recipe, []);
  }

  throwErrors(): void {
    if (this.#errors.length > 0) throw new InputError(distinctBy(this.#errors, ({ message }) => message));
  }

  #enter(recipe: RecipeDocument, chain: RecipeDocument[]): { recipes: Recipes; depth: number } {
    const known = this.#checked.get(recipe);
    if (known) return known;
    const report = new Reporter(`Recipe/${recipe.name}`, recipe.locate, recipe.decrypted);
    for (const problem of problemsOfDefaults(recipe)) report.problem(["spec", "parameters"], problem);
    this.#errors.push(...report.errors);
    const found = this.#visit(recipe, [...chain, recipe]);
    this.#checked.set(recipe, found);
    return found;
  }

  #visit(
    user: ModuleDocument | RecipeDocument,
    chain: RecipeDocument[],
  ): { recipes: Recipes; depth: number } {
    const report = new Reporter(`${user.kind}/${user.name}`, user.locate, user.decrypted);
    const recipes = new Map<string, RecipeDocument>();
    let depth = 0;
    for (const use of user.uses) {
      if (report.isFull) break;
      const recipe = this.#recipeOf(use, chain, report);
      if (!recipe) continue;
      for (const { parameter, ...problem } of problemsOfUse(use, recipe)) {
        const at = placeOf(recipe, ["spec", "parameters", ...(parameter === undefined ? [] : [parameter])]);
        const message = `${problem.message} (recipe ${recipe.name}, ${at})`;
        report.problem(use.pointer, { ...problem, message }, { sensitive: use.sensitive });
      }
      if (recipes.has(use.recipe)) continue;
      const inner = chain.length < MAX_RECIPE_DEPTH ? this.#enter(recipe, chain) : undefined;
      if (!inner || chain.length + inner.depth >= MAX_RECIPE_DEPTH) {
        report.say(use.pointer, `recipes are nested more than ${MAX_RECIPE_DEPTH} deep`, "Use fewer levels.");
        continue;
      }
      depth = Math.max(depth, inner.depth + 1);
      for (const [name, each] of [[use.recipe, recipe] as const, ...inner.recipes]) recipes.set(name, each);
    }
    this.#errors.push(...report.errors);
    return { recipes, depth };
  }

  #recipeOf(
    { recipe: name, pointer }: Use,
    chain: RecipeDocument[],
    report: Reporter,
  ): RecipeDocument | undefined {
    const recipe = this.#available.get(name) ?? standardRecipe(name);
    const at = [...pointer, "recipe"];
    if (recipe && !chain.includes(recipe)) return recipe;
    if (recipe) {
      const cycle = chain.slice(chain.indexOf(recipe)).map((each, index, all) => {
        const next = each.uses.find((use) => use.recipe === (all[index + 1] ?? recipe).name)!;
        return `${each.name} (${placeOf(each, next.pointer)}) uses ${next.recipe}`;
      });
      report.say(
        at,
        `recipes form a cycle: ${cycle.join(", ")}`,
        "Move what they share into a recipe of its own.",
      );
    } else {
      const known = [...this.#available.keys(), ...standardNames()];
      const guess = known.includes(`std/${name}`) ? `Did you mean std/${name}?` : didYouMean(name, known);
      const hint = isStandard(name) ? "List them with lightfoot recipes." : "Give its file too, with -f.";
      report.say(at, `there is no recipe ${name}`, guess ?? hint);
    }
    return undefined;
  }
}
