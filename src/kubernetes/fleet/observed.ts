import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Kube } from "../client/client.ts";
import { ignoring } from "../client/errors.ts";
import { CONTROLLER_NAME, LEASES, SYSTEM_NAMESPACE, type Lease } from "../client/resources.ts";
import { beatOf, expiryOf, POOLS, SYNC, type PoolObject } from "./resources.ts";

const PATIENCE_MS = 20_000;
const PAUSE_MS = 100;
/** For the difference between this machine's clock and the API server's. */
const SKEW_MS = 15_000;

export const CONTROLLER_LEASE = { name: CONTROLLER_NAME, namespace: SYSTEM_NAMESPACE };

export function hasLeader(lease: Lease | undefined, now: number): boolean {
  const beat = lease?.spec?.holderIdentity ? beatOf(lease) : undefined;
  return beat !== undefined && now < expiryOf(beat) + SKEW_MS;
}

/** Waits until the status is about the present spec, so the next command can trust it. Undefined if it never is. */
export async function awaitObserved(kube: Kube, name: string): Promise<PoolObject | undefined> {
  const mayLook = await kube.find(LEASES, CONTROLLER_LEASE).then((lease) => ({ lease }), ignoring(403));
  if (mayLook && !hasLeader(mayLook.lease, Date.now())) return undefined;
  for (
    const deadline = performance.now() + PATIENCE_MS;
    performance.now() < deadline;
    await sleep(PAUSE_MS)
  ) {
    const pool = await kube.get(POOLS, { name });
    if (isObserved(pool)) return pool;
  }
  return undefined;
}

export function isObserved({ metadata, status }: PoolObject): boolean {
  return (
    status?.observedGeneration === metadata.generation &&
    status?.observedSync === metadata.annotations?.[SYNC]
  );
}

/** A Pool's generation does not change when a Module or a Secret does, so an annotation asks for a fresh read. */
export async function requestSync(kube: Kube, name: string): Promise<PoolObject | undefined> {
  await kube.patch(POOLS, { name }, { metadata: { annotations: { [SYNC]: randomUUID() } } });
  return awaitObserved(kube, name);
}
