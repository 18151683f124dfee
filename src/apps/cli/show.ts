import type { Outcome } from "#model/outcome.ts";
import { jsonReport } from "#report/json.ts";
import { markdownReport } from "#report/markdown.ts";
import { nextCommands, type Invocation } from "#report/next.ts";
import { type Tense, textReport } from "#report/text.ts";
import type { ReportOptions } from "./options.ts";
import { print, printJson, styleFor } from "./terminal.ts";

/** Prints the report in the form that was asked for. */
export function show(
  outcome: Outcome,
  tense: Tense,
  options: ReportOptions,
  invocation?: Omit<Invocation, "root">,
): void {
  if (options.json) return printJson(jsonReport(outcome));
  const look = { style: styleFor(process.stdout), verbose: options.verbose === true };
  if (options.format === "markdown") return print(markdownReport(outcome, look));
  const next = invocation ? nextCommands(outcome, tense, { ...invocation, root: options.root }) : [];
  print(textReport(outcome, tense, next, look));
}
