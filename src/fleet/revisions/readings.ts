// The API's objects as documents, each read once for each of its versions.
import type { Document, Mapping, PoolDocument } from "../../config/documents/document.ts";
import { fromObject } from "../../config/documents/from-object.ts";
import {
  GENERATED_TYPE,
  storedGeneratedOf,
  type StoredGenerated,
} from "../../kubernetes/client/generated-secrets.ts";
import { KEY_TYPE, type ConfigMap, type Secret } from "../../kubernetes/client/resources.ts";
import { Failure, InputError } from "../../model/diagnostic.ts";
import type { KubeObject } from "../../model/kube-object.ts";
import type { PoolObject, PoolSpec } from "../../model/pool.ts";
import { refuseLostSpelling } from "./lost-spelling.ts";

const MAX_ERRORS = 3;

/** No module may hand a machine the controller's own credentials. */
const HIDDEN_TYPES = new Set([KEY_TYPE, "kubernetes.io/service-account-token"]);

/** Gives bad input as a Failure, whose message is fit for a condition. */
export function attempt<T>(work: () => T): T | Failure {
  try {
    return work();
  } catch (error) {
    if (error instanceof Failure) return error;
    if (!(error instanceof InputError)) throw error;
    const sentences = error.diagnostics
      .slice(0, MAX_ERRORS)
      .map(({ message, hint }) => (hint ? `${message}. ${hint}` : message));
    return new Failure("RenderFailed", sentences.join("; "));
  }
}

/** For a kind with a `spec`. A change of status gives the same document again. */
export class Documents<D extends Document> {
  readonly #kind: D["kind"];
  readonly #read = new Map<string, { version: string; document: D | Failure }>();

  constructor(kind: D["kind"]) {
    this.#kind = kind;
  }

  of(object: KubeObject & { spec?: Mapping }): D | Failure {
    const { metadata, spec } = object;
    const version = specVersion(object);
    const known = this.#read.get(metadata.name);
    if (known?.version === version) return known.document;
    const document = attempt(() => {
      const read = fromObject(this.#kind, metadata, { spec }) as D;
      if (this.#kind === "Pool") refuseLostSpelling("Pool", [object]);
      return read;
    });
    this.#read.set(metadata.name, { version, document });
    return document;
  }

  forget(name: string): void {
    this.#read.delete(name);
  }
}

/** Throws an InputError if it is not valid. */
export function specOf({ metadata, spec }: PoolObject): PoolSpec {
  return (fromObject("Pool", metadata, { spec }) as PoolDocument).settings;
}

export function specVersion({ metadata: { uid, generation, labels } }: KubeObject): string {
  return `${uid} ${generation} ${JSON.stringify(labels)}`;
}

/** A Secret or ConfigMap of the system namespace. */
export type Source = { version: string } & (
  { document: Document } | { generated: StoredGenerated } | { failure: Failure }
);

export function secretSource(secret: Secret): Source | undefined {
  if (HIDDEN_TYPES.has(secret.type ?? "")) return undefined;
  if (secret.type !== GENERATED_TYPE) return givenSource("Secret", secret, { data: secret.data });
  const stored = storedGeneratedOf(secret);
  return {
    version: versionOf(secret),
    ...(stored instanceof Failure ? { failure: stored } : { generated: stored }),
  };
}

export function configSource(configMap: ConfigMap): Source | undefined {
  return givenSource("ConfigMap", configMap, { data: configMap.data, binaryData: configMap.binaryData });
}

/** One that cannot be read is as good as missing, which only the modules that use it are told. */
function givenSource(kind: "Secret" | "ConfigMap", object: KubeObject, body: Mapping): Source | undefined {
  const document = attempt(() => fromObject(kind, { name: object.metadata.name }, body));
  return document instanceof Failure ? undefined : { version: versionOf(object), document };
}

function versionOf({ metadata }: KubeObject): string {
  return `${metadata.name} ${metadata.resourceVersion}`;
}
