import { undeclaredLines } from "#machine/plan/discovery/wording.ts";
import { isUndeclared } from "#model/disruption.ts";
import type { ReportedDisruption } from "#model/machine.ts";
import { counted, listed } from "#model/wording.ts";
import { nameOfTarget } from "#machine/primitives/step-names.ts";
import type { OutcomeGroup } from "#fleet/rollout/outcomes.ts";
import { clientsSentence } from "../clients.ts";
import { printable, type Look, type Style } from "../style.ts";
import { drainLines, removalLines } from "./consequences.ts";

const RETURNS = { itself: "comes back by itself", restored: "we start it again", never: "stays down" };

export function outcomesText(groups: readonly OutcomeGroup[], { style, verbose }: Look): string {
  if (groups.length === 0) return "The pool selects no machine.\n";
  const names = (all: readonly string[]): string => (verbose ? all.join(", ") : listed(all));
  const sections = groups.map((group) => {
    const { machines, resources, changes, disruptions, waiting } = group;
    const more = changes > resources.length ? `, of ${changes}` : "";
    const details = [
      `machines: ${names(machines)}`,
      ...(changes > 0 ? [`changes: ${names(resources)}${more}`] : []),
      ...disruptions.filter(({ collateral }) => collateral).map(collateralText),
      ...disruptions.flatMap((each) => clientsSentence(each) ?? []),
      ...undeclaredLines(disruptions.filter(isUndeclared)),
      ...removalLines(group),
      ...(group.drains ?? []).flatMap(drainLines),
      ...waiting.map(({ name, state, message }) => `module ${name} is ${state}: ${message}`),
    ];
    return [
      style[colourOf(group)](printable(`${machines.length} ${headline(group)}`)),
      ...details.map((line) => `    ${printable(line)}`),
    ].join("\n");
  });
  const total = groups.reduce((sum, { machines }) => sum + machines.length, 0);
  return `${sections.join("\n")}\n\n${counted(total, "machine")}, ${counted(groups.length, "outcome")}.\n`;
}

function colourOf({ error, level, waiting }: OutcomeGroup): keyof Style {
  if (error || level === "cutover") return "red";
  return level === "restart" || waiting.length > 0 ? "yellow" : "bold";
}

function headline({ level, changes, disruptions, waiting, error }: OutcomeGroup): string {
  if (error) return `cannot plan: ${error}`;
  const own = disruptions
    .filter(({ collateral }) => !collateral)
    .map((each) => `${each.action} ${nameOfTarget(each)}`)
    .join(", ");
  const waits = waiting.length > 0 ? ", once a person has acted" : "";
  if (level === "cutover")
    return `cut over${waits}: ${own || "no service is disturbed"}${disruptions.some(({ collateral }) => collateral) ? ", and these stop too" : ""}`;
  if (own) return own + waits;
  if (changes > 0) return `change, disturbing nothing${waits}`;
  return waiting.length > 0 ? "wait for a person" : "stay the same";
}

function collateralText(disruption: ReportedDisruption): string {
  const { action, returns } = disruption;
  return `${action === "reload" ? "reloads" : "stops"}: ${nameOfTarget(disruption)}${returns ? ` (${RETURNS[returns]})` : ""}`;
}
