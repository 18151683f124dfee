import { groupBy } from "../model/group-by.ts";
import type { Outcome } from "../model/outcome.ts";
import { counted, listed } from "../model/wording.ts";
import type { ResourceChange } from "./changes.ts";
import { printable } from "./style.ts";

export type Tense = "plan" | "applied" | "status";

export function summaryOf(outcome: Outcome, changes: readonly ResourceChange[], tense: Tense): string {
  const { modules, level } = outcome;
  if (modules.length === 0) return "This machine has no modules.";
  const states = [...groupBy(modules, ({ state, reason }) => (reason === "Released" ? "released" : state))];
  const tally = `${counted(modules.length, "module")}: ${states.map(([state, own]) => `${own.length} ${state}`).join(", ")}.`;
  if (tense === "status") return tally;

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
  const stops = [...groupBy(disturbed, ({ action }) => action)].map(([action, own]) =>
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
