import { hbaRules } from "#formats/index.ts";
import type { Syntax } from "#model/part.ts";
import type { Step } from "#model/step.ts";
import { keysOf } from "./changes.ts";

const MAX_QUOTED_LINE = 60;

/** For people: a line is named by its text, where a diff would show that. */
export function namesOf(step: Step, { quote }: { quote: (text: string) => string }): string[] {
  const { operation, sensitive, knownAfterApply } = step;
  if (operation?.type !== "part" || operation.part.type !== "line" || sensitive || knownAfterApply)
    return keysOf(step);
  const { line } = operation.part;
  const text = operation.private ? openPartOf(line, operation.format) : line;
  if (text === undefined || operation.name !== undefined) return keysOf(step);
  // Secrets are taken out first, since a part of one would not be recognised.
  const shown = Array.from(quote(text).trim().replace(/\s+/g, " "));
  return [`"${shown.slice(0, MAX_QUOTED_LINE).join("")}${shown.length > MAX_QUOTED_LINE ? "..." : ""}"`];
}

/** A private file may hold a password that is written out. An access rule can have one only among its options. */
function openPartOf(line: string, format: Syntax): string | undefined {
  return format === "text/pg-hba" && hbaRules(line).length > 0
    ? line.replace(/\s*(#|[^\s=]*=).*/s, " ...")
    : undefined;
}
