import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Kube } from "../kubernetes/client/client.ts";
import { ignoring } from "../kubernetes/client/errors.ts";
import { MACHINES, objectName, ownerUid, placeOfMachine } from "../kubernetes/client/fleet.ts";
import { accessFor } from "../kubernetes/client/machine-access.ts";
import { ownedBy, resource, resourceOf, SECRETS } from "../kubernetes/client/resources.ts";
import { Failure } from "../model/diagnostic.ts";
import { DAY_MS } from "../model/duration.ts";
import type { MachineObject } from "../model/machine.ts";
import { notInstalled } from "./lookup.ts";

const ACCOUNTS = resource("v1", "ServiceAccount");
const TOKEN_DAYS = 3650;
const FILLED = { tries: 100, pauseMs: 100 };

export interface Joining {
  name: string;
  labels: Record<string, string>;
  address?: string;
  adopt?: boolean;
}

/** A Machine that exists keeps what is not given here. */
export function machineFor(
  { name, labels, address, adopt }: Joining,
  before: MachineObject | undefined,
): MachineObject {
  return {
    ...before,
    metadata: { ...before?.metadata, name, labels: { ...before?.metadata.labels, ...labels } },
    spec: { ...before?.spec, ...(address && { address }), ...(adopt && { adopted: true }) },
  };
}

export async function writeMachine(kube: Kube, wanted: MachineObject): Promise<MachineObject> {
  const { metadata, spec } = wanted;
  if (metadata.uid === undefined) return kube.create(MACHINES, wanted).catch(notInstalled);
  return kube.patch(MACHINES, metadata, { metadata: { labels: metadata.labels }, spec });
}

/** Gives the machine an account that can do only what its agent needs, and a token for it. */
export async function credentialsFor(kube: Kube, machine: MachineObject): Promise<string> {
  const place = placeOfMachine(machine.metadata.name);
  // What a deleted Machine of this name left behind must not come back to life.
  for (const manifest of accessFor(machine)) {
    const before = await kube.find(resourceOf(manifest), manifest.metadata);
    if (before && ownerUid(before) !== machine.metadata.uid)
      await kube.delete(resourceOf(manifest), before.metadata).catch(ignoring(409));
    await kube.apply(manifest);
  }
  const request = {
    apiVersion: "authentication.k8s.io/v1",
    kind: "TokenRequest",
    spec: { expirationSeconds: (TOKEN_DAYS * DAY_MS) / 1000 },
  };
  const { status } = await kube.post<{ status: { token: string; expirationTimestamp: string } }>(
    ACCOUNTS,
    place,
    "token",
    request,
  );
  const isCutShort = Date.parse(status.expirationTimestamp) < Date.now() + (TOKEN_DAYS / 2) * DAY_MS;
  return isCutShort ? lastingToken(kube, machine) : status.token;
}

/** Hosted clusters cap a requested token at a day or two, and a machine may be off for longer than that. */
async function lastingToken(kube: Kube, machine: MachineObject): Promise<string> {
  const account = placeOfMachine(machine.metadata.name);
  const place = {
    name: objectName(`token-${machine.metadata.name}`, machine.metadata.uid),
    namespace: account.namespace,
  };
  const annotations = { "kubernetes.io/service-account.name": account.name };
  const metadata = { ...place, annotations, ...ownedBy(MACHINES, machine) };
  await kube.create(SECRETS, { metadata, type: "kubernetes.io/service-account-token" }).catch(ignoring(409));
  for (let tries = 0; tries < FILLED.tries; tries++, await sleep(FILLED.pauseMs)) {
    const token = (await kube.get(SECRETS, place)).data?.token;
    if (token) return Buffer.from(token, "base64").toString();
  }
  throw new Failure(
    "NoToken",
    "this cluster gives only short-lived tokens, and its token controller does not answer",
  );
}

export function kubeconfigFor(
  kube: Kube,
  machine: string,
  token: string,
  server: string | undefined,
): object {
  const own = kube.transport.config.getCurrentCluster()!;
  const cluster = {
    server: server ?? own.server,
    "certificate-authority-data": own.caFile ? readFileSync(own.caFile).toString("base64") : own.caData,
    "tls-server-name": server ? undefined : own.tlsServerName,
    "insecure-skip-tls-verify": own.skipTLSVerify || undefined,
  };
  return {
    apiVersion: "v1",
    kind: "Config",
    "current-context": machine,
    clusters: [{ name: "fleet", cluster }],
    users: [{ name: machine, user: { token } }],
    contexts: [{ name: machine, context: { cluster: "fleet", user: machine } }],
  };
}
