// Where a fleet keeps things in the Kubernetes API.
import { createHash } from "node:crypto";
import * as z from "zod";
import { once } from "../kinds/fields.ts";
import { publicDigest } from "../model/fingerprint.ts";
import type { KubeObject } from "../model/kube-object.ts";
import type { MachineObject, Orders, RemoteOverride } from "../model/machine.ts";
import type { PoolObject } from "../model/pool.ts";
import type { Place } from "./client.ts";
import { MACHINES_NAMESPACE, ours } from "./resources.ts";

export interface ModuleObject extends KubeObject {
  spec?: Record<string, unknown>;
}

export const MODULES = ours<ModuleObject>("Module");
export const POOLS = ours<PoolObject>("Pool");
export const MACHINES = ours<MachineObject>("Machine");

/** On a machine's Secret. */
export const ORDERS = "lightfoot.dev/orders";
export const PREVIEW_PREFIX = "lightfoot.dev/preview-";
/** Among its values. */
export const PREVIEW_KEY = "preview-";
/** On a Machine. */
export const OVERRIDES = "lightfoot.dev/overrides";
/** On a Pool. A new value makes the controller read everything afresh, and repeat the value in the status. */
export const SYNC = "lightfoot.dev/sync";
/** On a Node that we cordoned. */
export const OUR_CORDON = "lightfoot.dev/cordoned";

export const REVISION_TYPE = "lightfoot.dev/revision.v1";
const MAX_STEM = 200;

export function isObjectName(name: string): boolean {
  return (
    name.length <= MAX_STEM && name.split(".").every((label) => /^[a-z\d]([a-z\d-]*[a-z\d])?$/.test(label))
  );
}

/** A name that the API takes. Where the plain one will not do, or `unique` is given, a digest keeps names apart. */
export function objectName(wanted: string, unique = ""): string {
  if (isObjectName(wanted) && unique === "") return wanted;
  const plain = wanted
    .toLowerCase()
    .slice(0, MAX_STEM)
    .replaceAll(/[^a-z\d]+/g, "-")
    .replace(/-$/, "");
  return `${plain}-${createHash("sha256").update(`${wanted}/${unique}`).digest("hex").slice(0, 10)}`;
}

/** Of its account, its roles, its revision and its heartbeat. */
export function placeOfMachine(machine: string): Required<Place> {
  return { name: objectName(`machine-${machine}`), namespace: MACHINES_NAMESPACE };
}

/** The machine whose account this is, by the subject of its token. */
export function machineOfToken(token: string | undefined): string | undefined {
  const claims = jsonOf(Buffer.from(token?.split(".")[1] ?? "", "base64url").toString()) as
    { sub?: string } | undefined;
  return new RegExp(`^system:serviceaccount:${MACHINES_NAMESPACE}:machine-(.+)`).exec(claims?.sub ?? "")?.[1];
}

export function ownerUid({ metadata }: KubeObject): string | undefined {
  return metadata.ownerReferences?.[0]?.uid;
}

/** Changes with any of them, whatever their order. */
export function generationsDigest(objects: readonly KubeObject[]): string {
  return publicDigest(
    objects.map(({ metadata }) => `${metadata.uid} ${metadata.generation}`).toSorted(),
  ).slice(0, 12);
}

/** Undefined unless they are of a version that we know. */
export function ordersIn(annotation: string | undefined): Orders | undefined {
  const orders = jsonOf(annotation) as Orders | undefined;
  return orders?.version === 1 ? orders : undefined;
}

const overridesSchema = once(() =>
  z.object({
    version: z.literal(1),
    overrides: z.array(
      z.object({
        type: z.enum(["take", "force"]),
        module: z.string(),
        saw: z.string(),
        user: z.string(),
        reason: z.string().optional(),
      }),
    ),
  }),
);

export function overridesOf({ metadata }: KubeObject): RemoteOverride[] {
  const annotation = metadata.annotations?.[OVERRIDES];
  return annotation === undefined
    ? []
    : (overridesSchema().safeParse(jsonOf(annotation)).data?.overrides ?? []);
}

/** A merge patch, which is refused if the Machine has changed since it was read. */
export function overridesPatch({ metadata }: KubeObject, overrides: readonly RemoteOverride[]): object {
  const annotation = overrides.length === 0 ? null : JSON.stringify({ version: 1, overrides });
  return {
    metadata: { resourceVersion: metadata.resourceVersion, annotations: { [OVERRIDES]: annotation } },
  };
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

export function jsonOf(text: string | undefined): unknown {
  try {
    return JSON.parse(text ?? "");
  } catch {
    return undefined;
  }
}
