// A pool's pins are in a Secret that the Pool does not own, so a rollback outlasts a Pool that is replaced.
import type { Document } from "#config/documents/document.ts";
import { linked, recipesIn } from "#config/expand/link.ts";
import { RECIPE } from "#fleet/revisions/recipes.ts";
import { digestOf } from "#fleet/revisions/history.ts";
import type { InUse, Pin, Pinned, ReadSnapshot } from "#fleet/revisions/selection.ts";
import { attempt, documentsOf, modulesInUse } from "#fleet/revisions/selection.ts";
import type { Kube, Place } from "../client/client.ts";
import { MACHINES_NAMESPACE, MANAGED_BY, SECRETS, type Secret } from "../client/resources.ts";
import { Failure } from "#model/diagnostic.ts";
import { sameValue } from "#model/value.ts";
import { objectName, pack, type PoolObject, unpack } from "./resources.ts";
import { refuseLostSpelling, type ClusterSelection } from "./reading.ts";

function placeOf({ metadata }: PoolObject): Place {
  return { name: objectName(`rollback-${metadata.name}`), namespace: MACHINES_NAMESPACE };
}

export function findPins(kube: Kube, pool: PoolObject): Promise<Secret | undefined> {
  return kube.find(SECRETS, placeOf(pool));
}

function pinsIn(secret: Secret | undefined): Pin[] | Failure {
  if (secret === undefined) return [];
  const pins = attempt(() => unpack(secret.data?.pins).modules.map((text) => JSON.parse(text) as Pin));
  const message = `the Secret ${MACHINES_NAMESPACE}/${secret.metadata.name}, which holds its rollback, is damaged or from a newer Lightfoot. Run lightfoot pool rollback again`;
  return pins instanceof Failure ? new Failure("RenderFailed", message) : pins;
}

/** The write is refused if the Secret has changed since `before` was read. */
export async function storePins(
  kube: Kube,
  pool: PoolObject,
  pins: readonly Pin[],
  before: Secret | undefined,
): Promise<void> {
  if (sameValue(pins, pinsIn(before))) return;
  const metadata = {
    ...placeOf(pool),
    labels: MANAGED_BY,
    resourceVersion: before?.metadata.resourceVersion,
  };
  if (pins.length === 0) return kube.delete(SECRETS, metadata);
  const packed = pack({ id: pool.metadata.name, modules: pins.map((pin) => JSON.stringify(pin)) });
  const secret = { metadata, type: "lightfoot.dev/rollback.v1", data: { pins: packed.toString("base64") } };
  await (before ? kube.patch(SECRETS, metadata, secret) : kube.create(SECRETS, secret));
}

export function placeOfSnapshot({ metadata }: PoolObject, digest: string): Place {
  return { name: objectName(`pool-${metadata.name}-${digest}`, metadata.uid), namespace: MACHINES_NAMESPACE };
}

export function snapshotReader(kube: Kube, pool: PoolObject): ReadSnapshot {
  return async (revision) => {
    const digest = digestOf(revision);
    const secret = await kube.find(SECRETS, placeOfSnapshot(pool, digest));
    if (secret) return attempt(() => ({ digest, modules: unpack(secret.data?.modules).modules }));
    return new Failure(
      "RenderFailed",
      `the modules of revision ${revision.name} are gone. Publish them again`,
    );
  };
}

/** `known` holds the module sets that were parsed before, by digest. */
export function modulesInCluster(
  kube: Kube,
  selection: ClusterSelection,
  pins: Secret | undefined,
  known?: ReadonlyMap<string, Document[] | Failure>,
): Promise<InUse<ClusterSelection>> {
  const parse = (pinned: Pinned) => known?.get(pinned.used.digest) ?? parseModules(selection, pinned);
  return modulesInUse(selection, pinsIn(pins), snapshotReader(kube, selection.pool), parse);
}

function parseModules(
  { modules, recipes }: ClusterSelection,
  { used, rolledBack }: Pinned,
): Document[] | Failure {
  const documents = documentsOf(used);
  if (documents instanceof Failure) return documents;
  const published = modules.filter(({ name }) => !rolledBack.includes(name));
  const inUse = recipesIn(documents);
  const own = recipes.filter(({ name }) => inUse.has(name) && !rolledBack.includes(RECIPE + name));
  return (
    attempt(() => {
      refuseLostSpelling("Module", published);
      refuseLostSpelling("Recipe", own);
      // A use that is wrong is so for the whole pool, and is found here only once.
      linked(documents);
    }) ?? documents
  );
}
