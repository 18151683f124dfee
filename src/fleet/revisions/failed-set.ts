// To publish something unrelated must not lift a halt, since that would try the modules that failed all over again.
import type { Kube } from "../../kubernetes/client/client.ts";
import { Failure } from "../../model/diagnostic.ts";
import type { PoolObject } from "../../model/pool.ts";
import { digestOf } from "../rollout/revisions.ts";
import { readSnapshot } from "./in-use.ts";
import { pinsBetween } from "./pins.ts";
import type { ModuleSet } from "./selection.ts";

/** Whether the pool is halted, and has been given other modules since that leave the suspect ones as they were. */
export async function repeatsFailure(kube: Kube, pool: PoolObject, used: ModuleSet): Promise<boolean> {
  const { rollout, revisions = [] } = pool.status ?? {};
  const halted = revisions.findLast((each) => digestOf(each) === rollout?.halt?.modules);
  if (halted === undefined || digestOf(halted) === used.digest) return false;
  const lastGood = revisions.findLast(({ completed }) => completed) ?? halted;
  const [failed, good] = await Promise.all([
    readSnapshot(kube, pool, halted),
    readSnapshot(kube, pool, lastGood),
  ]);
  if (failed instanceof Failure || good instanceof Failure) return false;
  const suspects = pinsBetween(failed, good).map(({ name }) => name);
  // Where no module had changed, a value was the cause, and a change to any module that was there may mend it.
  return !pinsBetween(failed, used).some(({ name, rejected }) =>
    suspects.length > 0 ? suspects.includes(name) : rejected !== undefined,
  );
}
