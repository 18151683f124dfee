// The modules that a pool uses: those that it selects, but for those that a rollback has pinned.
import type { Document } from "../../config/documents/document.ts";
import type { Kube, Place } from "../../kubernetes/client/client.ts";
import { MACHINES_NAMESPACE, SECRETS } from "../../kubernetes/client/resources.ts";
import { unpack } from "../../kubernetes/fleet/packed.ts";
import { refuseLostSpelling, attempt } from "../../kubernetes/fleet/reading.ts";
import { objectName, type PoolObject } from "../../kubernetes/fleet/resources.ts";
import { Failure } from "../../model/diagnostic.ts";
import type { PoolRevision, PoolSpec } from "../../model/pool.ts";
import { digestOf, requested } from "./history.ts";
import { pinsBetween, withPins, type Pin, type Pinned } from "./pins.ts";
import { documentsOf, moduleSetOf, type ModuleSet, type Selection } from "./selection.ts";

export interface InUse {
  selection: Selection;
  /** What it selects. */
  set: ModuleSet;
  /** Absent where its spec or its rollback cannot be read. */
  pinned?: Pinned;
  /** Of what it uses. */
  digest: string;
  documents: Document[] | Failure;
}

export function placeOfSnapshot({ metadata }: PoolObject, digest: string): Place {
  return { name: objectName(`pool-${metadata.name}-${digest}`, metadata.uid), namespace: MACHINES_NAMESPACE };
}

/** `stored` are the pool's pins so far, and `known` the sets that have been read before, by digest. */
export async function modulesInUse(
  kube: Kube,
  selection: Selection,
  stored: Pin[] | Failure,
  known?: ReadonlyMap<string, Document[] | Failure>,
): Promise<InUse> {
  const { pool, spec } = selection;
  const set = moduleSetOf(selection.modules);
  const given = spec instanceof Failure ? spec : ((await requestedPins(kube, pool, spec, set)) ?? stored);
  if (given instanceof Failure) return { selection, set, digest: "", documents: given };
  const pinned = withPins(set, given);
  const { digest } = pinned.used;
  return { selection, set, pinned, digest, documents: known?.get(digest) ?? checked(selection, pinned) };
}

function checked({ modules }: Selection, { used, rolledBack }: Pinned): Document[] | Failure {
  const documents = documentsOf(used);
  if (documents instanceof Failure) return documents;
  const published = modules.filter(({ metadata }) => !rolledBack.includes(metadata.name));
  return attempt(() => refuseLostSpelling("Module", published)) ?? documents;
}

async function requestedPins(
  kube: Kube,
  pool: PoolObject,
  spec: PoolSpec,
  published: ModuleSet,
): Promise<Pin[] | Failure | undefined> {
  const revisions = pool.status?.revisions ?? [];
  const wanted = requested(revisions, spec);
  if (wanted === undefined) return undefined;
  const read = async (revision: PoolRevision): Promise<ModuleSet | Failure> =>
    digestOf(revision) === published.digest ? published : readSnapshot(kube, pool, revision);
  const [from, to] = await Promise.all([read(revisions.at(-1)!), read(wanted)]);
  if (from instanceof Failure) return from;
  return to instanceof Failure ? to : pinsBetween(from, to);
}

export async function readSnapshot(
  kube: Kube,
  pool: PoolObject,
  revision: PoolRevision,
): Promise<ModuleSet | Failure> {
  const digest = digestOf(revision);
  const secret = await kube.find(SECRETS, placeOfSnapshot(pool, digest));
  if (secret) return attempt(() => ({ digest, modules: unpack(secret.data?.modules).modules }));
  return new Failure("RenderFailed", `the modules of revision ${revision.name} are gone. Publish them again`);
}

// To publish something unrelated must not lift a halt, since that would try the modules that failed all over again.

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
