import type { Context } from "liquidjs";
import type { TemplateField } from "../documents/document.ts";
import { Binary, lineOfError, liquid, TemplateFailure } from "../documents/liquid.ts";
import { isMapping } from "../documents/pointer.ts";
import { inMebibytes, MAX_FILE_BYTES } from "../../model/bytes.ts";
import { loadLibrary } from "../../model/library.ts";
import { once } from "../../model/once.ts";
import { describeMissing } from "./missing.ts";
import type { Scope } from "./scope.ts";
import { workIn, type TemplateWork } from "./template-work.ts";
import { type Reading, watched } from "./watch.ts";

export type Rendered = { value: unknown } | { reason: string; message: string; line: number };

const strictContext = once(
  (): typeof Context =>
    class extends loadLibrary("liquidjs").Context {
      override readProperty(...[holder, key]: Parameters<Context["readProperty"]>): unknown {
        // Liquid would answer a missing key named `size` with the number of keys.
        if (key === "size" && isMapping(holder) && !Object.hasOwn(holder, key)) return undefined;
        return super.readProperty(holder, key) ?? undefined;
      }

      /** Filters such as `where_exp` come here for each item, and look at no clock. */
      override push(scope: object): number {
        this.renderLimit.check();
        return super.push(scope);
      }
    },
);

export function renderTemplate(
  template: TemplateField,
  scope: Scope,
  { confidential, report }: { confidential: boolean; report: (reading: Reading) => void },
): Rendered {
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

/** A list that holds another twice, and so on, is small until it is copied. */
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

function explain(
  error: unknown,
  text: string,
  scope: Scope,
  confidential: boolean,
): { reason: string; message: string } {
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
