// Where a fleet keeps things in the Kubernetes API.
import { createHash } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import { MAX_TOTAL_BYTES } from "#config/documents/limits.ts";
import { didYouMean } from "#config/documents/nearest.ts";
import type { Payload } from "#fleet/link.ts";
import { inMebibytes } from "#model/bytes.ts";
import { Failure, InputError } from "#model/diagnostic.ts";
import { listed } from "#model/wording.ts";
import { badInput } from "#os/errors.ts";
import type { Kube, Place } from "../client/client.ts";
import { hasCode } from "../client/errors.ts";
import type { ApiResource, Lease, Secret } from "../client/resources.ts";
import { MACHINES_NAMESPACE, ours, ownedBy } from "../client/resources.ts";
import type { KubeObject } from "../object.ts";
import { publicDigest } from "#model/fingerprint.ts";
import { objectInJson } from "#model/value.ts";
import type { MachineReport, Orders } from "#model/machine.ts";
import type { PoolStatus } from "#model/pool.ts";

export interface ModuleObject extends KubeObject {
  spec?: Record<string, unknown>;
}

export interface MachineObject extends KubeObject {
  spec?: Record<string, unknown>;
  status?: MachineReport;
}

/** The added fields tell a command whether the controller has seen its change. */
export interface ObservedStatus extends PoolStatus {
  observedGeneration: number;
  /** Of the selected modules' identities and generations, to tell whether the controller has seen them. */
  observedModules?: string;
  /** The last value of the annotation that asks the controller to read everything afresh. */
  observedSync?: string;
}

export interface PoolObject extends KubeObject {
  spec?: Record<string, unknown>;
  status?: ObservedStatus;
}

export const MODULES = ours<ModuleObject>("Module");
export const RECIPES = ours<ModuleObject>("Recipe");
export const PROGRAMS = ours<ModuleObject>("Program");
export const POOLS = ours<PoolObject>("Pool");
export const MACHINES = ours<MachineObject>("Machine");

/** Annotations of a machine's Secret. */
export const ORDERS = "lightfoot.dev/orders";
export const PREVIEW_PREFIX = "lightfoot.dev/preview-";
/** The prefix of a preview's key in that Secret's data. */
export const PREVIEW_KEY = "preview-";
/** On a Pool. A new value makes the controller read everything afresh, and repeat the value in the status. */
export const SYNC = "lightfoot.dev/sync";
/** On a Node that we cordoned. */
export const OUR_CORDON = "lightfoot.dev/cordoned";

const REVISION_TYPE = "lightfoot.dev/revision.v1";
const MAX_STEM = 200;

export function isObjectName(name: string): boolean {
  return (
    name.length <= MAX_STEM && name.split(".").every((label) => /^[a-z\d]([a-z\d-]*[a-z\d])?$/.test(label))
  );
}

/** Makes a valid object name. A digest is added if the wanted name is invalid, or `unique` is given. */
export function objectName(wanted: string, unique = ""): string {
  if (isObjectName(wanted) && unique === "") return wanted;
  const plain = wanted
    .toLowerCase()
    .slice(0, MAX_STEM)
    .replaceAll(/[^a-z\d]+/g, "-")
    .replace(/-$/, "");
  return `${plain}-${createHash("sha256").update(`${wanted}/${unique}`).digest("hex").slice(0, 10)}`;
}

/** A machine's account, roles, revision and heartbeat all have this name. */
export function placeOfMachine(machine: string): Required<Place> {
  return { name: objectName(`machine-${machine}`), namespace: MACHINES_NAMESPACE };
}

/** The Secret that carries a machine's revision, as it is first made. */
export function revisionSecretOf(machine: KubeObject, annotations?: Record<string, string>): Secret {
  const metadata = { ...placeOfMachine(machine.metadata.name), annotations, ...ownedBy(MACHINES, machine) };
  return { metadata, type: REVISION_TYPE };
}

/** The machine whose account this is, by the subject of its token. */
export function machineOfToken(token: string | undefined): string | undefined {
  const claims = objectInJson(Buffer.from(token?.split(".")[1] ?? "", "base64url").toString()) as
    { sub?: string } | undefined;
  return new RegExp(`^system:serviceaccount:${MACHINES_NAMESPACE}:machine-(.+)`).exec(claims?.sub ?? "")?.[1];
}

export function ownerUid({ metadata }: KubeObject): string | undefined {
  return metadata.ownerReferences?.[0]?.uid;
}

/** Changes whenever the spec of any of the objects does. */
export function generationsDigest(objects: readonly KubeObject[]): string {
  return publicDigest(
    objects.map(({ metadata }) => `${metadata.uid} ${metadata.generation}`).toSorted(),
  ).slice(0, 12);
}

/** Undefined unless they are of a version that we know. */
export function ordersIn(annotation: string | undefined): Orders | undefined {
  const orders = objectInJson(annotation) as Orders | undefined;
  return orders?.version === 1 ? orders : undefined;
}

/** Puts an unpublished revision into a machine's Secret, or with none takes it out. */
export function previewPatch(
  id: string,
  preview: { payload: string; expires: string } | undefined,
): { metadata: { annotations: object }; data: object } {
  return {
    metadata: { annotations: { [PREVIEW_PREFIX + id]: preview?.expires ?? null } },
    data: { [PREVIEW_KEY + id]: preview?.payload ?? null },
  };
}

/** An agent counts as dead once it has missed this many heartbeats. */
export const BEATS_PER_LEASE = 3;

export interface Heartbeat {
  /** Differs from one beat to the next. */
  mark: string;
  /** By the API server's clock where that is known, since a machine's may be far out. */
  at: number;
  lastsMs: number;
}

/** Undefined until the agent has connected. */
export function beatOf({ metadata, spec }: Lease): Heartbeat | undefined {
  if (!spec?.renewTime) return undefined;
  const { managedFields = [] } = metadata as { managedFields?: { time?: string }[] };
  const written = managedFields.flatMap(({ time }) => (time ? Date.parse(time) + 999 : []));
  return {
    mark: spec.renewTime,
    at: written.length > 0 ? Math.max(...written) : Date.parse(spec.renewTime),
    lastsMs: (spec.leaseDurationSeconds ?? 0) * 1000,
  };
}

export const expiryOf = ({ at, lastsMs }: Heartbeat): number => at + lastsMs;

// Compresses a set of modules to fit in a Secret.

/** What the API server allows a Secret. */
const MAX_PACKED_BYTES = 1024 * 1024;

export function pack(packed: Payload): Buffer {
  const bytes = gzipSync(JSON.stringify({ version: 1, ...packed }));
  if (bytes.length <= MAX_PACKED_BYTES) return bytes;
  const message = `the modules are over ${inMebibytes(MAX_PACKED_BYTES)} when compressed, which is all that a Secret holds. Ship large files in a download, a package or an image`;
  throw new Failure("TooLarge", message);
}

export function unpack(base64: string | undefined): Payload {
  const packed = objectInJson(inflated(base64 ?? "")) as (Payload & { version: number }) | undefined;
  if (packed?.version === 1) return packed;
  throw new Failure(
    "BadRevision",
    `its revision is ${packed ? "from a newer Lightfoot; upgrade the agent" : "damaged; delete its Secret, and it is written again"}`,
  );
}

function inflated(base64: string): string | undefined {
  try {
    return gunzipSync(Buffer.from(base64, "base64"), { maxOutputLength: MAX_TOTAL_BYTES }).toString();
  } catch {
    return undefined;
  }
}

/** For `.catch`, on a request that gives 404 only if the kind itself is unknown. */
export function notInstalled(error: unknown): never {
  if (hasCode(error, 404))
    throw new Failure("NotInstalled", "Lightfoot is not installed in this cluster; run lightfoot install");
  throw error;
}

export async function getExisting<T extends KubeObject>(
  kube: Kube,
  resource: ApiResource<T>,
  name: string,
): Promise<T> {
  const found = name === "" ? undefined : await kube.find(resource, { name });
  if (found) return found;
  const others = await kube.list(resource, { metadataOnly: true }).catch(notInstalled);
  const names = others.map(({ metadata }) => metadata.name);
  throw noSuch(resource.kind, name, names);
}

export function noSuch(kind: string, name: string, known: readonly string[]): InputError {
  const hint = didYouMean(name, known) ?? (known.length > 0 ? `It has ${listed(known)}.` : "It has none.");
  return badInput(`the cluster has no ${kind} ${name}`, hint);
}
