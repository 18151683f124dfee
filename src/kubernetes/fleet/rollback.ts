// A pool's pins are in a Secret that the Pool does not own, so a rollback outlasts a Pool that is replaced.
import type { Pin } from "../../fleet/revisions/pins.ts";
import type { Kube, Place } from "../client/client.ts";
import { MACHINES_NAMESPACE, MANAGED_BY, SECRETS, type Secret } from "../client/resources.ts";
import { Failure } from "../../model/diagnostic.ts";
import { sameValue } from "../../model/value.ts";
import { pack, unpack } from "./packed.ts";
import { attempt } from "./reading.ts";
import { objectName, type PoolObject } from "./resources.ts";

function placeOf({ metadata }: PoolObject): Place {
  return { name: objectName(`rollback-${metadata.name}`), namespace: MACHINES_NAMESPACE };
}

export function findPins(kube: Kube, pool: PoolObject): Promise<Secret | undefined> {
  return kube.find(SECRETS, placeOf(pool));
}

export function pinsIn(secret: Secret | undefined): Pin[] | Failure {
  if (secret === undefined) return [];
  const pins = attempt(() => unpack(secret.data?.pins).modules.map((text) => JSON.parse(text) as Pin));
  const message = `the Secret ${MACHINES_NAMESPACE}/${secret.metadata.name}, which holds its rollback, is damaged or from a newer Lightfoot. Run lightfoot pool rollback again`;
  return pins instanceof Failure ? new Failure("RenderFailed", message) : pins;
}

/** Refused unless the Secret is still as in `before`. */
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
  const secret = { metadata, type: "lightfoot.dev/rollback.v1", data: { pins: packed } };
  await (before ? kube.patch(SECRETS, metadata, secret) : kube.create(SECRETS, secret));
}
