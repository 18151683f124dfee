// The Liquid expressions of `when` and `forEach`.
import type { Output } from "liquidjs";
import { flagOf, Refusal } from "../kinds/fields.ts";
import { loadLibrary } from "#model/library.ts";
import { isOneValue } from "./comparison.ts";
import { compile, hasMarkup } from "./liquid.ts";

const HINT =
  'It is Liquid, such as machine.groups contains "web" and not machine.vars.test. For a value that may be missing, add | default: false.';

/** What people write who know Jinja, and how Liquid says it. */
const HABITS: [RegExp, string][] = [
  [/\bis\s+(not\s+defined|undefined|none)\b/, 'For "x is not defined", write (x | default: nil) == nil.'],
  [/\bis\s+(defined|not\s+none)\b/, 'For "x is defined", write (x | default: nil) != nil.'],
  [/\snot\s+in\s/, 'For "a not in b", write not (b contains a).'],
  [/\sin\s/, 'For "a in b", write b contains a.'],
  [/\|\s*(length|count)\b/, 'For "x | length > 5", write (x | size) > 5.'],
  [/\|\s*\w+\s*\(/, 'For "x | default(1)", write x | default: 1.'],
  [/&&|\|\|/, "For && and ||, write and and or."],
  [
    /\|[^|()]*([<>]|[=!]=|\s(and|or|contains)\s)/,
    'A filter takes all that follows it, so put it in parentheses: for "x | size > 5", write (x | size) > 5.',
  ],
];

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
  const code = source.replace(/"[^"]*"|'[^']*'/g, '""');
  const habit = HABITS.find(([pattern]) => pattern.test(code))?.[1];
  if (!isFilter) return new Refusal("is not a valid expression", habit ?? HINT);
  const { message, hint } = parts.refusal;
  return new Refusal(`is not a valid expression: ${message}`, hint?.startsWith("Did") ? hint : habit);
}

function isWellFormed(source: string): boolean {
  const tokenizer = new (loadLibrary("liquidjs").Tokenizer)(source, undefined, undefined, undefined, true);
  return isOneValue(tokenizer.readFilteredValue().initial) && tokenizer.end();
}
