// What is worth an Event in a change of a pool's status.
import type { PoolFacts } from "#fleet/rollout/facts.ts";
import type { KubeEvent } from "../term.ts";
import { exceeds } from "#model/disruption.ts";
import type { PoolStatus, Slot } from "#model/pool.ts";
import { listed } from "#model/wording.ts";

export function poolEvents(before: PoolStatus | undefined, after: PoolStatus): KubeEvent[] {
  const isNews = ({ type, reason }: PoolStatus["conditions"][number]): boolean =>
    !before?.conditions?.some(
      (each) =>
        each.type === type && each.status === "True" && (type === "Updating" || each.reason === reason),
    );
  const events = after.conditions
    .filter((condition) => condition.status === "True" && condition.type !== "Ready" && isNews(condition))
    .map(({ type, reason, message }): KubeEvent => {
      if (type === "Updating")
        return { type: "Normal", reason: type, message: `moving to revision ${after.revision}` };
      return { type: type === "Updated" || reason === "Paused" ? "Normal" : "Warning", reason, message };
    });
  return [...new Map(events.map((each) => [each.reason, each])).values()];
}

/** A grant that takes nothing down gets no Event, which spares a large pool a write for each machine. */
export function grantEvents(
  before: PoolStatus | undefined,
  after: PoolStatus,
  { members }: PoolFacts,
): [string, KubeEvent][] {
  const idOf = ({ machine, number, phase }: Slot): string => `${machine} ${number} ${phase}`;
  const known = new Set(before?.rollout?.slots.map(idOf));
  const fresh = new Map(
    after.rollout.slots
      .filter((slot) => slot.phase === "Granted" && exceeds(slot.level, "reload") && !known.has(idOf(slot)))
      .map((slot) => [slot.machine, slot]),
  );
  return members.flatMap(({ name, report }): [string, KubeEvent][] => {
    const slot = fresh.get(name);
    if (!slot) return [];
    const disruptions = report?.plan?.disruptions.map(({ action, target }) => `${action} ${target}`) ?? [];
    const message = `plan ${slot.plan} may go ahead: ${listed(disruptions)}`;
    return [[name, { type: "Normal", reason: "Granted", message }]];
  });
}
