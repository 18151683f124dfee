import { Option } from "commander";
import type { RecipeDocument } from "#config/documents/document.ts";
import { badInput } from "#os/errors.ts";
import { printable, table } from "#report/style.ts";
import type { DocumentOptions, Register } from "../options.ts";
import { documentsIn, GROUPS, withDocuments, withExamples } from "../options.ts";
import { print, printJson } from "../terminal.ts";

interface RecipesOptions extends DocumentOptions {
  json?: boolean;
  yaml?: boolean;
}

export const recipes: Register = (program) => {
  const command = program
    .command("recipes")
    .helpGroup(GROUPS.tools)
    .description("list the recipes that ship with Lightfoot and those that -f gives, or explain one")
    .argument("[recipe]", "a recipe, such as std/timezone");
  withDocuments(command)
    .option("--json", "print JSON")
    .addOption(new Option("--yaml", "print a std/ recipe's document, to copy and change").conflicts("json"))
    .action(async (name: string | undefined, options: RecipesOptions) => {
      const { standardNames, standardRecipe, standardText } = await import("#config/expand/catalog.ts");
      const { firstSentence, recipeJson } = await import("#config/expand/summary.ts");
      const own = ((await documentsIn(options.file, options)) ?? []).filter((each) => each.kind === "Recipe");
      const all = [...own, ...standardNames().map((each) => standardRecipe(each)!)];
      const one = name === undefined ? undefined : await named(name, all);
      if (options.json) return printJson({ version: 1, recipes: (one ? [one] : all).map(recipeJson) });
      if (options.yaml) {
        const text = one && standardText(one.name);
        if (!text)
          throw badInput("--yaml needs the name of a std/ recipe", "List them with lightfoot recipes.");
        return print(text);
      }
      const lines = one
        ? await explained(one)
        : table(all.map((each) => [each.name, printable(firstSentence(each))]));
      print(`${lines.join("\n")}\n`);
    });
  withExamples(command, "recipes", "recipes std/timezone", "recipes std/timezone --yaml > timezone.yaml");
};

async function named(name: string, all: RecipeDocument[]): Promise<RecipeDocument> {
  const recipe = all.find((each) => each.name === name) ?? all.find((each) => each.name === `std/${name}`);
  if (recipe) return recipe;
  const { didYouMean } = await import("#config/documents/nearest.ts");
  const names = all.map((each) => each.name);
  const hint = didYouMean(name, names) ?? didYouMean(`std/${name}`, names);
  throw badInput(
    `there is no recipe ${name}`,
    hint ?? "List them with lightfoot recipes. Give your own with -f.",
  );
}

async function explained({
  name,
  description,
  parameters,
  entries,
  uses,
}: RecipeDocument): Promise<string[]> {
  const { parameterRows } = await import("#config/expand/summary.ts");
  const rows = parameterRows(parameters);
  const required = rows
    .filter((row) => row.isRequired && !row.name.includes("."))
    .map((row) => `${row.name}: ...`);
  const declared = [
    ...uses.map((use) => ({ ...use, what: ["use", use.recipe] })),
    ...entries.map((entry) => ({ ...entry, what: [entry.kind, entry.identity] })),
  ].map(({ what, when, forEach }) => [
    ...what,
    [forEach && "in a loop", when && "on a condition"].filter(Boolean).join(", "),
  ]);
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? ["", title, ...lines.map((line) => `  ${line}`)] : [];
  return [
    name,
    ...(description ? ["", ...description.trim().split("\n")] : []),
    ...section(
      "Parameters:",
      rows.flatMap((row) => [
        `${row.name} (${row.type}; ${row.isRequired ? "required" : row.default ? `default ${row.default}` : "optional"})`,
        ...(row.description ? [`    ${row.description}`] : []),
      ]),
    ),
    ...section("Declares:", table(declared)),
    ...section("In a module's use:", [
      `- { recipe: ${name}${required.length > 0 ? `, with: { ${required.join(", ")} }` : ""} }`,
    ]),
  ].map(printable);
}
