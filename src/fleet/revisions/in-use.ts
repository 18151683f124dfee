// The modules that a pool uses: those that it selects, or after a rollback those that were kept.
import type { Document } from "../../documents/document.ts";
import type { Kube, Place } from "../../kube/client.ts";
import { objectName } from "../../kube/fleet.ts";
import { unpack } from "../../kube/packed.ts";
import { MACHINES_NAMESPACE, SECRETS } from "../../kube/resources.ts";
import { Failure } from "../../model/diagnostic.ts";
import type { PoolObject, PoolRevision } from "../../model/pool.ts";
import { digestOf, inUse, published } from "../../rollout/revisions.ts";
import { attempt } from "./readings.ts";
import { documentsOf, moduleSetOf, type ModuleSet, type Selection } from "./selection.ts";

export interface InUse {
  selection: Selection;
  /** What it selects. */
  set: ModuleSet;
  /** Of what it uses. */
  digest: string;
  documents: Document[] | Failure;
}

export function placeOfSnapshot({ metadata }: PoolObject, digest: string): Place {
  return { name: objectName(`pool-${metadata.name}-${digest}`, metadata.uid), namespace: MACHINES_NAMESPACE };
}

/** `known` are the sets that have been read before, by digest. */
export async function modulesInUse(
  kube: Kube,
  selection: Selection,
  known?: ReadonlyMap<string, Document[] | Failure>,
): Promise<InUse> {
  const { pool, spec } = selection;
  const set = moduleSetOf(selection.modules);
  if (spec instanceof Failure) return { selection, set, digest: "", documents: spec };
  const revision = inUse(published(pool.status?.revisions ?? [], set.digest, 0), spec)!;
  const digest = digestOf(revision);
  const documents = known?.get(digest);
  if (documents && !(documents instanceof Failure)) return { selection, set, digest, documents };
  const used = digest === set.digest ? set : await readSnapshot(kube, pool, revision);
  return { selection, set, digest, documents: used instanceof Failure ? used : documentsOf(used) };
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
