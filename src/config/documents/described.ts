// The whole `spec` of a Module and of a Recipe, for the JSON Schema and the reference. Documents are checked entry by
// entry instead, since an entry may be a template.
import * as z from "zod";
import { condition, controlFields, flag } from "../kinds/fields.ts";
import { KINDS } from "../kinds/index.ts";
import { parameterFields } from "./parameters.ts";
import { schemaOf } from "./problems.ts";
import { settingFields } from "./read-module.ts";
import { recipeFields } from "./read-recipe.ts";

function describedLists(): z.ZodRawShape {
  const use = z.strictObject({
    recipe: z.string().describe("The name of a Recipe, or `std/NAME` for one that ships with Lightfoot."),
    with: z
      .union([z.record(z.string(), z.unknown()), z.string()])
      .nullish()
      .describe("Its parameters' values, which are templates. Or one template that gives them all."),
    sensitive: flag().optional().describe("Makes each of its entries sensitive."),
    ...controlFields(),
  });
  const lists = Object.entries(KINDS).map(([field, kind]) => {
    const list = z.array(kind.bare ? z.union([z.string(), schemaOf(kind)]) : schemaOf(kind));
    return [
      field,
      (kind.short ? z.union([kind.short.schema(), list]) : list).describe(kind.description).optional(),
    ];
  });
  return {
    use: z.array(use).describe("Recipes, whose entries join this module.").optional(),
    ...Object.fromEntries(lists),
  };
}

export function describedModuleSpec(): z.ZodType {
  const when = condition()
    .describe("A condition. Where it does not hold, the module is left out.")
    .optional();
  return z.strictObject({ when, ...settingFields(), ...describedLists() });
}

export function describedRecipeSpec(): z.ZodType {
  const parameter = parameterFields(z.record(z.string(), z.unknown()));
  return z.strictObject({ ...recipeFields(parameter, condition()), ...describedLists() });
}
