// What Lightfoot itself took down looks, at the next plan, just like what a person stopped. The ledger tells them apart.
import { hasType, nameIn, namesOfType } from "#model/address.ts";
import type { Disruption } from "#model/disruption.ts";
import { failureOf, lastEvent, nameOfGroup, type Group, type Progress } from "#model/intent.ts";
import type { Ledger } from "#model/ledger.ts";
import { runId } from "#model/step.ts";

/** The targets that ran before the group, and that it disturbed and then could not cleanly bring back. */
export function leftDownBy(group: Group, events: readonly Progress[]): string[] {
  if (!lastEvent(events, "closed", (event) => event.group === nameOfGroup(group))?.trouble) return [];
  return disturbedBy(group, events).map(({ target }) => target);
}

/** All the targets that some module still has to bring back. */
export function leftDownIn({ modules }: Ledger): string[] {
  return [...modules.values()].flatMap(({ leftDown = [] }) => leftDown);
}

/** The services among them. */
export function servicesLeftDown(ledger: Ledger): string[] {
  return namesOfType(leftDownIn(ledger), "service");
}

/** Notes, on each service that is declared running, the job that stopped it for good as its plan said. */
export function recordStoppedAlong(ledger: Ledger, group: Group, events: readonly Progress[]): void {
  for (const { target, returns, because } of failureOf(events, group) ? [] : disturbedBy(group, events)) {
    if (!hasType(target, "service")) continue;
    const id = runId(nameIn(target));
    const holding = ledger.claims.get(id);
    if (returns === "never" && holding?.record.primitive === "run" && holding.record.running)
      ledger.claims.set(id, { ...holding, record: { ...holding.record, stoppedBecause: because } });
  }
}

function disturbedBy({ actions }: Group, events: readonly Progress[]): Disruption[] {
  return actions
    .filter((action) => lastEvent(events, "acting", ({ target }) => target === action.target))
    .flatMap(({ disruptions }) => disruptions);
}
