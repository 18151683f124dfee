import { didYouMean } from "../documents/nearest.ts";
import { isMapping, spell } from "../documents/pointer.ts";
import type { Scope } from "./scope.ts";

const STEP = /\.([\w-]+)|\[\s*(?:"([^"]*)"|'([^']*)'|(-?\d+))\s*\]/g;
const REFERENCE = new RegExp(`(?<![\\w.-])([A-Za-z_][\\w-]*)((?:${STEP.source})*)`, "g");

/**
 * Names the value that a template could not find. Liquid's own name for it holds the keys that were looked
 * up, and one of them may be a secret's value, so only a reference that the template spells out is shown.
 */
export function describeMissing(variable: string, source: string, scope: Scope): string {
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
