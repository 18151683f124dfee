// `npm run docs` runs this file with --update, which writes the pages.
import { expect, test } from "vitest";
import { commandReference } from "./reference/commands.ts";
import { recipeReference } from "./reference/recipes.ts";
import { fieldReference } from "./reference/fields.ts";

test.each([
  ["command-reference.md", commandReference],
  ["field-reference.md", fieldReference],
  ["recipe-reference.md", recipeReference],
])("docs/%s is up to date; if it is not, run: npm run docs", async (file, generate) => {
  await expect(generate()).toMatchFileSnapshot(`../../docs/${file}`);
});
