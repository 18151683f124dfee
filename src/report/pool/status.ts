import type { Condition } from "#model/condition.ts";
import { groupBy } from "#model/group-by.ts";
import { hasCause, isNotable, type MachineRow, type PoolReport } from "#model/pool-report.ts";
import { counted, listed } from "#model/wording.ts";
import { joinParagraphs, printable, table, type Look, type Paint, type Style } from "../style.ts";
import { drainLines } from "./consequences.ts";

const BAR_WIDTH = 30;
/** A larger pool has one row for each group of machines in the same state. */
const MAX_ROWS = 20;

export function progressBar(
  { machineCount, updatedMachineCount, updatingMachineCount }: PoolReport,
  style: Style,
): string {
  const cells = (count: number): number => Math.floor((count / Math.max(machineCount, 1)) * BAR_WIDTH);
  const done = cells(updatedMachineCount);
  const busy = Math.min(
    Math.max(cells(updatingMachineCount), Math.sign(updatingMachineCount)),
    BAR_WIDTH - done,
  );
  const bar =
    style.green("#".repeat(done)) +
    style.cyan(">".repeat(busy)) +
    style.dim("-".repeat(BAR_WIDTH - done - busy));
  return `[${bar}] ${updatedMachineCount}/${machineCount} updated`;
}

/** Which of Updating, Updated and Stalled is true, and why. */
export function phaseText(conditions: readonly Condition[]): string {
  const phase = conditions.find(({ status }) => status === "True");
  if (!phase) return "No controller has seen it yet";
  return printable(
    `${phase.type}${phase.reason === phase.type ? "" : ` (${phase.reason})`}: ${phase.message}`,
  );
}

export function poolText(
  report: PoolReport,
  next: readonly string[],
  look: Look,
  title = `Pool ${report.name}`,
): string {
  const { style, verbose } = look;
  const { revision, rolledBackFrom, rolledBack, paused, machines, warnings } = report;
  const notes = [
    revision && `revision ${revision}`,
    rolledBackFrom && `rolled back from ${rolledBackFrom}${rolledBack ? ` (${listed(rolledBack)})` : ""}`,
    paused && "paused",
    report.halted && "halted",
  ].filter(Boolean);
  const counts = `${report.readyMachineCount} ready, ${report.degradedMachineCount} degraded`;
  const revisions = report.revisions.map((each) => [
    each.name,
    each.published,
    each.completed ? "completed" : "",
    each.name === revision ? "in use" : "",
  ]);
  const sections = [
    [
      style.bold(title) + notes.map((note) => `, ${note}`).join(""),
      `${progressBar(report, style)}, ${counts}`,
    ],
    conditionLines(report.conditions, style),
    machineLines(machines, look),
    drainsAhead(machines, look),
    verbose && revisions.length > 0 ? table([["REVISION", "PUBLISHED", "", ""], ...revisions]) : [],
    warnings.map((warning) => `${style.yellow("warning")}: ${printable(warning)}`),
    next.length > 0 ? ["Next:", ...next.map((command) => `  ${command}`)] : [],
  ];
  return joinParagraphs(sections);
}

function conditionLines(conditions: readonly Condition[], style: Style): string[] {
  const rows = conditions.map((each) => [
    each.type,
    each.status,
    hasCause(each) ? oneLine(`${each.reason}: ${each.message}`) : "",
  ]);
  return table(rows, (cell, column, row) => {
    const condition = conditions[row]!;
    if (column === 2 || !isNotable(condition)) return cell;
    const paints: Record<string, Paint> = { Updating: style.cyan, Updated: style.green, Degraded: style.red };
    return (paints[condition.type] ?? style.yellow)(cell);
  });
}

function machineLines(machines: readonly MachineRow[], { style, verbose }: Look): string[] {
  if (machines.length === 0) return [];
  const cellsOf = ({ state, reason, message, unready, degraded, canary }: MachineRow): string[] => {
    const causes = [
      state === "Updated" ? undefined : message,
      degraded?.message,
      unready?.reason === "Disrupted" ? undefined : unready?.message,
    ];
    const said = [...(canary ? ["canary"] : []), ...new Set(causes.filter(Boolean))].join("; ");
    return [
      state === "Updated" ? (degraded?.reason ?? state) : reason,
      unready?.reason ?? "Ready",
      oneLine(said),
    ];
  };
  const groups = groupBy(machines, (row) =>
    verbose || machines.length <= MAX_ROWS ? row.name : cellsOf(row).join(),
  );
  const rows = Array.from(groups.values(), (own) => [
    own.length > 4 ? counted(own.length, "machine") : listed(own.map(({ name }) => name)),
    ...cellsOf(own[0]!),
  ]);
  return table([["MACHINE", "STATE", "SERVING", ""], ...rows], (cell, _column, row) =>
    row === 0 ? style.dim(cell) : cell,
  );
}

function drainsAhead(machines: readonly MachineRow[], { verbose }: Look): string[] {
  const drains = machines.flatMap(({ plan }) => plan?.drain ?? []);
  if (drains.length === 0) return [];
  if (drains.length > MAX_ROWS && !verbose)
    return [`The update drains ${counted(drains.length, "Node")}; --verbose lists their Pods.`];
  return ["The update", ...drains.flatMap(drainLines).map((line) => `  ${printable(line)}`)];
}

function oneLine(text: string): string {
  return printable(text).replaceAll(/\s*\n\s*/g, " ");
}
