import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Document, ModuleDocument } from "#config/documents/document.ts";
import { fromStored } from "#config/documents/stored.ts";
import { awaitsFacts } from "#fleet/revisions/per-machine.ts";
import type { Kube } from "../client/client.ts";
import { ignoring } from "../client/errors.ts";
import { ownedBy, resource, resourceOf, SECRETS } from "../client/resources.ts";
import { Failure, type Diagnostic } from "#model/diagnostic.ts";
import { DAY_MS } from "#model/duration.ts";
import { canonicalRegistry, registryOf } from "#model/container.ts";
import type { MachineObject } from "./resources.ts";
import { MACHINES, notInstalled, objectName, ownerUid, placeOfMachine, unpack } from "./resources.ts";
import { accessFor } from "./machine-access.ts";
import type { Fleet, LocalRender } from "./unpublished.ts";

const ACCOUNTS = resource("v1", "ServiceAccount");
const TOKEN_DAYS = 3650;
const FILLED = { tries: 100, pauseMs: 100 };

export interface Joining {
  name: string;
  labels: Record<string, string>;
  groups?: string[];
  address?: string;
  adopt?: boolean;
}

/** A Machine that exists keeps what is not given here. */
export function machineFor(
  { name, labels, groups, address, adopt }: Joining,
  before: MachineObject | undefined,
): MachineObject {
  return {
    ...before,
    metadata: { ...before?.metadata, name, labels: { ...before?.metadata.labels, ...labels } },
    spec: {
      ...before?.spec,
      ...(groups && { groups }),
      ...(address && { address }),
      ...(adopt && { adopted: true }),
    },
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
  // Reusing the account of a deleted Machine of this name would make its old tokens valid again.
  for (const manifest of accessFor(machine)) {
    const before = await kube.find(resourceOf(manifest), manifest.metadata);
    if (before && ownerUid(before) !== machine.metadata.uid)
      await kube.delete(resourceOf(manifest), { ...manifest.metadata, uid: before.metadata.uid });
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

/** The kinds of entry that an adopted machine may already have, which would make their module Held. */
const FINDABLE = new Set(["files", "links", "edits", "services", "containers", "sysctl", "users"]);

export function joinWarnings(
  machine: MachineObject,
  renders: readonly LocalRender[],
  fleet: Fleet,
): Diagnostic[] {
  const { name } = machine.metadata;
  const target = renders.map(({ targets }) => targets.get(name)).find(Boolean);
  if (!target)
    return [
      {
        message: `no pool selects ${name}, so it gets no modules`,
        hint: "Give it a pool's labels with --label.",
      },
    ];
  if (awaitsFacts(target)) return [];
  if (target instanceof Failure) return [{ message: `${name} will get no revision: ${target.message}` }];
  const modules = unpack(target.payload.toString("base64"))
    .modules.map(fromStored)
    .filter((each: Document) => each.kind === "Module");
  const pulls = new Map(
    modules.flatMap((module) =>
      valuesOf(module.spec, "containers", "image").map((image) => [registryOf(image), module.name]),
    ),
  );
  return [...pulls].flatMap(([host, user]) => {
    const need = `module ${user} pulls from the registry ${host}`;
    const trusting = modules.find(({ spec }) => trustedBy(spec).includes(host));
    if (trusting) return machine.spec?.adopted ? heldTrust(need, name, trusting, modules) : [];
    const elsewhere = fleet.Module.find(({ spec = {} }) => trustedBy(spec).includes(host))?.metadata.name;
    if (elsewhere)
      return {
        message: `${need}, which ${name} cannot yet trust: module ${elsewhere} would, but its pool does not select that`,
        hint: `Label ${elsewhere} for this pool too.`,
      };
    const isDeclared = modules.some(({ spec }) =>
      valuesOf(spec, "registries", "host").map(canonicalRegistry).includes(host),
    );
    if (isDeclared || !looksPrivate(host)) return [];
    return {
      message: `${need}, and none of ${name}'s modules makes it trust that`,
      hint: "Unless its certificate is from a public CA, list it under registries, with ca or insecure.",
    };
  });
}

function heldTrust(
  need: string,
  machine: string,
  trusting: ModuleDocument,
  modules: readonly ModuleDocument[],
): Diagnostic[] {
  const first = new Set([trusting]);
  for (const { needs } of first)
    for (const module of modules) if (needs.includes(module.name)) first.add(module);
  const risky = [...first].find(({ entries }) => entries.some(({ kind }) => FINDABLE.has(kind)));
  if (!risky) return [];
  return [
    {
      message: `${need}, which ${machine} cannot trust until module ${trusting.name} is applied; an adopted machine holds ${risky.name} if it finds any of its things different`,
      hint: `Then run lightfoot take ${risky.name} --machine ${machine}, or move the registry into a module of its own.`,
    },
  ];
}

function entriesOf(spec: Record<string, unknown>, list: string): Record<string, unknown>[] {
  return Array.isArray(spec[list]) ? (spec[list] as Record<string, unknown>[]).filter(Boolean) : [];
}

function valuesOf(spec: Record<string, unknown>, list: string, field: string): string[] {
  return entriesOf(spec, list).flatMap((entry) => (typeof entry[field] === "string" ? entry[field] : []));
}

function trustedBy(spec: Record<string, unknown>): string[] {
  return entriesOf(spec, "registries").flatMap(({ host, insecure, ca }) =>
    typeof host === "string" && (insecure || ca) ? canonicalRegistry(host) : [],
  );
}

/** Docker trusts loopback by itself. */
function looksPrivate(host: string): boolean {
  return (
    !/^(localhost|127\.[\d.]+)(:|$)/.test(host) &&
    /:\d+$|^[\d.]+$|\.(local|lan|internal|test|mesh|home|corp)$/.test(host)
  );
}
