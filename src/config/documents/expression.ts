// The Liquid expressions of `when` and `forEach`.
import type { Output } from "liquidjs";
import { flagOf, Refusal } from "../kinds/fields.ts";
import { loadLibrary } from "#model/library.ts";
import { compile, hasMarkup } from "./liquid.ts";

const HINT =
  'It is Liquid, such as machine.groups contains "web" and not machine.vars.test. For a value that may be missing, add | default: false.';

/** Compiles an expression as the template that prints it. */
export function compileExpression(written: string): { text: string; parts: [Output] } | Refusal {
  // Ansible's users are used to braces around the whole.
  const bare = /^\s*\{\{((?:(?!\}\}).)*)\}\}\s*$/s.exec(written)?.[1] ?? written;
  if (hasMarkup(bare) || bare.includes("}}"))
    return new Refusal(
      "is an expression, and takes no {{ }} inside it",
      'Write the bare variable, as in machine.vars.role == "db".',
    );
  // Liquid has no literal for an empty list.
  const source = bare.replace(/(\|\s*default:\s*)(?:\[\s*\]|\{\s*\}|(?:""|'')\s*$)/g, "$1empty");
  const text = `{{ ${flagOf(source.trim()) ?? source} }}`;
  const parts = compile(text);
  if (Array.isArray(parts) && isWellFormed(text.slice(2, -2))) return { text, parts: parts as [Output] };
  const isFilter = !Array.isArray(parts) && parts.refusal.message.includes("filter");
  if (!isFilter) return new Refusal("is not a valid expression", HINT);
  const { message, hint } = parts.refusal;
  return new Refusal(`is not a valid expression: ${message}`, hint?.startsWith("Did") ? hint : undefined);
}

/** Liquid reads `a in b` or `a is defined` as three values, and would use the first alone. */
function isWellFormed(source: string): boolean {
  const { Tokenizer, TypeGuards } = loadLibrary("liquidjs");
  const tokenizer = new Tokenizer(source, undefined, undefined, undefined, true);
  const isWhole = ({ initial }: ReturnType<typeof tokenizer.readFilteredValue>): boolean => {
    let operands = 0;
    for (const token of initial.postfix) {
      if (TypeGuards.isFilteredValueToken(token) && !isWhole(token)) return false;
      operands += !TypeGuards.isOperatorToken(token) ? 1 : token.operator === "not" ? 0 : -1;
      if (operands < 1) return false;
    }
    return operands === 1;
  };
  return isWhole(tokenizer.readFilteredValue()) && tokenizer.end();
}
