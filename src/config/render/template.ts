import type { Context, Output } from "liquidjs";
import { inMebibytes, MAX_FILE_BYTES } from "#model/bytes.ts";
import { loadLibrary } from "#model/library.ts";
import { once, oncePer } from "#model/once.ts";
import { IS_EXPANDING } from "../documents/comparison.ts";
import { isMapping, type Mapping, spell, type TemplateField } from "../documents/document.ts";
import { Binary, lineOfError, liquid } from "../documents/liquid.ts";
import { TemplateFailure, Unmatched } from "../documents/template-failure.ts";
import { didYouMean } from "../documents/nearest.ts";
import { conditionOptions, expandingOptions, truthOf } from "./conditions.ts";
import { lookedUp } from "./lookup.ts";
import { type TemplateWork, workIn } from "./template-work.ts";
import { type Scope, type TemplateReading, watched } from "./scope.ts";
import type { Obstacle } from "#model/reason.ts";

export type TemplateResult = { value: unknown } | (Obstacle & { line: number });

/**
 * What a template is for. `plain` is a field with `template: true`, and `field` one of a loop or a recipe. A `value`
 * is not copied, and a `condition` gives a boolean.
 */
export type Purpose = "plain" | "field" | "value" | "condition";

/** Marks a mapping whose members may be nil. Elsewhere, null counts as missing. */
export const ALLOWS_NIL = Symbol("allows nil");

const strictContext = once(
  (): typeof Context =>
    class extends loadLibrary("liquidjs").Context {
      override readProperty(...[holder, key]: Parameters<Context["readProperty"]>): unknown {
        // Liquid would answer a missing key named `size` with the number of keys.
        if (key === "size" && isMapping(holder) && !Object.hasOwn(holder, key)) return undefined;
        const value: unknown = super.readProperty(holder, key);
        if (value !== null) return value;
        const isNil =
          holder === null
            ? this.getRegister(IS_EXPANDING)
            : typeof holder === "object" && ALLOWS_NIL in holder;
        return isNil ? null : undefined;
      }

      /** Filters such as `where_exp` call this for each item, and never check the time limit themselves. */
      override push(scope: object): number {
        this.renderLimit.check();
        return super.push(scope);
      }
    },
);

export function renderTemplate(
  template: TemplateField,
  scope: Scope,
  { confidential, report }: { confidential: boolean; report: (reading: TemplateReading) => void },
): TemplateResult {
  // A copy, since `increment` keeps its counters here.
  const values = watched({ ...scope.values }, (reading) => {
    scope.guard.read(reading);
    report(reading);
  });
  return evaluateTemplate(template, values, scope, {
    confidential,
    purpose: "plain",
  });
}

export function evaluateTemplate(
  template: TemplateField,
  values: Mapping,
  scope: Scope,
  { confidential, purpose }: { confidential: boolean; purpose: Purpose },
): TemplateResult {
  const work = workIn(scope);
  try {
    const value = scope.guard.evaluate(template, () => {
      const direct = purpose === "plain" ? undefined : lookedUp(template, values, work, scope.guard);
      const isDone = direct !== undefined && (typeof direct !== "object" || purpose === "value");
      return isDone ? direct : evaluate(template, contextFor(values, purpose, scope), purpose, work);
    });
    if (typeof value === "string" && value.length > MAX_FILE_BYTES)
      throw new TemplateFailure(`gives more than ${inMebibytes(MAX_FILE_BYTES)}`);
    if (typeof value === "string") work.made(value.length);
    return { value: purpose === "condition" ? truthOf(value) : value };
  } catch (error) {
    const known = purpose === "plain" ? scope.values : values;
    return { ...explain(error, template.text, known, confidential), line: lineOfError(error) };
  }
}

function contextFor(values: Mapping, purpose: Purpose, scope: Scope): Context {
  const engine = liquid();
  const options =
    purpose === "condition" ? conditionOptions() : purpose === "plain" ? engine.options : expandingOptions();
  const context = new (strictContext())(values, options, { sync: true }, { liquid: engine });
  if (purpose !== "plain") context.setRegister(IS_EXPANDING, true);
  workIn(scope).meter(context);
  scope.guard.follow(context);
  return context;
}

/** An output's own value ends in the filter that prints it. */
const valueOf = oncePer(
  (output: Output) => new (loadLibrary("liquidjs").Value)(output.token.content, liquid()),
);

function evaluate({ parts }: TemplateField, context: Context, purpose: Purpose, work: TemplateWork): unknown {
  const { Output, toValue, toValueSync } = loadLibrary("liquidjs");
  const [only] = parts;
  if (parts.length !== 1 || !(only instanceof Output)) return String(liquid().renderSync(parts, context));
  work.step();
  const value: unknown = toValue(toValueSync(valueOf(only).value(context)));
  if (purpose === "condition") return value;
  if (value === undefined || (value === null && purpose === "plain"))
    throw new TemplateFailure("gives a value that is empty");
  return purpose === "value" && typeof value === "object" ? value : plainCopy(value, context);
}

/** The copy is metered, since nested references to one list are small in memory but huge once copied. */
function plainCopy(given: unknown, context: Context): unknown {
  context.memoryLimit.use(1);
  const value: unknown = loadLibrary("liquidjs").toValue(given);
  if (value instanceof Binary) return value.toString();
  if (typeof value === "number" && !Number.isFinite(value))
    throw new TemplateFailure("gives a number that is not finite");
  if (Array.isArray(value)) return value.map((item) => plainCopy(item, context));
  if (typeof value !== "object" || value === null) return value ?? null;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, plainCopy(member, context)]));
}

function explain(error: unknown, text: string, values: Mapping, confidential: boolean): Obstacle {
  const { LiquidError } = loadLibrary("liquidjs");
  const cause = error instanceof LiquidError ? error.originalError : error;
  if (cause instanceof Error && "variableName" in cause) {
    const variable = String(cause.variableName);
    const source = error instanceof LiquidError ? text.slice(error.token.begin) : text;
    // What looks like a variable in a secret text may be part of a password that has braces in it.
    const isHidden = confidential && !Object.hasOwn(values, variable.split(".")[0]!);
    const message = isHidden ? "needs a variable that is missing" : describeMissing(variable, source, values);
    return { reason: "MissingValue", message };
  }
  if (cause instanceof Unmatched) {
    const { named } = cause;
    const isShown = named && !confidential && text.includes(named.name.split(".").at(-1)!);
    return { reason: "MissingValue", message: (isShown ? named : cause).message };
  }
  const reason = "TemplateFailed";
  if (cause instanceof TemplateFailure) return { reason, message: cause.message };
  const isLimit =
    cause instanceof RangeError || (cause instanceof Error && cause.message.endsWith("limit exceeded"));
  return {
    reason,
    message: isLimit ? "takes too much time or memory" : "has a filter or tag that failed on its input",
  };
}

const STEP = /\.([\w-]+)|\[\s*(?:"([^"]*)"|'([^']*)'|(-?\d+))\s*\]/g;
const REFERENCE = new RegExp(`(?<![\\w.-])([A-Za-z_][\\w-]*)((?:${STEP.source})*)`, "g");

/**
 * Names the value that a template could not find. Liquid's own name for it holds the keys that were looked
 * up, and one of them may be a secret's value, so only a reference that the template spells out is shown.
 */
function describeMissing(variable: string, source: string, values: Mapping): string {
  const references = Array.from(source.matchAll(REFERENCE), ([, root = "", steps = ""]) => [
    root,
    ...Array.from(steps.matchAll(STEP), (step) => step[1] ?? step[2] ?? step[3] ?? step[4] ?? ""),
  ]);
  const spelled = references.find((steps) => `${steps.join(".")}.`.startsWith(`${variable}.`));
  if (spelled) {
    const name = spell(spelled.map((step) => (/^-?\d+$/.test(step) ? Number(step) : step)));
    return `needs ${name}, which is missing${causeOf(spelled, values)}`;
  }
  const holder = references.find((steps) => variable.startsWith(`${steps.join(".")}.`));
  return `looks up a key${holder ? ` of ${spell(holder)}` : ""} that is missing`;
}

function causeOf(steps: string[], values: Mapping): string {
  const [root, name] = steps;
  if (root === "secrets" && !values.secrets) return ": what is generated cannot depend on secrets";
  let holder: unknown = values;
  for (const [depth, step] of steps.entries()) {
    if (!isMapping(holder)) break;
    if (!Object.hasOwn(holder, step)) {
      const kind = root === "secrets" ? "Secret or generated secret" : root === "configs" && "ConfigMap";
      const cause = depth === 1 && kind ? `: there is no ${kind} named ${name}` : "";
      const guess = guessAt(steps.slice(depth), Object.keys(holder));
      return guess ? `${cause}. ${guess}` : cause;
    }
    holder = holder[step];
  }
  return "";
}

function guessAt(steps: string[], known: string[]): string | undefined {
  const dotted = steps.join(".");
  return known.includes(dotted) ? `Did you mean ["${dotted}"]?` : didYouMean(steps[0] ?? "", known);
}
