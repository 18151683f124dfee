import type { PoolTargets } from "../kubernetes/controller/pools/targets.ts";
import type { PoolObject, ObservedStatus } from "../kubernetes/fleet/resources.ts";
import { isTrue, stampConditions } from "../model/condition.ts";
import { Failure } from "../model/diagnostic.ts";
import { groupBy } from "../model/group-by.ts";
import type { Obstacle, PoolStatus } from "../model/pool.ts";
import { sameValue } from "../model/value.ts";
import { digestOf, recorded, withCompleted } from "./revisions/history.ts";
import { leadingReason } from "./rollout/conditions.ts";
import type { PoolFacts } from "./rollout/facts.ts";
import type { Decision } from "./rollout/index.ts";

const MAX_OBSTACLES = 20;

export function statusOf(
  pool: PoolObject,
  own: PoolTargets,
  facts: PoolFacts,
  decision: Decision,
  sync: string | undefined,
): ObservedStatus {
  const { rollout, conditions, counts } = decision;
  const observedGeneration = pool.metadata.generation ?? 0;
  const isComplete =
    counts.machineCount > 0 &&
    isTrue(conditions, "Updated") &&
    !rollout.unwell?.some(({ isSuspect }) => isSuspect);
  return {
    ...counts,
    observedGeneration,
    observedModules: own.observedModules,
    observedSync: sync,
    ...revisionsOf(pool, own, facts, isComplete),
    rolledBack: facts.rolledBack?.length ? [...facts.rolledBack] : undefined,
    generated: generatedOf(pool, own),
    obstacles: obstaclesOf(own, decision),
    reason: leadingReason(conditions),
    conditions: stampConditions(
      conditions.map((each) => ({ ...each, observedGeneration })),
      pool.status?.conditions,
      facts.now,
    ),
    rollout,
  };
}

function revisionsOf(
  { status }: PoolObject,
  { published, pinned, rolloutId, generated }: PoolTargets,
  { spec, now }: PoolFacts,
  isComplete: boolean,
): Pick<PoolStatus, "revision" | "revisions"> {
  const before = status?.revisions ?? [];
  if (pinned === undefined) return { revision: status?.revision, revisions: before };
  const digests = { published: published.digest, used: pinned.used.digest };
  const { revisions, used } = recorded(before, digests, spec, now);
  const completion = isComplete ? { rollout: rolloutId, ...(generated?.length && { generated }) } : undefined;
  return { revision: used.name, revisions: withCompleted(revisions, used, completion) };
}

/** A rollback needs no canary only if every machine once had these modules with the values that they read now. */
export function turnsToKnownGood({ status }: PoolObject, { pinned, rolloutId }: PoolTargets): boolean {
  if (!pinned?.rolledBack.length) return false;
  const same = (status?.revisions ?? []).filter((each) => digestOf(each) === pinned.used.digest);
  return (
    same.some(({ completed, rollout }) => completed && rollout === rolloutId) &&
    !same.some(({ name }) => name === status?.revision)
  );
}

/** What does not render may still declare what it did before. */
function generatedOf(
  { status }: PoolObject,
  { generated, machines, targets }: PoolTargets,
): string[] | undefined {
  const isSure =
    generated &&
    machines.length === targets.size &&
    ![...targets.values()].some((target) => target instanceof Failure);
  const names = new Set([...(generated ?? []), ...(isSure ? [] : (status?.generated ?? []))]);
  return names.size > 0 ? [...names].toSorted() : undefined;
}

function obstaclesOf({ failure }: PoolTargets, { standings }: Decision): Obstacle[] | undefined {
  if (failure) return [{ reason: "RenderFailed", message: failure }];
  const stopped = standings.filter(
    ({ stalled }) => stalled?.reason === "RenderFailed" || stalled?.reason === "DrainBlocked",
  );
  const groups = [...groupBy(stopped, ({ stalled }) => stalled!.message).values()].slice(0, MAX_OBSTACLES);
  return groups.length > 0
    ? groups.map((own) => ({ ...own[0]!.stalled!, machines: own.map(({ name }) => name) }))
    : undefined;
}

/** What the rollout acts on, and what people wait for, is written at once. Counts and messages can wait. */
export function urgencyOf(
  before: ObservedStatus | undefined,
  after: ObservedStatus,
): "now" | "later" | "none" {
  if (sameValue(before, after)) return "none";
  const essence = (status: ObservedStatus): unknown => [
    status.rollout,
    [status.revision, status.revisions],
    status.generated,
    [status.observedGeneration, status.observedModules, status.observedSync],
    status.conditions?.map((each) => `${each.status} ${each.type === "Updating" ? "" : each.reason}`),
  ];
  return before && sameValue(essence(before), essence(after)) ? "later" : "now";
}
