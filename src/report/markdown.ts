import { verbOf } from "#model/disruption.ts";
import { nameOfTarget } from "#machine/primitives/step-names.ts";
import { groupBy } from "#model/group-by.ts";
import type { Outcome } from "#model/outcome.ts";
import type { ModuleStatus } from "#model/plan.ts";
import { counted } from "#model/wording.ts";
import { changesOf, type ResourceChange } from "./changes.ts";
import { clientsSentence } from "./clients.ts";
import { diagnosticText } from "./diagnostics.ts";
import { changeLines, RETURNS, stayingLines } from "./lines.ts";
import { printable, styleOf, type Look } from "./style.ts";
import { summaryOf } from "./text.ts";

/** GitHub takes comments of up to 65,536 characters. Each part has its own share, so that none crowds out another. */
const ROOM = { disruptions: 17_000, clients: 3000, waiting: 8000, warnings: 5000, changes: 28_000 };

export const HEADLINES = {
  none: "nothing is disturbed",
  reload: "something reloads, and nothing stops",
  restart: "something restarts",
  cutover: "a cutover, which stops other things too",
};

/**
 * A plan for a pull request's comment. Text from documents or machines is put in code spans, so that it cannot act as
 * markup or mention anyone.
 */
export function markdownReport(outcome: Outcome, { verbose }: Pick<Look, "verbose">): string {
  const look = { style: styleOf({ isColoured: false }), verbose };
  const changes = changesOf(outcome);
  const byModule = groupBy(changes, ({ module }) => module);
  const within = (part: keyof typeof ROOM, items: string[], noun: string): string[] =>
    fitted(items, verbose ? Infinity : ROOM[part], noun);
  const waiting = outcome.modules.filter(
    ({ state, failedBefore }) => failedBefore ?? (state !== "Ready" && state !== "Pending"),
  );
  const details = outcome.modules.flatMap(
    (status) => detailsOf(outcome, status, byModule.get(status.name) ?? [], look) ?? [],
  );
  const rows = within("disruptions", outcome.disruptions.map(disruptionRow), "disruption");
  const paragraphs = [
    [`### Lightfoot plan: ${HEADLINES[outcome.level]}`],
    [summaryOf(outcome, changes, "plan")],
    rows.length > 0
      ? ["| Action | Target | Because | Afterwards | Module |", "|---|---|---|---|---|", ...rows]
      : [],
    within(
      "clients",
      outcome.disruptions
        .flatMap((each) => clientsSentence(each) ?? [])
        .map((text) => `- **Clients** ${code(text)}`),
      "disruption",
    ),
    within(
      "waiting",
      waiting.map(({ name, state, message }) => `- **${state}** ${code(name)}: ${code(message)}`),
      "module",
    ),
    outcome.approval === undefined
      ? []
      : [`To approve this plan once: ${code(`--approve ${outcome.approval}`)}`],
    within(
      "warnings",
      outcome.warnings.map((warning) => `- **Warning** ${code(diagnosticText(warning))}`),
      "warning",
    ),
    within("changes", details, "module"),
  ];
  return `${paragraphs
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n").trimEnd())
    .join("\n\n")}\n`;
}

function disruptionRow(disruption: Outcome["disruptions"][number]): string {
  const { because, returns, modules } = disruption;
  const afterwards = returns === "never" ? `**${RETURNS.never}**` : returns ? RETURNS[returns] : "";
  const cells = [
    verbOf(disruption),
    code(nameOfTarget(disruption)),
    code(because),
    afterwards,
    modules.map(code).join(", "),
  ];
  return `| ${cells.map((cell) => cell.replace(/\\*\|/g, (pipe) => `${pipe.slice(0, -1).repeat(2)}\\|`)).join(" | ")} |`;
}

function detailsOf(
  outcome: Outcome,
  { name }: ModuleStatus,
  changes: ResourceChange[],
  look: Look,
): string | undefined {
  const { minted, redactor } = outcome;
  const made = minted.filter(({ module }) => module === name);
  const items = [
    ...made.map((each) =>
      printable(each.isNew ? `+ secret ${each.name}` : `~ secret ${each.name}  ${each.because}`),
    ),
    // A diff is coloured by the first character of each line.
    ...changes.map((change) =>
      changeLines(change, redactor, look)
        .map((line) => line.replace(/^ {6}([-+]?)/, "$1    ").replace(/^ {2}(?! )/, ""))
        .join("\n"),
    ),
    ...stayingLines(outcome, name, look.style).map((line) => line.trimStart()),
  ];
  if (items.length === 0) return undefined;
  const body = fitted(items, look.verbose ? Infinity : ROOM.changes / 2, "change").join("\n");
  // A module's name has no character that means anything in HTML.
  const summary = `<summary><code>${name}</code>: ${counted(items.length, "change")}</summary>`;
  return `<details>${summary}\n\n${fenced("diff", body)}\n\n</details>\n`;
}

export function fenced(language: string, body: string): string {
  const fence = "`".repeat(Math.max(3, longestRun(body) + 1));
  return `${fence}${language}\n${body}\n${fence}`;
}

export function fitted(items: string[], room: number, noun: string): string[] {
  let used = 0;
  const shown = items.filter((item) => (used += item.length + 1) <= room);
  const rest = items.length - shown.length;
  return rest === 0
    ? shown
    : [...shown, "", `... and ${counted(rest, `more ${noun}`)}; --verbose lists them`];
}

function longestRun(text: string): number {
  return (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
}

function code(text: string): string {
  const line = printable(text).replace(/\s+/g, " ");
  const ticks = "`".repeat(longestRun(line) + 1);
  const gap = ticks.length > 1 ? " " : "";
  return line === "" ? "" : `${ticks}${gap}${line}${gap}${ticks}`;
}
