// The five conditions. Each answers one question, and names the machines and the cause.
import type { Condition } from "#model/condition.ts";
import { groupBy } from "#model/group-by.ts";
import type { PoolCounts, Rollout } from "#model/pool.ts";
import { counted, listed } from "#model/wording.ts";
import { soakDeadline } from "./canary.ts";
import { budgetOf, isUpdated, type PoolFacts } from "./facts.ts";
import { UNREADY_REASONS, type MachineCause } from "./readiness.ts";
import { DEGRADED_REASONS, MOVING_REASONS, STALLED_REASONS, type Standing } from "./standing.ts";

const MAX_CAUSES = 3;
const MAX_CAUSE_LENGTH = 600;

export type NewCondition = Omit<Condition, "lastTransitionTime">;

/** A finding with no name is about the whole pool. */
type Finding = MachineCause & { name?: string };

export function countsOf(standings: readonly Standing[]): PoolCounts {
  const count = (test: (standing: Standing) => unknown): number => standings.filter(test).length;
  const unavailable = count(({ unready }) => unready);
  return {
    machineCount: standings.length,
    updatedMachineCount: count((each) => each.isUpdated),
    updatingMachineCount: count(({ moving }) => moving && moving.reason !== "Planning"),
    readyMachineCount: standings.length - unavailable,
    unavailableMachineCount: unavailable,
    degradedMachineCount: count(({ degraded }) => degraded),
  };
}

/** `leavers` are no longer in the pool, but still hold one of its slots. */
export function conditionsOf(
  standings: readonly Standing[],
  leavers: readonly Standing[],
  rollout: Rollout,
  facts: PoolFacts,
): NewCondition[] {
  const all = [...standings, ...leavers];
  const unrendered = facts.renderFailure ? [{ reason: "RenderFailed", message: facts.renderFailure }] : [];
  const updated = standings.filter((each) => each.isUpdated).length;
  const rollback = facts.rolledBack?.length ? `, with ${listed([...facts.rolledBack])} rolled back` : "";
  const tally = `${updated} of ${counted(standings.length, "machine")} updated${rollback}`;
  const moving = summary([...findings(all, "moving"), ...soaking(rollout, facts)], MOVING_REASONS);
  const isDone =
    !moving && unrendered.length === 0 && updated === standings.length && rollout.canaries.length === 0;
  const cause =
    moving || isDone ? undefined : summary([...unrendered, ...stalls(all, rollout, facts)], STALLED_REASONS);
  const stall = cause && { ...cause, message: [cause.message, ...expiryWarning(facts)].join(". ") };
  const fault = summary([...unrendered, ...findings(standings, "degraded")], DEGRADED_REASONS);
  // A failed repair can halt a pool that is Updated. It is then not Stalled, so Degraded must mention the halt.
  const degraded =
    fault && isDone && rollout.halt
      ? { ...fault, message: `${fault.message}. The pool is halted until lightfoot pool resume` }
      : fault;
  const unready =
    standings.length === 0
      ? { reason: "NoMachines", message: "the pool selects no machine" }
      : summary(findings(standings, "unready"), UNREADY_REASONS);

  const phase = {
    reason: moving ? "Updating" : (stall?.reason ?? (rollback ? "RolledBack" : "Updated")),
    message: tally,
  };
  return [
    condition("Updating", moving !== undefined, moving ?? phase),
    condition("Updated", isDone, phase),
    condition("Stalled", !moving && !isDone, stall ?? phase),
    condition(
      "Degraded",
      degraded !== undefined,
      degraded ?? { reason: "AsExpected", message: "no machine has drifted or failed" },
    ),
    condition(
      "Ready",
      unready === undefined,
      unready ?? { reason: "AllReady", message: "every machine can serve" },
    ),
  ];
}

function condition(type: string, isTrue: boolean, cause: MachineCause): NewCondition {
  return { type, status: isTrue ? "True" : "False", ...cause };
}

function findings(
  standings: readonly Standing[],
  aspect: "moving" | "stalled" | "degraded" | "unready",
): Finding[] {
  return standings.flatMap((standing) => {
    const cause = standing[aspect];
    return cause ? { name: standing.name, reason: cause.reason, message: cause.message } : [];
  });
}

/** A stalled pool also holds back renewals, and nothing else would say so until a handshake failed. */
function expiryWarning({ members, now }: PoolFacts): string[] {
  const [first] = members
    .flatMap((member) => {
      const certificate = isUpdated(member) ? undefined : member.report?.certificate;
      return certificate && Date.parse(certificate.due) <= now ? { name: member.name, ...certificate } : [];
    })
    .toSorted((a, b) => Date.parse(a.expires) - Date.parse(b.expires));
  return first
    ? [`Until it is updated, ${first.name} keeps a certificate that expires at ${first.expires}`]
    : [];
}

function soaking(rollout: Rollout, facts: PoolFacts): Finding[] {
  const { soakingSince, canaries } = rollout;
  const message = `the canary soaks, since ${soakingSince}`;
  return facts.now >= (soakDeadline(rollout, facts) ?? 0) || facts.spec.paused
    ? []
    : canaries.map((name) => ({ name, reason: "Soaking", message }));
}

function stalls(standings: readonly Standing[], { halt, canaries }: Rollout, { spec }: PoolFacts): Finding[] {
  const own = findings(standings, "stalled");
  const waiting = (reason: string): string[] =>
    own.flatMap((each) => (each.reason === reason && each.name) || []);
  const behind = standings.filter((each) => !each.isUpdated).map(({ name }) => name);
  const pool: Finding[] = [];
  if (halt) pool.push({ reason: "Halted", name: halt.machine, message: halt.message });
  if (spec.paused)
    pool.push({
      reason: "Paused",
      message: `the pool is paused${behind.length > 0 ? `, with ${listed(behind)} still to update` : ""}`,
    });
  // Other machines only wait behind a stuck slot or an unhealthy canary, so only those are named.
  const stuck = findings(
    standings.filter(({ holdsSlot, name }) => holdsSlot || canaries.includes(name)),
    "stalled",
  );
  if (stuck.length > 0) return [...pool, ...stuck, ...own.filter(({ reason }) => reason === "RenderFailed")];
  const starved = waiting("BudgetExhausted");
  if (starved.length > 0) {
    const users = summary(findings(standings, "unready"), UNREADY_REASONS)?.message;
    const message = `${listed(starved)} must wait, since only ${budgetOf(spec, standings.length)} may be unavailable (${users})`;
    pool.push({ reason: "BudgetExhausted", message });
  }
  return [...pool, ...own.filter(({ reason }) => reason !== "BudgetExhausted")];
}

/** The most pressing reason, and the first few causes, each with its machines. */
function summary(found: readonly Finding[], order: readonly string[]): MachineCause | undefined {
  const groups = [...groupBy(found, ({ reason, message }) => `${reason} ${message}`).values()].toSorted(
    ([a], [b]) => order.indexOf(a!.reason) - order.indexOf(b!.reason),
  );
  const reason = groups[0]?.[0]?.reason;
  if (reason === undefined) return undefined;
  const sentences = groups.slice(0, MAX_CAUSES).map((group) => {
    const names = listed(group.flatMap(({ name }) => name ?? []));
    return `${names && `${names}: `}${group[0]!.message.slice(0, MAX_CAUSE_LENGTH)}`;
  });
  const more = groups.slice(MAX_CAUSES).flat().length;
  return { reason, message: [...sentences, ...(more > 0 ? [`and ${more} more`] : [])].join("; ") };
}

/** The one reason that a person should see first. */
export function leadingReason(conditions: readonly NewCondition[]): string | undefined {
  const when = (type: string, status: string): string | undefined =>
    conditions.find((each) => each.type === type && each.status === status)?.reason;
  const rolledBack = conditions.find(({ reason }) => reason === "RolledBack")?.reason;
  return (
    when("Stalled", "True") ??
    when("Degraded", "True") ??
    when("Updating", "True") ??
    when("Ready", "False") ??
    rolledBack
  );
}
