// Parses the API's objects into documents, once for each version.
import type { Document, MachineDocument, Mapping, PoolDocument } from "#config/documents/document.ts";
import { fromObject } from "#config/documents/stored.ts";
import { unspelledIn } from "#config/documents/spelling.ts";
import type { FleetInput } from "#fleet/revisions/fleet-renderer.ts";
import {
  attempt,
  select,
  type KnownMachine,
  type PublishedModule,
  type Selection,
} from "#fleet/revisions/selection.ts";
import { whole } from "../client/cache.ts";
import { KEY_TYPE, SYSTEM_NAMESPACE, type ConfigMap, type Secret } from "../client/resources.ts";
import type { KubeObject } from "../object.ts";
import { Failure, InputError } from "#model/diagnostic.ts";
import type { GeneratedSecret, GeneratedSpec } from "#model/generated.ts";
import type { PoolSpec } from "#model/pool.ts";
import { GENERATED_TYPE, storedGeneratedOf, type StoredGenerated } from "./secrets.ts";
import type { MachineObject, ModuleObject, PoolObject } from "./resources.ts";

/** No module may hand a machine the controller's own credentials. */
const HIDDEN_TYPES = new Set([KEY_TYPE, "kubernetes.io/service-account-token"]);

/** An object is parsed again only when its spec or its labels change. */
class DocumentCache<D extends Document> {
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

export type ClusterSelection = Omit<Selection<PublishedModule & ModuleObject>, "recipes"> & {
  pool: PoolObject;
  recipes: (PublishedModule & ModuleObject)[];
};

/** Turns objects into the pools, modules and machines that the fleet layer works with. */
export class ObjectReader {
  readonly pools = new DocumentCache<PoolDocument>("Pool");
  readonly machines = new DocumentCache<MachineDocument>("Machine");

  machinesIn(objects: readonly MachineObject[]): KnownMachine[] {
    return objects.map((machine) => ({ ...labelled(machine), document: this.machines.of(machine) }));
  }

  select(
    pools: readonly PoolObject[],
    modules: readonly ModuleObject[],
    machines: readonly MachineObject[],
    programs: readonly ModuleObject[] = [],
    recipeObjects: readonly ModuleObject[] = [],
  ): ClusterSelection[] {
    const known = programs.map(({ metadata: { name }, spec }) => ({ name, spec }));
    const recipes = recipeObjects.map((recipe) => ({ ...recipe, ...labelled(recipe) }));
    return select(
      pools.map((pool) => {
        const document = this.pools.of(pool);
        const spec = document instanceof Failure ? document : document.settings;
        const selectors = spec instanceof Failure ? selectorsOf(pool) : spec;
        return {
          pool,
          name: pool.metadata.name,
          spec,
          selectors,
          status: pool.status,
          programs: known,
          recipes,
        };
      }),
      modules.map((module) => ({ ...module, ...labelled(module) })),
      this.machinesIn(machines),
    );
  }
}

const labelled = ({ metadata: { name, labels } }: KubeObject) => ({ name, labels });

function selectorsOf({ metadata, spec }: PoolObject): PoolSpec | Failure {
  const { moduleSelector, machineSelector, vars } = spec ?? {};
  return attempt(() => specOf({ metadata, spec: { moduleSelector, machineSelector, vars } }));
}

/** Throws an InputError if it is not valid. */
export function specOf({ metadata, spec }: PoolObject): PoolSpec {
  return (fromObject("Pool", metadata, { spec }) as PoolDocument).settings;
}

export function specVersion({ metadata: { uid, generation, labels } }: KubeObject): string {
  return `${uid} ${generation} ${JSON.stringify(labels)}`;
}

/** A Secret or ConfigMap of the system namespace. */
export type SystemObject = { version: string } & (
  { document: Document } | { generated: StoredGenerated } | { failure: Failure }
);

export function readSecret(secret: Secret): SystemObject | undefined {
  if (HIDDEN_TYPES.has(secret.type ?? "")) return undefined;
  if (secret.type !== GENERATED_TYPE) return readValues("Secret", secret, { data: secret.data });
  const stored = storedGeneratedOf(secret);
  return {
    version: versionOf(secret),
    ...(stored instanceof Failure ? { failure: stored } : { generated: stored }),
  };
}

export function readConfigMap(configMap: ConfigMap): SystemObject | undefined {
  return readValues("ConfigMap", configMap, { data: configMap.data, binaryData: configMap.binaryData });
}

/** An unreadable object counts as missing, so only the modules that use it fail. */
function readValues(
  kind: "Secret" | "ConfigMap",
  object: KubeObject,
  body: Mapping,
): SystemObject | undefined {
  const document = attempt(() => fromObject(kind, object.metadata, body));
  return document instanceof Failure ? undefined : { version: versionOf(object), document };
}

function versionOf({ metadata }: KubeObject): string {
  return `${metadata.name} ${metadata.resourceVersion}`;
}

/** The API server names a client that asks for no name after its user agent. */
const OUR_MANAGER = "lightfoot";

interface Managed {
  managedFields?: { manager?: string; fieldsV1?: { "f:spec"?: object } }[];
}

/** Keeps `managedFields`, since who wrote a Module tells whether its spelling can be trusted. */
export function withManagers(module: ModuleObject): ModuleObject {
  const trimmed = whole(module);
  Object.assign(trimmed.metadata, { managedFields: (module.metadata as Managed).managedFields });
  return trimmed;
}

/** Throws an InputError for a boolean or a fraction that stands for text, unless Lightfoot alone wrote it. */
export function refuseLostSpelling(
  kind: "Module" | "Recipe" | "Pool",
  objects: readonly ModuleObject[],
): void {
  const errors = objects.flatMap(({ metadata, spec = {} }) => {
    const { managedFields = [] } = metadata as Managed;
    const others = Object.entries(spec).filter(([field]) => {
      const writers = managedFields.filter(
        ({ fieldsV1 }) => fieldsV1?.["f:spec"] && `f:${field}` in fieldsV1["f:spec"],
      );
      return writers.length === 0 || writers.some(({ manager }) => manager !== OUR_MANAGER);
    });
    const document = { kind, metadata, spec: Object.fromEntries(others) };
    return unspelledIn(
      document,
      () => ({ file: `${kind}/${metadata.name}` }),
      "and its spelling was lost on the way",
    );
  });
  if (errors.length > 0) throw new InputError(errors);
}

/** `save` also gets the Secret as it was read, so that it can make that version a precondition. */
export function renderInputs(
  sources: readonly SystemObject[],
  uidOf: (machine: string) => string | undefined,
  save?: (record: GeneratedSecret, machine?: string, before?: StoredGenerated) => Promise<void>,
): Pick<FleetInput, "values" | "store"> {
  const held = new Map<string, StoredGenerated>();
  for (const { generated } of sources.filter((source) => "generated" in source)) {
    const { owner, record } = generated;
    // A new Machine must not get the certificate of a deleted one that had the same name.
    if (!owner || uidOf(owner.name) === owner.uid) held.set(record.name, generated);
  }
  return {
    values: sources.filter((source) => "document" in source),
    store: {
      held,
      damage: sources.find((source) => "failure" in source)?.failure.message,
      describeLoss,
      save: save && ((record, machine) => save(record, machine, held.get(record.name))),
    },
  };
}

function describeLoss({ type, name }: GeneratedSpec): string {
  return `the ${type === "secret" ? "generated secret" : "CA"} ${name} is missing from ${SYSTEM_NAMESPACE}, but machines have it. Restore its Secret from a backup, or declare it under another name to start again`;
}
