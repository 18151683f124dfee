// The modules of a pool's past revisions, kept for a rollback.
import { digestOf } from "../../../fleet/revisions/history.ts";
import { type ModuleSet, attempt } from "../../../fleet/revisions/selection.ts";
import type { Kube } from "../../client/client.ts";
import { ignoring } from "../../client/errors.ts";
import { MACHINES_NAMESPACE, ownedBy, SECRETS } from "../../client/resources.ts";
import { pack } from "../../fleet/packed.ts";
import { POOLS, type PoolObject } from "../../fleet/resources.ts";
import { placeOfSnapshot } from "../../fleet/rollback.ts";
import { keyOf } from "../../object.ts";
import { Failure } from "../../../model/diagnostic.ts";
import type { Watched } from "./watched.ts";

export async function keepSnapshot(
  kube: Kube,
  { envelopes }: Watched,
  pool: PoolObject,
  { digest, modules }: ModuleSet,
): Promise<void> {
  const place = placeOfSnapshot(pool, digest);
  if (envelopes.get(keyOf(place))) return;
  // Modules that are too large to keep are too large to offer, which is reported.
  const packed = attempt(() => pack({ id: digest, modules }));
  if (packed instanceof Failure) return;
  const metadata = { ...place, ...ownedBy(POOLS, pool) };
  const made = await kube
    .create(SECRETS, {
      metadata,
      type: "lightfoot.dev/modules.v1",
      data: { modules: packed.toString("base64") },
    })
    .catch(ignoring(409));
  await (made ? envelopes.put(made) : envelopes.reread(place));
}

/** Only those that the stored status no longer lists, so the one in use is never among them. */
export async function pruneSnapshots(kube: Kube, { envelopes }: Watched, pool: PoolObject): Promise<void> {
  const wanted = new Set(
    pool.status?.revisions.map((revision) => placeOfSnapshot(pool, digestOf(revision)).name),
  );
  for (const { name, owner, resourceVersion } of envelopes.values())
    if (owner?.uid === pool.metadata.uid && !wanted.has(name))
      await kube
        .delete(SECRETS, { name, namespace: MACHINES_NAMESPACE, resourceVersion })
        .catch(ignoring(409));
}
