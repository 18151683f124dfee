// The two sides of `decide`: a pool's facts before it, and the status to store after it.
import { isTrue, stampConditions } from "#model/condition.ts";
import { Failure } from "#model/diagnostic.ts";
import { groupBy } from "#model/group-by.ts";
import type { Orders } from "#model/machine.ts";
import type { PoolObstacle, PoolStatus } from "#model/pool.ts";
import type { RenderedPool } from "./revisions/fleet-renderer.ts";
import { digestOf, recordRevision, withCompleted } from "./revisions/history.ts";
import { awaitsFacts } from "./revisions/per-machine.ts";
import { leadingReason } from "./rollout/conditions.ts";
import { STOPPED, type Member, type PoolFacts } from "./rollout/facts.ts";
import type { Decision } from "./rollout/index.ts";

const MAX_OBSTACLES = 20;

/** What a transport knows of one machine. */
export type MachineState = Pick<Member, "uid" | "aliveUntil" | "report" | "node" | "podsLeft" | "losses"> & {
  /** The orders that it was last sent. */
  orders?: Orders;
};

interface FleetState {
  /** The stored status of each pool, by name. */
  statuses: ReadonlyMap<string, PoolStatus | undefined>;
  /** Undefined for a machine that no longer exists. */
  machine: (name: string) => MachineState | undefined;
  now: number;
}

export function poolFactsOf(own: RenderedPool, { statuses, machine: stateOf, now }: FleetState): PoolFacts {
  const { name: pool, spec, machines } = own.selection;
  const status = statuses.get(pool);
  const slotHolders = new Map(
    [...statuses].flatMap(([other, stored]) =>
      other === pool ? [] : (stored?.rollout?.slots ?? []).map(({ machine }) => [machine, other] as const),
    ),
  );
  const memberOf = (name: string, known: Partial<Member>): Member[] => {
    const state = stateOf(name);
    if (!state) return [];
    const { orders } = state;
    const offeredAt = orders && orders.revision === known.target ? Date.parse(orders.offeredAt) : undefined;
    return [{ name, ...state, ...known, offeredAt }];
  };
  const members = machines.flatMap(({ name, otherPools, document }) => {
    const holder = slotHolders.get(name);
    const target = document instanceof Failure ? document : own.targets.get(name);
    return memberOf(name, {
      ...(target instanceof Failure
        ? { [awaitsFacts(target) ? "awaitedFacts" : "renderFailure"]: target.message }
        : { target: target?.id, leftOut: target?.leftOut }),
      otherPools: holder && otherPools.length === 0 ? [holder] : otherPools,
    });
  });
  const selected = new Set(members.map(({ name }) => name));
  const leavers = (status?.rollout?.slots ?? []).flatMap(({ machine }) =>
    selected.has(machine) ? [] : memberOf(machine, { hasLeft: true }),
  );
  return {
    spec: spec instanceof Failure ? STOPPED : spec,
    before: status?.rollout,
    rolloutId: own.rolloutId,
    ...(own.documents instanceof Failure
      ? { renderFailure: own.documents.message }
      : { modulesDigest: own.digest }),
    repeatsFailure: own.repeatsFailure,
    isKnownGood: turnsToKnownGood(status, own),
    rolledBack: own.pinned?.rolledBack ?? status?.rolledBack,
    members: [...members, ...leavers],
    now,
  };
}

export function statusAfter(
  status: PoolStatus | undefined,
  own: RenderedPool,
  facts: PoolFacts,
  decision: Decision,
): PoolStatus {
  const { rollout, conditions, counts } = decision;
  const isComplete =
    counts.machineCount > 0 &&
    isTrue(conditions, "Updated") &&
    !rollout.unwell?.some(({ isSuspect }) => isSuspect);
  return {
    ...counts,
    ...revisionsOf(status, own, facts, isComplete),
    rolledBack: facts.rolledBack?.length ? [...facts.rolledBack] : undefined,
    generated: generatedOf(status, own),
    obstacles: obstaclesOf(facts, decision),
    reason: leadingReason(conditions),
    conditions: stampConditions(conditions, status?.conditions, facts.now),
    rollout,
  };
}

function revisionsOf(
  status: PoolStatus | undefined,
  { published, pinned, rolloutId, generated }: RenderedPool,
  { spec, now }: PoolFacts,
  isComplete: boolean,
): Pick<PoolStatus, "revision" | "revisions"> {
  const before = status?.revisions ?? [];
  if (pinned === undefined) return { revision: status?.revision, revisions: before };
  const digests = { published: published.digest, used: pinned.used.digest };
  const { revisions, used } = recordRevision(before, digests, spec, now);
  const completion = isComplete ? { rollout: rolloutId, ...(generated?.length && { generated }) } : undefined;
  return { revision: used.name, revisions: withCompleted(revisions, used, completion) };
}

/** A rollback needs no canary only if every machine once had these modules with the values that they read now. */
function turnsToKnownGood(status: PoolStatus | undefined, { pinned, rolloutId }: RenderedPool): boolean {
  if (!pinned?.rolledBack.length) return false;
  const same = (status?.revisions ?? []).filter((each) => digestOf(each) === pinned.used.digest);
  return (
    same.some(({ completed, rollout }) => completed && rollout === rolloutId) &&
    !same.some(({ name }) => name === status?.revision)
  );
}

/** A module that does not render may still declare its old secrets, so those stay listed. */
function generatedOf(
  status: PoolStatus | undefined,
  { generated, selection, targets }: RenderedPool,
): string[] | undefined {
  const isSure =
    generated &&
    selection.machines.length === targets.size &&
    ![...targets.values()].some((target) => target instanceof Failure);
  const names = new Set([...(generated ?? []), ...(isSure ? [] : (status?.generated ?? []))]);
  return names.size > 0 ? [...names].toSorted() : undefined;
}

function obstaclesOf({ renderFailure }: PoolFacts, { standings }: Decision): PoolObstacle[] | undefined {
  if (renderFailure) return [{ reason: "RenderFailed", message: renderFailure }];
  const stopped = standings.filter(({ stalled }) =>
    ["RenderFailed", "DrainBlocked", "AwaitingFacts"].includes(stalled?.reason ?? ""),
  );
  const groups = [...groupBy(stopped, ({ stalled }) => stalled!.message).values()].slice(0, MAX_OBSTACLES);
  return groups.length > 0
    ? groups.map((own) => ({ ...own[0]!.stalled!, machines: own.map(({ name }) => name) }))
    : undefined;
}
