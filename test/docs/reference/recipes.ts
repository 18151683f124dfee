// docs/recipe-reference.md, from the recipes in catalog/.
import { standardNames, standardRecipe } from "../../../src/config/expand/catalog.ts";
import { firstSentence, parameterRows } from "../../../src/config/expand/summary.ts";
import { anchorOf, code, NOTICE, page, table } from "./markdown.ts";

function sectionOf({ name, description, parameters }) {
  const rows = parameterRows(parameters).map((row) => [
    code(row.name),
    row.type,
    row.isRequired ? "Required" : row.default === undefined ? "None" : code(row.default),
    row.description,
  ]);
  return [
    `## ${name}`,
    description.trim(),
    rows.length > 0 ? table(["Parameter", "Type", "Default", "Meaning"], rows) : "It has no parameters.",
  ];
}

export function recipeReference() {
  const recipes = standardNames().map(standardRecipe);
  return page(
    NOTICE,
    "# Recipe reference",
    `The recipes that ship with Lightfoot. [Recipes, loops and conditions](recipes.md) shows how to use one, and
${code("lightfoot recipes NAME --yaml")} prints its document.`,
    table(
      ["Recipe", "Does"],
      recipes.map((recipe) => [`[${code(recipe.name)}](#${anchorOf(recipe.name)})`, firstSentence(recipe)]),
    ),
    recipes.map(sectionOf),
  );
}
