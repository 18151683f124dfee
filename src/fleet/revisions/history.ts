// The sets of modules that a pool has had, and going back to one.
import { timestampOf } from "#model/condition.ts";
import type { PoolRevision, PoolSpec } from "#model/pool.ts";

const MAX_KEPT = 10;

export const numberOf = ({ name }: PoolRevision): number => Number.parseInt(name, 10);
export const digestOf = ({ name }: PoolRevision): string => name.slice(name.indexOf("-") + 1);

/** Records the published modules, and those in use. Pruning spares the one in use and the last completed one. */
export function recordRevision(
  before: readonly PoolRevision[],
  digests: { published: string; used: string },
  spec: Pick<PoolSpec, "rollback">,
  now: number,
): { revisions: PoolRevision[]; used: PoolRevision } {
  const all = [...before];
  const add = (digest: string): void => {
    const last = all.at(-1);
    all.push({ name: `${last ? numberOf(last) + 1 : 1}-${digest}`, published: timestampOf(now) });
  };
  const isUsed = (revision: PoolRevision): boolean => digestOf(revision) === digests.used;
  if (!all.some(isUsed)) add(digests.used);
  if (digestOf(all.at(-1)!) !== digests.published) add(digests.published);
  const asked = requestedRevision(all, spec);
  const used = asked && isUsed(asked) ? asked : all.findLast(isUsed)!;
  const lastGood = all.findLast(({ completed }) => completed);
  const revisions = all.filter(
    (each, index) => index >= all.length - MAX_KEPT || each === lastGood || each === used,
  );
  return { revisions, used };
}

/** The revision that `spec.rollback` asks for. The request expires once other modules are published; its pins stay. */
export function requestedRevision(
  revisions: readonly PoolRevision[],
  { rollback }: Pick<PoolSpec, "rollback">,
): PoolRevision | undefined {
  return rollback && rollback.from === revisions.at(-1)?.name
    ? revisions.find(({ name }) => name === rollback.to)
    : undefined;
}

/** Revisions after the one in use lose `completed`, or a later rollback would take them for good ones. */
export function withCompleted(
  revisions: readonly PoolRevision[],
  used: PoolRevision,
  completion: Pick<PoolRevision, "rollout" | "generated"> | undefined,
): PoolRevision[] {
  return revisions.map((each) => {
    if (each === used && completion) return { ...each, ...completion, completed: true };
    return numberOf(each) > numberOf(used) ? { name: each.name, published: each.published } : each;
  });
}

/** The latest earlier revision that every machine had, or else the one just before. */
export function lastGoodBefore(
  revisions: readonly PoolRevision[],
  current: PoolRevision,
): PoolRevision | undefined {
  const earlier = revisions.filter(
    (each) => numberOf(each) < numberOf(current) && digestOf(each) !== digestOf(current),
  );
  return earlier.findLast(({ completed }) => completed) ?? earlier.at(-1);
}
