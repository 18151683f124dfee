// A fleet's plan or outcome for people. Machines to which the same happens are shown once.
import { mergedClients } from "#model/client.ts";
import { keyOfDisruption, LEVELS } from "#model/disruption.ts";
import { groupBy } from "#model/group-by.ts";
import { counted, listed } from "#model/wording.ts";
import { nameOfTarget } from "#machine/primitives/step-names.ts";
import { clientsSentence } from "../clients.ts";
import { diagnosticLines } from "../diagnostics.ts";
import { removalLines } from "../pool/consequences.ts";
import { poolText } from "../pool/status.ts";
import { joinParagraphs, printable, type Look, type Paint, type Style } from "../style.ts";
import type { Tense } from "../text.ts";
import { levelOfFleet, NO_POOL, type FleetResult, type MachineResult, type MachineState } from "./result.ts";
import { linesOfSpans } from "./spans.ts";

/** What needs the reader most comes last, where a terminal still shows it. */
const STATE_ORDER: MachineState[] = [
  "Skipped",
  "Ready",
  "Pending",
  "AwaitingApproval",
  "Held",
  "Drifted",
  "Blocked",
  "Unreachable",
  "Unknown",
  "Failed",
];

export function fleetText(result: FleetResult, tense: Tense, next: readonly string[], look: Look): string {
  const { machines, pools, warnings } = result;
  const { style } = look;
  const rank = ([first]: MachineResult[]): number =>
    STATE_ORDER.indexOf(first!.state) * 2 * LEVELS.length +
    LEVELS.indexOf(levelOfFleet([first!])) * 2 +
    Number(!isQuiet(first!));
  const groups = [...groupBy(machines, (each) => outcomeOf(each, look)).values()];
  const isStatus = tense === "status";
  return joinParagraphs([
    ...(isStatus
      ? pools.map((pool) => [
          poolText(pool, [], look, pool.name === NO_POOL ? "In no Pool" : undefined).trimEnd(),
        ])
      : []),
    ...groups
      .filter(([first]) => !isStatus || first!.state !== "Ready" || !isQuiet(first!) || look.verbose)
      .toSorted((a, b) => rank(a) - rank(b))
      .map((group) => groupLines(group, look)),
    warnings.flatMap((warning) => diagnosticLines(warning, "warning", style)),
    [
      ...(tense === "plan" ? stopLines(machines, style) : []),
      style.bold(tallyOf(machines)),
      ...next.map((command, index) => `${index === 0 ? "Next:" : "     "} ${style.cyan(oneLine(command))}`),
    ],
  ]);
}

/** Machines whose files differ only in their contents count as alike, unless every diff is wanted. */
function outcomeOf(machine: MachineResult, { verbose }: Look): string {
  const { state, reason, message, isInReport, plan, shown } = machine;
  const essence = ({ report }: (typeof shown)[number]): unknown => [
    report.modules,
    report.changes.map((change) => ({ ...change, diff: undefined, diffCut: undefined })),
    report.disruptions.map((each) => ({ ...each, clients: undefined })),
    [report.warnings, report.stale, report.leftovers, report.staying],
  ];
  const isSame = !verbose && state === "Ready" && isQuiet({ shown });
  const details = isSame ? [] : shown.map((each) => (verbose ? each.text : essence(each)));
  return JSON.stringify([state, reason, isInReport || message, plan?.omitted, plan?.lostValues, details]);
}

function isQuiet({ shown }: Pick<MachineResult, "shown">): boolean {
  return shown.every(
    ({ report }) =>
      report.modules.every(({ reason }) => reason === "AsDeclared") &&
      [report.changes, report.disruptions, report.warnings, report.stale ?? []].every(
        ({ length }) => length === 0,
      ),
  );
}

function groupLines(group: readonly MachineResult[], look: Look): string[] {
  const { style, verbose } = look;
  const first = group[0]!;
  const textOf = ({ shown }: MachineResult): string => JSON.stringify(shown.map(({ text }) => text));
  const firstText = textOf(first);
  const isShown = verbose || !isQuiet(first);
  const sections = isShown ? first.shown.map(({ text }) => linesOfSpans(text, style)) : [];
  const notes = [...clientLines(group), ...(first.plan ? removalLines(first.plan) : [])];
  return [
    headLine(group, look),
    ...sections.flatMap((lines, index) => (index === 0 ? lines : ["", ...lines])),
    ...notes.map((line) => `    ${style.yellow(oneLine(line))}`),
    ...(isShown && group.some((each) => textOf(each) !== firstText)
      ? [style.dim(`    The contents are those for ${oneLine(first.name)}; --verbose shows each machine's.`)]
      : []),
  ];
}

/** Every machine is named unless all is well with it. */
export function headLine(group: readonly MachineResult<unknown>[], { style, verbose }: Look): string {
  const { state, message, isInReport } = group[0]!;
  const names = group.map(({ name }) => name);
  const isCut = !verbose && state === "Ready" && names.length > 20;
  const why = isInReport ? "" : `: ${oneLine(message)}`;
  return `${style.bold(oneLine(isCut ? listed(names) : names.join(", ")))}  ${paintOf(state, style)(state)}${why}`;
}

function clientLines(group: readonly MachineResult[]): string[] {
  const all = group.flatMap(({ shown }) => shown.flatMap(({ report }) => report.disruptions));
  return [...groupBy(all, (each) => `${keyOfDisruption(each)} ${each.done}`).values()].flatMap(
    (alike) =>
      clientsSentence({
        ...alike[0]!,
        clients: mergedClients(alike.flatMap(({ clients = [] }) => clients)),
      }) ?? [],
  );
}

/** All that stops anywhere, since the groups above may run to many screens. */
function stopLines(machines: readonly MachineResult[], style: Style): string[] {
  const stops = machines.flatMap(({ name, shown }) =>
    (shown.at(-1)?.report.disruptions ?? [])
      .filter(({ action, skipped }) => action !== "reload" && !skipped)
      .map((each) => ({ name, what: `${each.action} ${nameOfTarget(each)}` })),
  );
  return Array.from(
    groupBy(stops, ({ what }) => what),
    ([what, own]) => style.magenta(oneLine(`! ${what} on ${listed(own.map(({ name }) => name))}`)),
  );
}

function tallyOf(machines: readonly MachineResult[]): string {
  const states = STATE_ORDER.flatMap((state) => {
    const count = machines.filter((each) => each.state === state).length;
    return count > 0 ? `${count} ${state}` : [];
  });
  return `${counted(machines.length, "machine")}: ${states.join(", ")}.`;
}

function paintOf(state: MachineState, style: Style): Paint {
  const paints = {
    Ready: style.green,
    Pending: style.cyan,
    Skipped: style.dim,
    Failed: style.red,
    Unreachable: style.red,
  };
  return (paints as Partial<Record<MachineState, Paint>>)[state] ?? style.yellow;
}

export function oneLine(text: string): string {
  return printable(text).replaceAll(/\s*[\n\t]\s*/g, " ");
}
