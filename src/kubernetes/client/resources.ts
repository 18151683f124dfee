import { bytesOfBuffer, bytesOfText, type Bytes } from "#model/bytes.ts";
import type { Place } from "./client.ts";
import { API_GROUP, type KubeObject, type Metadata, type OwnerReference } from "../object.ts";

/** A kind of object, and where the API keeps it. */
export interface ApiResource<T extends KubeObject = KubeObject> {
  apiVersion: string;
  kind: string;
  plural: string;
  /** Never set. It ties the objects' type to the resource. */
  type?: T;
}

export interface Secret extends KubeObject {
  type?: string;
  data?: Record<string, string>;
}

export interface ConfigMap extends KubeObject {
  data?: Record<string, string>;
  binaryData?: Record<string, string>;
}

export interface Lease extends KubeObject {
  spec?: {
    holderIdentity?: string;
    leaseDurationSeconds?: number;
    acquireTime?: string;
    renewTime?: string;
    leaseTransitions?: number;
  };
}

/** Holds the controller, and the Secrets and ConfigMaps that modules read. */
export const SYSTEM_NAMESPACE = "lightfoot-system";
/** Holds each machine's account, revision and heartbeat. */
export const MACHINES_NAMESPACE = "lightfoot-machines";

/** The name of the controller's account, roles, Lease and Deployment. */
export const CONTROLLER_NAME = "lightfoot-controller";

/** The type of the Secret that holds the key of the cluster's fingerprints. */
export const KEY_TYPE = "lightfoot.dev/key.v1";

export const NAME_LABEL = "app.kubernetes.io/name";
export const MANAGED_BY = { "app.kubernetes.io/managed-by": "lightfoot" };

export function resource<T extends KubeObject = KubeObject>(
  apiVersion: string,
  kind: string,
  plural = `${kind.toLowerCase()}s`,
): ApiResource<T> {
  return { apiVersion, kind, plural };
}

export const ours = <T extends KubeObject>(kind: string): ApiResource<T> => resource(`${API_GROUP}/v1`, kind);

export const SECRETS = resource<Secret>("v1", "Secret");
export const CONFIG_MAPS = resource<ConfigMap>("v1", "ConfigMap");
export const LEASES = resource<Lease>("coordination.k8s.io/v1", "Lease");

/** For a manifest, of a kind whose plural follows the usual rule. */
export function resourceOf({ apiVersion = "", kind = "" }: KubeObject): ApiResource {
  return resource(apiVersion, kind, `${kind.toLowerCase().replace(/y$/, "ie")}s`);
}

export function referenceTo({ apiVersion, kind }: ApiResource, { metadata }: KubeObject): OwnerReference {
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid ?? "" };
}

/** Metadata that makes the garbage collector delete an object with its owner. */
export function ownedBy(kind: ApiResource, owner: KubeObject): Pick<Metadata, "labels" | "ownerReferences"> {
  return { labels: MANAGED_BY, ownerReferences: [referenceTo(kind, owner)] };
}

/** A Lease's times must have exactly six fraction digits. */
export function microTime(ms: number): string {
  return new Date(ms).toISOString().replace("Z", "000Z");
}

const GROUP = "rbac.authorization.k8s.io";

export interface PolicyRule {
  apiGroups: string[];
  resources: string[];
  resourceNames?: string[];
  verbs: string[];
}

/** Gives a service account these rules: in the metadata's namespace, or with none in the whole cluster. */
export function roleAndBinding(metadata: Metadata, rules: PolicyRule[], account: Place): KubeObject[] {
  const [apiVersion, kind] = [`${GROUP}/v1`, metadata.namespace ? "Role" : "ClusterRole"];
  const role = { apiVersion, kind, metadata, rules };
  const binding = {
    apiVersion,
    kind: `${kind}Binding`,
    metadata,
    roleRef: { apiGroup: GROUP, kind, name: metadata.name },
    subjects: [{ kind: "ServiceAccount", ...account }],
  };
  return [role, binding];
}

export const DATA_RESOURCES = { secret: SECRETS, configmap: CONFIG_MAPS } as Record<
  "secret" | "configmap",
  ApiResource<Secret & ConfigMap>
>;

/** Even a list of metadata can be large: kubectl repeats each object in an annotation. */
export const SMALL_PAGE = 50;

/** Each key's bytes, whichever field holds them. */
export function dataOf(kind: keyof typeof DATA_RESOURCES, object: Secret & ConfigMap): Map<string, Bytes> {
  const [encoded, plain] = kind === "secret" ? [object.data] : [object.binaryData, object.data];
  const data = new Map<string, Bytes>();
  for (const [key, value] of Object.entries(encoded ?? {}))
    data.set(key, bytesOfBuffer(Buffer.from(value ?? "", "base64")));
  for (const [key, value] of Object.entries(plain ?? {})) data.set(key, bytesOfText(value));
  return data;
}
