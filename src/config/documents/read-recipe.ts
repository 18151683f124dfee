import * as z from "zod";
import { converted, Refusal } from "../kinds/fields.ts";
import { once } from "#model/once.ts";
import type { Envelope, Mapping, RecipeDocument } from "./document.ts";
import { isMapping } from "./document.ts";
import { type Parameter, parameterSchema } from "./parameters.ts";
import type { Reporter } from "./problems.ts";
import { hasSensitive, listFields, readLists, TemplateReader, withoutEmptyFields } from "./read-lists.ts";
import { GLOBALS } from "./variables.ts";

function variableName(): z.ZodType<string> {
  return converted(z.string(), (text) =>
    /^[A-Za-z_][\w-]{0,99}$/.test(text)
      ? text
      : new Refusal("must be named with letters, digits, '-' and '_', starting with a letter"),
  );
}

type Optional<T> = z.ZodOptional<z.ZodType<T>>;

type RecipeFields = {
  description: Optional<string>;
  parameters: Optional<Record<string, Parameter>>;
  vars: Optional<Mapping>;
  requires: Optional<{ that: unknown; message: string }[]>;
};

/** The fields that a Recipe has beside a module's lists. */
export function recipeFields(parameter: z.ZodType<Parameter>, condition: z.ZodType): RecipeFields {
  const requirement = z.strictObject({
    that: condition.describe("An expression, as in `when`."),
    message: z.string().min(1).describe("What the module's status says if it does not hold."),
  });
  return {
    description: z
      .string()
      .optional()
      .describe("What it does. `lightfoot recipes` lists its first sentence."),
    parameters: z
      .record(variableName(), parameter)
      .optional()
      .describe("What a use gives in `with`, by name. Templates read them as `params.NAME`."),
    vars: z
      .record(variableName(), z.unknown())
      .optional()
      .describe("Values that are worked out from the parameters. Templates read them as `vars.NAME`."),
    requires: z.array(requirement).optional().describe("Conditions without which a use blocks its module."),
  };
}

const specSchema = once(() =>
  z.strictObject({ ...recipeFields(parameterSchema(), z.unknown()), ...listFields() }),
);

export function readRecipe(body: Mapping, envelope: Envelope, report: Reporter): RecipeDocument | undefined {
  const spec = withoutEmptyFields(body.spec, specSchema().shape);
  const settings = report.check(specSchema(), isMapping(body.spec) ? spec : (body.spec ?? {}), ["spec"]);
  if (!settings) return undefined;
  const { description = "", parameters: properties = {}, vars = {}, requires = [] } = settings;
  const variables = {
    ...GLOBALS,
    params: { properties },
    vars: { properties: Object.fromEntries(Object.keys(vars).map((name) => [name, {}])) },
  };
  const reader = new TemplateReader(report, ["spec"], variables);
  const defaults = Object.entries(properties)
    .map(
      ([name, parameter]) =>
        [name, reader.value(parameter.default, ["parameters", name, "default"])] as const,
    )
    .filter(([, { templates }]) => templates.length > 0);
  const lists = readLists(spec, variables, report);
  return {
    ...envelope,
    ...lists,
    kind: "Recipe",
    confidential: envelope.confidential || hasSensitive(lists),
    spec,
    description,
    parameters: { properties },
    defaults: new Map(defaults),
    vars: new Map(Object.entries(vars).map(([name, value]) => [name, reader.value(value, ["vars", name])])),
    requires: requires.map(({ that, message }, index) => ({
      when: reader.conditions(that, ["requires", index, "that"]),
      message,
    })),
  };
}
