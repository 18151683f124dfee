// The sets of modules that a pool has had, and going back to one.
import { timestampOf } from "../model/kube-object.ts";
import type { PoolRevision, PoolSpec } from "../model/pool.ts";

const MAX_KEPT = 10;

export const numberOf = ({ name }: PoolRevision): number => Number.parseInt(name, 10);
export const digestOf = ({ name }: PoolRevision): string => name.slice(name.indexOf("-") + 1);

/** With the modules that are selected now as its last entry. The last completed one is never pruned. */
export function published(before: readonly PoolRevision[], digest: string, now: number): PoolRevision[] {
  const last = before.at(-1);
  if (last && digestOf(last) === digest) return [...before];
  const all = [
    ...before,
    { name: `${last ? numberOf(last) + 1 : 1}-${digest}`, published: timestampOf(now) },
  ];
  const lastGood = before.findLast(({ completed }) => completed);
  return all.filter((revision, index) => index >= all.length - MAX_KEPT || revision === lastGood);
}

/** A rollback holds until other modules are published. */
export function inUse(
  revisions: readonly PoolRevision[],
  { rollback }: Pick<PoolSpec, "rollback">,
): PoolRevision | undefined {
  const latest = revisions.at(-1);
  return (
    (rollback && rollback.from === latest?.name && revisions.find(({ name }) => name === rollback.to)) ||
    latest
  );
}

/** The last other one that every machine had, or failing that the one before. */
export function wayBack(revisions: readonly PoolRevision[], current: PoolRevision): PoolRevision | undefined {
  const earlier = revisions.filter(
    (each) => numberOf(each) < numberOf(current) && digestOf(each) !== digestOf(current),
  );
  return earlier.findLast(({ completed }) => completed) ?? earlier.at(-1);
}
