// How conditions, loops and recipes compare values. Documents keep `no` and `24.04` as text, and to Liquid a text
// is always true and never equals a number.
import type { Context, Expression, Liquid, Operators, Value } from "liquidjs";
import { flagOf } from "../kinds/fields.ts";
import { loadLibrary } from "#model/library.ts";
import { once } from "#model/once.ts";
import { TemplateFailure } from "./template-failure.ts";

/** The register that is set in conditions, loops and recipes. */
export const IS_EXPANDING = "isExpanding";

const VERSION = /^\d+(\.\d+)*$/;
const NUMERAL = /^-?\d+(\.\d+)*$/;

export function isTrue(given: unknown): boolean {
  const value: unknown = loadLibrary("liquidjs").toValue(given);
  return flagOf(value) ?? (value !== null && value !== undefined);
}

function byLiquid(operator: string, left: unknown, right: unknown): boolean {
  const { defaultOperators, toValueSync } = loadLibrary("liquidjs");
  const apply = defaultOperators[operator] as (left: unknown, right: unknown) => Generator<unknown, boolean>;
  return toValueSync(apply(left, right));
}

export function isEqual(left: unknown, right: unknown): boolean {
  const [text, other] = typeof left === "string" ? [left, right] : [right, left];
  if (typeof text === "string" && typeof other === "boolean") return flagOf(text) === other;
  if (typeof text !== "string" || typeof other !== "number") return byLiquid("==", left, right);
  if (!NUMERAL.test(text.trim())) return false;
  const order = againstNumber(text.trim(), other);
  if (order !== 0 && Number.parseInt(text) === other)
    throw new TemplateFailure(
      'compares a version such as "9.4" with a whole number. For its first part, write (VALUE | split: "." | first) == 9. For all of it, put the number in quotes',
    );
  return order === 0;
}

/** Refuses where a version and a decimal may be ordered differently: Liquid has read 9.10 as 9.1 by now. */
function againstNumber(text: string, number: number): number {
  const [whole, ...rest] = text.split(".");
  if (Number(whole) !== Math.trunc(number)) return Number(whole) - Math.trunc(number);
  const digits = String(number).split(".")[1]?.length ?? 0;
  if (digits === 0) return rest.some((part) => Number(part) > 0) ? (text.startsWith("-") ? -1 : 1) : 0;
  if (rest.length === 0 || (rest.length === 1 && digits > 1 && rest[0]!.length === digits))
    return Number(text) - number;
  throw new TemplateFailure(
    'compares text with a decimal number, and 9.10 is more than 9.9 only as a version. For versions, put the number in quotes: >= "9.10". For decimals, write (VALUE | plus: 0)',
  );
}

function compareVersions(left: string, right: string): number {
  const [a, b] = [left.split("."), right.split(".")];
  const parts = (a.length > b.length ? a : b).map((_, at) => Number(a[at] ?? 0) - Number(b[at] ?? 0));
  return parts.find((difference) => difference !== 0) ?? 0;
}

/** Negative if `left` is less. Undefined where Liquid's own order is right. */
function orderOf(left: unknown, right: unknown): number | undefined {
  if (typeof left === "number" && typeof right === "string") return -orderOf(right, left)!;
  if (typeof left !== "string") return undefined;
  const text = left.trim();
  if (typeof right === "number") return NUMERAL.test(text) ? againstNumber(text, right) : refuseOrder();
  if (typeof right !== "string") return undefined;
  const versions = [text, right.trim()].filter((each) => VERSION.test(each));
  if (versions.length === 2) return compareVersions(text, right.trim());
  return versions.length === 1 && (left === "" || right === "") ? refuseOrder() : undefined;
}

function refuseOrder(): never {
  throw new TemplateFailure(
    'compares a number with text that is empty or no number. Rule that out first, as in when: [VALUE != "", VALUE >= 12]',
  );
}

export function logicalOperators(truthOf: (value: unknown) => boolean): Operators {
  return {
    not: (value: unknown) => !truthOf(value),
    and: (left: unknown, right: unknown) => truthOf(left) && truthOf(right),
    or: (left: unknown, right: unknown) => truthOf(left) || truthOf(right),
  };
}

export const expandingOperators = once((): Operators => {
  const ordering = (operator: string) => (left: unknown, right: unknown) => {
    const order = orderOf(left, right);
    return order === undefined ? byLiquid(operator, left, right) : byLiquid(operator, order, 0);
  };
  return {
    ...Object.fromEntries(["<", "<=", ">", ">="].map((operator) => [operator, ordering(operator)])),
    ...logicalOperators(isTrue),
    "==": isEqual,
    "!=": (left: unknown, right: unknown) => !isEqual(left, right),
    contains: (left: unknown, right: unknown) =>
      Array.isArray(left) ? left.some((item) => isEqual(item, right)) : byLiquid("contains", left, right),
  };
});

/** Liquid reads `a in b` or `a is defined` as three values, and would use the first alone. */
export function isOneValue({ postfix }: Expression): boolean {
  const { TypeGuards } = loadLibrary("liquidjs");
  let operands = 0;
  for (const token of postfix) {
    if (TypeGuards.isFilteredValueToken(token) && !isOneValue(token.initial)) return false;
    operands += !TypeGuards.isOperatorToken(token) ? 1 : token.operator === "not" ? 0 : -1;
    if (operands < 1) return false;
  }
  return operands === 1;
}

export function demandOneValue({ initial }: Value): void {
  if (!isOneValue(initial))
    throw new TemplateFailure(
      "has a condition that is not Liquid. For a in b, write b contains a. For a is defined, write a != nil",
    );
}

/** Makes `if`, `unless` and `case` agree with `when`, in loops and recipes. */
export function alignTags(engine: Liquid): void {
  const { IfTag, UnlessTag, CaseTag, toValue } = loadLibrary("liquidjs");
  const convert = (value: Value, conversion: (result: unknown) => unknown): void => {
    const evaluate = value.value.bind(value);
    value.value = function* (context: Context, lenient?: boolean): Generator<unknown, unknown> {
      const result: unknown = yield evaluate(context, lenient);
      if (!context.getRegister(IS_EXPANDING)) return result;
      demandOneValue(value);
      return conversion(toValue(result));
    };
  };
  type Given = ConstructorParameters<typeof IfTag>;
  for (const [name, Tag] of [["if", IfTag] as const, ["unless", UnlessTag as typeof IfTag] as const])
    engine.registerTag(
      name,
      class extends Tag {
        constructor(...given: Given) {
          super(...given);
          for (const { value } of this.branches) convert(value, isTrue);
        }
      },
    );
  engine.registerTag(
    "case",
    class extends CaseTag {
      constructor(...given: Given) {
        super(...given);
        // Liquid leaves the comparison to a value that has these five methods.
        convert(this.value, (subject) => {
          const equals = (other: unknown): boolean => isEqual(subject, other);
          return { equals, gt: equals, geq: equals, lt: equals, leq: equals };
        });
      }
    },
  );
}
