// Checks what a use gives against a recipe's parameters, and fills in the defaults.
import { sameValue } from "#model/value.ts";
import { isMapping, type Mapping, type RecipeDocument, type Use } from "../documents/document.ts";
import { Binary } from "../documents/liquid.ts";
import { isClosed, isRequired, type Parameter, type ParameterType } from "../documents/parameters.ts";
import { alternatives, mustBe, type Problem, unknownField } from "../documents/problems.ts";
import { flagOf } from "../kinds/fields.ts";
import type { Pointer } from "../kinds/kind.ts";
import { type Cell, listOf, mappingOf } from "./cells.ts";

const TYPE_NAMES: Record<ParameterType, string> = {
  string: "text",
  integer: "a whole number",
  number: "a number",
  boolean: "true or false",
  array: "a list",
  object: "a mapping",
};

/** Reads a value without counting as its user. One that is not known yet is not checked. */
export type Look = (cell: Cell, field: Pointer) => { value: unknown; isKnown: boolean };

export class ArgumentChecker {
  readonly problems: Problem[] = [];
  readonly #look: Look;

  constructor(look: Look) {
    this.#look = look;
  }

  /** The value with its defaults filled in. Reading a part of it still reads only that part of `cell`. */
  conform(parameter: Parameter, cell: Cell, field: Pointer): Cell {
    const { value: given, isKnown } = this.#look(cell, field);
    if (!isKnown) return cell;
    const types = parameter.type === undefined ? undefined : [parameter.type].flat();
    const value = types && !types.some((type) => hasType(given, type)) ? respelled(given, types) : given;
    const message =
      types && value === undefined
        ? mustBe(
            types.map((type) => TYPE_NAMES[type]),
            given ?? null,
          )
        : breach(parameter, value);
    if (message !== undefined) {
      this.problems.push({
        field,
        message,
        hint: hintFor(parameter, value === undefined ? given : undefined),
      });
      return cell;
    }
    const { items, properties, additionalProperties, propertyNames } = parameter;
    let whole: unknown;
    if (Array.isArray(value) && items) {
      const list: unknown[] = value;
      whole = listOf(
        Array.from({ length: list.length }, (_, at) => this.conform(items, () => list[at], [...field, at])),
      );
    } else if (isMapping(value) && (properties ?? additionalProperties ?? propertyNames) !== undefined)
      whole = mappingOf(
        this.members(parameter, value, field),
        isClosed(parameter) ? undefined : () => Object.keys(value),
      );
    else return value === given ? cell : () => (cell(), value);
    return () => whole;
  }

  /** An optional key that is left out gets null. So does one of `later`, whose default the caller works out. */
  members(
    owner: Parameter,
    given: Mapping,
    base: Pointer,
    later?: ReadonlyMap<string, unknown>,
  ): Map<string, Cell | null> {
    const { properties = {}, additionalProperties: others, propertyNames } = owner;
    const members = new Map<string, Cell | null>();
    for (const key of Object.keys(given)) {
      if (Object.hasOwn(properties, key)) continue;
      const field = [...base, key];
      if (isClosed(owner))
        this.problems.push(unknownKey(field, Object.keys(properties), later !== undefined));
      const message = propertyNames && breach(propertyNames, key);
      if (message)
        this.problems.push({ field, message: `has a name that ${message}`, hint: hintFor(propertyNames) });
      members.set(
        key,
        this.conform(typeof others === "object" ? others : {}, () => given[key], field),
      );
    }
    for (const [key, parameter] of Object.entries(properties)) {
      const [field, cell] = [[...base, key], (): unknown => given[key]];
      if (Object.hasOwn(given, key) && (this.#look(cell, field).value ?? null) !== null)
        members.set(key, this.conform(parameter, cell, field));
      else if ((parameter.default ?? null) !== null && !later?.has(key))
        members.set(
          key,
          this.conform(parameter, () => parameter.default, field),
        );
      else {
        if (isRequired(key, owner))
          this.problems.push({ field, message: "is required", hint: hintFor(parameter) });
        members.set(key, null);
      }
    }
    return members;
  }
}

function unknownKey(field: Pointer, known: string[], isParameter: boolean): Problem {
  const problem = unknownField(field, known);
  if (!isParameter) return problem;
  const listing = known.length > 0 ? `The parameters are ${known.join(", ")}.` : "The recipe has none.";
  return {
    ...problem,
    message: "is not a known parameter",
    hint: problem.unknown === "stray" ? listing : problem.hint,
  };
}

function hasType(value: unknown, type: ParameterType): boolean {
  if (type === "integer") return Number.isSafeInteger(value);
  if (type === "array") return Array.isArray(value);
  if (type === "object") return isMapping(value);
  return typeof value === type || (type === "string" && value instanceof Binary);
}

/** Documents keep `yes` and `1.50` as text, since only the field can tell what they mean. */
function respelled(value: unknown, types: ParameterType[]): unknown {
  if (typeof value !== "string") return undefined;
  if (types.includes("number") && /^-?(0|[1-9]\d*)\.\d*0$/.test(value)) return Number(value);
  return types.includes("boolean") ? flagOf(value) : undefined;
}

function breach(parameter: Parameter, value: unknown): string | undefined {
  const outside = (size: number, least: number | undefined, most: number | undefined): string | undefined =>
    size < (least ?? size) ? `at least ${least}` : size > (most ?? size) ? `at most ${most}` : undefined;
  const { pattern, minimum, maximum, minLength, maxLength, minItems, maxItems } = parameter;
  if (parameter.enum?.every((each) => !sameValue(each, value)))
    return `must be ${alternatives(parameter.enum.map((each) => JSON.stringify(each)))}`;
  const range = typeof value === "number" && outside(value, minimum, maximum);
  if (range) return `must be ${range}`;
  const length = Array.isArray(value)
    ? outside(value.length, minItems, maxItems)
    : typeof value === "string" &&
      (minLength ?? maxLength) !== undefined &&
      outside(Array.from(value).length, minLength, maxLength);
  if (length) return `must have a length of ${length}`;
  return typeof value === "string" && pattern && !pattern.test(value)
    ? `must match ${pattern.pattern()}`
    : undefined;
}

function hintFor({ type, description }: Parameter, mistyped?: unknown): string | undefined {
  if (type === "string" && (typeof mistyped === "number" || typeof mistyped === "boolean"))
    return "Put it in quotes.";
  return description?.trim().replace(/\s+/g, " ");
}

/** What is wrong with the values that a use writes out, on any machine. */
export function problemsOfUse(use: Use, recipe: RecipeDocument): (Problem & { parameter?: string })[] {
  const { written, templates } = use.with;
  if (!isMapping(written) || templates.some(({ isKey }) => isKey)) return [];
  const unknown = new Set(templates.map(({ field }) => JSON.stringify(field)));
  const checker = new ArgumentChecker((cell, field) => ({
    value: cell(),
    isKnown: unknown.size === 0 || !unknown.has(JSON.stringify(field)),
  }));
  checker.members(recipe.parameters, written, ["with"], recipe.defaults);
  return checker.problems.map((problem) => ({ ...problem, parameter: problem.field[1] as string }));
}

export function problemsOfDefaults({ parameters, defaults }: RecipeDocument): Problem[] {
  const checker = new ArgumentChecker((cell) => ({ value: cell(), isKnown: true }));
  for (const [name, parameter] of Object.entries(parameters.properties!))
    if ((parameter.default ?? null) !== null && !defaults.has(name))
      checker.conform(parameter, () => parameter.default, [name, "default"]);
  return checker.problems;
}
