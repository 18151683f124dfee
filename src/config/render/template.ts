import type { Context } from "liquidjs";
import { inMebibytes, MAX_FILE_BYTES } from "#model/bytes.ts";
import { loadLibrary } from "#model/library.ts";
import { once, oncePer } from "#model/once.ts";
import { isMapping, spell, type TemplateField } from "../documents/document.ts";
import { MAX_TOTAL_BYTES, MAX_TOTAL_TEMPLATE_STEPS } from "../documents/limits.ts";
import { Binary, lineOfError, liquid, TemplateFailure } from "../documents/liquid.ts";
import { didYouMean } from "../documents/nearest.ts";
import { type Scope, type TemplateReading, watched } from "./scope.ts";
import type { Obstacle } from "#model/reason.ts";

type TemplateResult = { value: unknown } | (Obstacle & { line: number });

const strictContext = once(
  (): typeof Context =>
    class extends loadLibrary("liquidjs").Context {
      override readProperty(...[holder, key]: Parameters<Context["readProperty"]>): unknown {
        // Liquid would answer a missing key named `size` with the number of keys.
        if (key === "size" && isMapping(holder) && !Object.hasOwn(holder, key)) return undefined;
        return super.readProperty(holder, key) ?? undefined;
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
  const engine = liquid();
  const context = new (strictContext())(
    // A copy, since `increment` keeps its counters here.
    watched({ ...scope.values }, report),
    engine.options,
    { sync: true },
    { liquid: engine },
  );
  const work = workIn(scope);
  work.meter(context);
  try {
    return { value: evaluate(template, context, work) };
  } catch (error) {
    return { ...explain(error, template.text, scope, confidential), line: lineOfError(error) };
  }
}

function evaluate({ parts }: TemplateField, context: Context, work: TemplateWork): unknown {
  const { Output, toValueSync, Value } = loadLibrary("liquidjs");
  const [only] = parts;
  if (parts.length === 1 && only instanceof Output) {
    const value = plainCopy(toValueSync(new Value(only.token.content, liquid()).value(context)), context);
    if (value === null) throw new TemplateFailure("gives a value that is empty");
    if (typeof value === "string") work.made(value.length);
    return value;
  }
  const text = String(liquid().renderSync(parts, context));
  if (text.length > MAX_FILE_BYTES)
    throw new TemplateFailure(`gives more than ${inMebibytes(MAX_FILE_BYTES)}`);
  work.made(text.length);
  return text;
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

function explain(error: unknown, text: string, scope: Scope, confidential: boolean): Obstacle {
  const { LiquidError } = loadLibrary("liquidjs");
  const cause = error instanceof LiquidError ? error.originalError : error;
  if (cause instanceof Error && "variableName" in cause) {
    const variable = String(cause.variableName);
    const source = error instanceof LiquidError ? text.slice(error.token.begin) : text;
    // What looks like a variable in a secret text may be part of a password that has braces in it.
    const isHidden = confidential && !Object.hasOwn(scope.values, variable.split(".")[0]!);
    const message = isHidden ? "needs a variable that is missing" : describeMissing(variable, source, scope);
    return { reason: "MissingValue", message };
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

/** Limits the total cost of one machine's templates, since many templates can each stay within their own limits. */
class TemplateWork {
  #steps = 0;
  #characters = 0;

  /** Hooks into Liquid's limits: it checks one at every step, and the other for each filter's output. */
  meter({ renderLimit, memoryLimit }: Context): void {
    const [check, use] = [renderLimit.check.bind(renderLimit), memoryLimit.use.bind(memoryLimit)];
    renderLimit.check = () => {
      if (++this.#steps > MAX_TOTAL_TEMPLATE_STEPS) throw exhausted(`${MAX_TOTAL_TEMPLATE_STEPS} steps`);
      check();
    };
    memoryLimit.use = (count) => {
      use(count);
      if (count > 0) this.made(count);
    };
  }

  made(characters: number): void {
    if ((this.#characters += characters) > MAX_TOTAL_BYTES) throw exhausted(inMebibytes(MAX_TOTAL_BYTES));
  }
}

function exhausted(limit: string): TemplateFailure {
  return new TemplateFailure(`takes this machine's templates past ${limit} in all`);
}

/** A scope lasts for one rendering of one machine. */
const workIn = oncePer((_scope: Scope): TemplateWork => new TemplateWork());

const STEP = /\.([\w-]+)|\[\s*(?:"([^"]*)"|'([^']*)'|(-?\d+))\s*\]/g;
const REFERENCE = new RegExp(`(?<![\\w.-])([A-Za-z_][\\w-]*)((?:${STEP.source})*)`, "g");

/**
 * Names the value that a template could not find. Liquid's own name for it holds the keys that were looked
 * up, and one of them may be a secret's value, so only a reference that the template spells out is shown.
 */
function describeMissing(variable: string, source: string, scope: Scope): string {
  const references = Array.from(source.matchAll(REFERENCE), ([, root = "", steps = ""]) => [
    root,
    ...Array.from(steps.matchAll(STEP), (step) => step[1] ?? step[2] ?? step[3] ?? step[4] ?? ""),
  ]);
  const spelled = references.find((steps) => `${steps.join(".")}.`.startsWith(`${variable}.`));
  if (spelled) {
    const name = spell(spelled.map((step) => (/^-?\d+$/.test(step) ? Number(step) : step)));
    return `needs ${name}, which is missing${causeOf(spelled, scope)}`;
  }
  const holder = references.find((steps) => variable.startsWith(`${steps.join(".")}.`));
  return `looks up a key${holder ? ` of ${spell(holder)}` : ""} that is missing`;
}

function causeOf(steps: string[], { values }: Scope): string {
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
