import type { Disruption } from "../model/disruption.ts";
import { nameOfTarget } from "../machine/primitives/step-names.ts";
import { SKIPPED } from "./notes.ts";
import { printable, type Style } from "./style.ts";

const PAST = {
  reload: "reloaded",
  restart: "restarted",
  recreate: "recreated",
  stop: "stopped",
  reboot: "rebooted",
};

export const FATES = {
  itself: "returns by itself",
  restored: "Lightfoot starts it again",
  never: "DOES NOT RETURN",
};

/** Each beside its reason, with the collateral under its cause. */
export function disruptionLines(
  disruptions: readonly (Disruption & { done?: boolean })[],
  style: Style,
): string[] {
  const heads = disruptions.map((each) => {
    const verb = each.done && !each.skipped ? PAST[each.action] : each.action;
    return `${each.collateral ? "  " : ""}! ${verb} ${printable(nameOfTarget(each))}`;
  });
  const width = Math.max(0, ...heads.map((head) => head.length));
  return disruptions.map(({ action, because, returns, skipped }, index) => {
    const head = heads[index] ?? "";
    const paint = action === "reload" ? style.cyan : returns === "never" ? style.red : style.magenta;
    const fate = returns ? `; ${returns === "never" ? style.red(FATES.never) : FATES[returns]}` : "";
    return `  ${paint(head)}${" ".repeat(width - head.length)}  because ${printable(because)}${fate}${skipped ? style.dim(` (${SKIPPED})`) : ""}`;
  });
}
