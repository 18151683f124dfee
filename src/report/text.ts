import { verbOf } from "#model/disruption.ts";
import { groupBy } from "#model/group-by.ts";
import type { Outcome } from "#model/outcome.ts";
import type { ModuleStatus, State } from "#model/plan.ts";
import { counted, listed } from "#model/wording.ts";
import { changesOf, type ResourceChange } from "./changes.ts";
import { diagnosticLines } from "./diagnostics.ts";
import { changeLines, disruptionLines, stayingLines } from "./lines.ts";
import { indented, joinParagraphs, printable, table, type Look, type Paint, type Style } from "./style.ts";
import { servingNotes } from "./serving.ts";

const MAX_CHANGES_A_MODULE = 25;
const COLOURS: Partial<Record<State, keyof Style>> = { Ready: "green", Pending: "cyan", Failed: "red" };

/** The report for people: each module that has something to tell, the warnings, a summary and what to run next. */
export function textReport(outcome: Outcome, tense: Tense, next: readonly string[], look: Look): string {
  const { style } = look;
  const changes = changesOf(outcome);
  const byModule = groupBy(changes, ({ module }) => module);
  const sections = outcome.modules.map((status) => ({
    status,
    lines: moduleLines(outcome, status, byModule.get(status.name) ?? [], tense, look),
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
    (outcome.programs ?? []).flatMap(({ id, change }) =>
      change === "unchanged" && outcome.modules.length > 0 ? [] : `${style.bold(printable(id))}  ${change}`,
    ),
    (outcome.leftOut ?? [])
      .filter((name) => !outcome.modules.some((each) => each.name === name))
      .map((name) => style.dim(`${printable(name)}  left out, since its when does not hold`)),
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
  status: ModuleStatus,
  changes: readonly ResourceChange[],
  tense: Tense,
  look: Look,
): string[] {
  const { name, state, reason, message, failedBefore } = status;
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
    ...[...failureNotes(outcome, status, changes, tense), ...servingNotes(outcome, status)].map(
      (note) => `  ${style.yellow(`* ${printable(note)}`)}`,
    ),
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

/** What became of a change that failed, and the ways on. */
function failureNotes(
  { undone, leftovers = [] }: Outcome,
  { name, state, reason }: ModuleStatus,
  changes: readonly ResourceChange[],
  tense: Tense,
): string[] {
  if (state !== "Failed" || reason === "Unhealthy" || reason === "CrashLoop") return [];
  const ways =
    "lightfoot apply tries the same again; or mend the documents, or go back with lightfoot rollback";
  if (tense === "status")
    return changes.length > 0
      ? ["the change below failed and is not in place, but is still declared", ways]
      : [];
  if (!undone?.includes(name)) return [];
  const isWhole = !changes.some(({ done }) => done) && !leftovers.some(({ module }) => module === name);
  return [
    `the change was undone${isWhole ? ", and what was there before is back" : ", but for what is listed as done or not undone"}`,
    ways,
  ];
}

export type Tense = "plan" | "applied" | "status";

export function summaryOf(outcome: Outcome, changes: readonly ResourceChange[], tense: Tense): string {
  const { modules, level } = outcome;
  if (modules.length === 0) return "This machine has no modules.";
  const states = [...groupBy(modules, ({ state, reason }) => (reason === "Released" ? "released" : state))];
  const tally = `${counted(modules.length, "module")}: ${states.map(([state, own]) => `${own.length} ${state}`).join(", ")}.`;
  const stale = new Set(outcome.stale?.map(({ target }) => target)).size;
  if (tense === "status")
    return stale > 0
      ? `${tally} ${counted(stale, "service")} ${stale > 1 ? "run" : "runs"} on older files.`
      : tally;

  const isPlan = tense === "plan";
  const actions = [
    ...changes
      .filter(({ done, steps }) => isPlan || (done && !steps[0]?.skipped))
      .map(({ action }) => action),
    ...outcome.minted.map(({ isNew }) => (isNew ? "create" : "update")),
  ];
  const made = (["create", "update", "delete"] as const).flatMap((action) => {
    const count = actions.filter((each) => each === action).length;
    return count === 0 ? [] : `${count} ${isPlan ? `to ${action}` : `${action}d`}`;
  });
  const disturbed = outcome.disruptions.filter(({ done, skipped }) => isPlan || (done && !skipped));
  const stops = [...groupBy(disturbed, verbOf)].map(([action, own]) =>
    counted(own.length, action === "recreate" ? "recreation" : action),
  );
  const skipped = outcome.disruptions.filter((each) => each.skipped && each.done).length;
  if (skipped > 0) stops.push(`${counted(skipped, "disruption")} skipped`);
  const leftovers = (outcome.leftovers ?? []).map(({ message }) => message);
  const ending = leftovers.length > 0 ? `Not undone: ${printable(listed(leftovers))}. ${tally}` : tally;
  if (made.length + stops.length === 0)
    return leftovers.length > 0
      ? ending
      : `${isPlan ? "Nothing to change" : "Nothing was changed"}. ${tally}`;
  const disturbance =
    stops.length > 0
      ? `${stops.join(", ")}${isPlan ? ` (level ${level})` : ""}`
      : `nothing ${isPlan ? "is" : "was"} disturbed`;
  return `${isPlan ? "Plan" : "Done"}: ${[...(made.length > 0 ? [made.join(", ")] : []), disturbance].join("; ")}. ${ending}`;
}
