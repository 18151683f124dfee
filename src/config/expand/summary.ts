// What `lightfoot recipes` and the reference tell of a recipe.
import type { Mapping, RecipeDocument } from "../documents/document.ts";
import { isRequired, type Parameter } from "../documents/parameters.ts";

export interface ParameterRow {
  /** Such as `admins[].name`. */
  name: string;
  type: string;
  isRequired: boolean;
  /** As it would be written. */
  default?: string;
  description: string;
}

export function firstSentence({ description }: RecipeDocument): string {
  return /^.*?(?<!\be\.g|\bi\.e)\.(?= |$)|^.*/.exec(oneLine(description))![0];
}

function oneLine(text = ""): string {
  return text.trim().replace(/\s+/g, " ");
}

/** The required parameters first. The keys inside one follow it. */
export function parameterRows(owner: Parameter, prefix = ""): ParameterRow[] {
  return Object.entries(owner.properties ?? {})
    .toSorted(([a], [b]) => Number(isRequired(b, owner)) - Number(isRequired(a, owner)))
    .flatMap(([key, parameter]) => {
      const name = prefix + key;
      const { items, additionalProperties: others } = parameter;
      const row: ParameterRow = {
        name,
        type: typeOf(parameter),
        isRequired: isRequired(key, owner),
        default: (parameter.default ?? null) === null ? undefined : written(parameter.default),
        description: oneLine(parameter.description),
      };
      return [
        row,
        ...parameterRows(parameter, `${name}.`),
        ...parameterRows(items ?? {}, `${name}[].`),
        ...parameterRows(typeof others === "object" ? others : {}, `${name}.NAME.`),
      ];
    });
}

function written(value: unknown): string {
  return typeof value === "string" && /^\S(.*\S)?$/.test(value) ? value : JSON.stringify(value);
}

function typeOf({ type = [], enum: values, items }: Parameter): string {
  if (values) return values.map(written).join(" | ");
  const names = [type].flat().map((each) => (each === "array" && items ? `array of ${typeOf(items)}` : each));
  return names.join(" | ") || "any";
}

/** The parameters are as the recipe declares them, in JSON Schema's words. */
export function recipeJson(recipe: RecipeDocument): Mapping {
  const { name, description, parameters, spec } = recipe;
  const required = Object.keys(parameters.properties!).filter((each) => isRequired(each, parameters));
  return { name, description: description.trim(), parameters: spec.parameters ?? {}, required };
}
