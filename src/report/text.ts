import { groupBy } from "../model/group-by.ts";
import type { Outcome } from "../model/outcome.ts";
import type { ModuleStatus, State } from "../model/plan.ts";
import { counted } from "../model/wording.ts";
import { changesOf, type ResourceChange } from "./changes.ts";
import { diagnosticLines } from "./diagnostics.ts";
import { changeLines, disruptionLines, stayingLines } from "./lines.ts";
import { indented, joinParagraphs, printable, table, type Look, type Paint, type Style } from "./style.ts";
import { summaryOf, type Tense } from "./summary.ts";

const MAX_CHANGES_A_MODULE = 25;
const COLOURS: Partial<Record<State, keyof Style>> = { Ready: "green", Pending: "cyan", Failed: "red" };

/** The report for people: each module that has something to tell, the warnings, a summary and what to run next. */
export function textReport(outcome: Outcome, tense: Tense, next: readonly string[], look: Look): string {
  const { style } = look;
  const changes = changesOf(outcome);
  const byModule = groupBy(changes, ({ module }) => module);
  const sections = outcome.modules.map((status) => ({
    status,
    lines: moduleLines(outcome, status, byModule.get(status.name) ?? [], look),
  }));
  const isQuiet = ({ status, lines }: (typeof sections)[number]): boolean =>
    lines.length === 1 && status.state === "Ready" && status.reason === "AsDeclared";
  const quiet =
    tense === "status"
      ? sections.filter(isQuiet).map(({ status }) => [printable(status.name), status.state])
      : [];
  const paragraphs = [
    table(quiet, (cell, column) => (column === 0 ? style.bold(cell) : style.green(cell))),
    ...sections.filter((section) => !isQuiet(section)).map(({ lines }) => lines),
    outcome.warnings.flatMap((warning) => diagnosticLines(warning, "warning", style)),
    [
      style.bold(summaryOf(outcome, changes, tense)),
      ...next.map((command, index) => `${index === 0 ? "Next:" : "     "} ${style.cyan(printable(command))}`),
    ],
  ];
  return joinParagraphs(paragraphs);
}

export function paintOf(state: State, style: Style): Paint {
  return style[COLOURS[state] ?? "yellow"];
}

function moduleLines(
  outcome: Outcome,
  { name, state, reason, message, failedBefore }: ModuleStatus,
  changes: readonly ResourceChange[],
  look: Look,
): string[] {
  const { style, verbose } = look;
  const [first = "", ...rest] = printable(message).split("\n");
  const why = reason === "AsDeclared" || (reason === "Changes" && !failedBefore) ? "" : `: ${first}`;
  const minted = outcome.minted.filter(({ module }) => module === name);
  // Found and drifted changes need a decision, so they are shown first when the list is cut.
  const isUsual = ({ steps }: ResourceChange): number =>
    Number(steps.every(({ verdict }) => verdict !== "found" && verdict !== "drift"));
  const isCut = !verbose && changes.length > MAX_CHANGES_A_MODULE + 1;
  const shown = isCut
    ? changes.toSorted((a, b) => isUsual(a) - isUsual(b)).slice(0, MAX_CHANGES_A_MODULE)
    : changes;
  return [
    `${style.bold(printable(name))}  ${paintOf(state, style)(state)}${why}`,
    ...rest.flatMap((line) => indented(line, 4)),
    ...minted.map((each) =>
      each.isNew
        ? `  ${style.green("+")} secret ${each.name}`
        : `  ${style.yellow("~")} secret ${each.name}  ${style.dim(printable(each.because))}`,
    ),
    ...shown.flatMap((change) => changeLines(change, outcome.redactor, look)),
    ...(isCut
      ? [
          style.dim(
            `  ... and ${counted(changes.length - shown.length, "more change")}; --verbose lists them`,
          ),
        ]
      : []),
    ...stayingLines(outcome, name, style),
    ...disruptionLines(
      outcome.disruptions.filter(({ modules }) => modules.includes(name)),
      style,
    ),
  ];
}
