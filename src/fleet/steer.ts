// What a person can tell a pool. Each is a change of its spec, so observedGeneration says when it has been heard.
import type { Kube } from "../kubernetes/client/client.ts";
import { specOf } from "../kubernetes/fleet/reading.ts";
import type { PoolObject } from "../kubernetes/fleet/resources.ts";
import { Failure, InputError } from "../model/diagnostic.ts";
import type { PoolRevision } from "../model/pool.ts";
import { numberOf, requested, wayBack } from "./revisions/history.ts";
import { readSnapshot } from "./revisions/in-use.ts";

/** One resume lifts one halt: the controller records the value that it saw when it halted. */
export function resumeChange({ status }: PoolObject): object {
  return { paused: false, resumed: status?.rollout.halt ? new Date().toISOString() : undefined };
}

export async function rollbackChange(
  kube: Kube,
  pool: PoolObject,
  number: number | undefined,
): Promise<{ change: object; to: PoolRevision }> {
  const revisions = pool.status?.revisions ?? [];
  const latest = revisions.at(-1);
  const current =
    requested(revisions, specOf(pool)) ?? revisions.find(({ name }) => name === pool.status?.revision);
  const to =
    number === undefined
      ? current && wayBack(revisions, current)
      : revisions.find((each) => numberOf(each) === number);
  if (!to || !latest) {
    const hint =
      revisions.length > 0
        ? `It has ${revisions.map(numberOf).join(", ")}.`
        : "No controller has seen it yet.";
    throw new InputError([
      {
        message: `pool ${pool.metadata.name} has no ${number === undefined ? "earlier revision" : `revision ${number}`}`,
        hint,
      },
    ]);
  }
  const modules = to === latest ? undefined : await readSnapshot(kube, pool, to);
  if (modules instanceof Failure) throw modules;
  return { change: { rollback: { from: latest.name, to: to.name } }, to };
}
