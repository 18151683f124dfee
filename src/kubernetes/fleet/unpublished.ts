// Renders a fleet as the controller would, but here, and with documents that are not published.
import { isUtf8 } from "node:buffer";
import { randomBytes } from "node:crypto";
import type { Document, Mapping } from "#config/documents/document.ts";
import { diagnostic, idOf, positionOf } from "#config/documents/document.ts";
import { spelledOut } from "#config/documents/spelling.ts";
import { storedForm } from "#config/documents/stored.ts";
import { FleetRenderer, targetsOfAll, type TargetMap } from "#fleet/revisions/fleet-renderer.ts";
import { rosterOf } from "#fleet/revisions/selection.ts";
import type { Kube } from "../client/client.ts";
import { ignoring } from "../client/errors.ts";
import { CONFIG_MAPS, SECRETS, SYSTEM_NAMESPACE, type ApiResource } from "../client/resources.ts";
import type { KubeObject } from "../object.ts";
import { InputError, type Diagnostic } from "#model/diagnostic.ts";
import { fingerprinter } from "#model/fingerprint.ts";
import { groupBy } from "#model/group-by.ts";
import {
  isObjectName,
  type MachineObject,
  MACHINES,
  MODULES,
  notInstalled,
  pack,
  POOLS,
  PROGRAMS,
  RECIPES,
} from "./resources.ts";
import { ObjectReader, readConfigMap, readSecret, renderInputs, type ClusterSelection } from "./reading.ts";
import { findPins, modulesInCluster } from "./rollback.ts";

export type Fleet = Record<Document["kind"], FleetObject[]>;

export interface LocalRender extends ClusterSelection {
  targets: TargetMap;
}

export async function readFleet(kube: Kube): Promise<Fleet> {
  const inSystem = { namespace: SYSTEM_NAMESPACE };
  const [Secret, ConfigMap, Machine, Module, Pool, Program, Recipe] = await Promise.all([
    kube.list(SECRETS, inSystem),
    kube.list(CONFIG_MAPS, inSystem),
    kube.list(MACHINES),
    kube.list(MODULES),
    kube.list(POOLS),
    // A cluster that was set up, or a role that was written, before there were Programs and Recipes has none to show.
    kube.list(PROGRAMS).catch(ignoring(403, 404)),
    kube.list(RECIPES).catch(ignoring(403, 404)),
  ]).catch(notInstalled);
  return { Secret, ConfigMap, Machine, Module, Pool, Program: Program ?? [], Recipe: Recipe ?? [] };
}

export function withDocuments(
  fleet: Fleet,
  documents: readonly Document[],
  dropped: readonly FleetObject[] = [],
): Fleet {
  const entries = (Object.keys(RESOURCES) as Document["kind"][]).map((kind) => {
    const objects = new Map(
      fleet[kind].filter((each) => !dropped.includes(each)).map((each) => [each.metadata.name, each]),
    );
    for (const document of documents)
      if (document.kind === kind) objects.set(document.name, objectFor(document, objects.get(document.name)));
    return [kind, [...objects.values()]];
  });
  return Object.fromEntries(entries) as Fleet;
}

/** Mints nothing. A value that is still to be made shows as "known after apply". */
export async function renderLocally(kube: Kube, fleet: Fleet): Promise<LocalRender[]> {
  const reader = new ObjectReader();
  const chosen = await Promise.all(
    reader
      .select(fleet.Pool, fleet.Module, fleet.Machine, fleet.Program, fleet.Recipe)
      .map(async (selection) => {
        // A user who only publishes may have no right to that Secret, and needs none unless a rollback is in force.
        const mayIgnore = selection.status?.rolledBack ? [] : [403];
        return modulesInCluster(
          kube,
          selection,
          await findPins(kube, selection.pool).catch(ignoring(...mayIgnore)),
        );
      }),
  );
  const machines = new Map<string, MachineObject>(fleet.Machine.map((each) => [each.metadata.name, each]));
  const sources = [...fleet.Secret.map(readSecret), ...fleet.ConfigMap.map(readConfigMap)];
  const { pools } = await new FleetRenderer(fingerprinter(randomBytes(32).toString("hex")), pack).render({
    pools: chosen,
    roster: rosterOf(reader.machinesIn(fleet.Machine)),
    ...renderInputs(
      sources.filter((source) => source !== undefined),
      (name) => machines.get(name)?.metadata.uid,
    ),
    appliedBy: () => undefined,
    factsOf: (name) => machines.get(name)?.status?.facts,
  });
  return pools.map((rendered) => ({ ...rendered.selection, targets: targetsOfAll(rendered) }));
}

// Documents as the objects that stand for them in a cluster.

export type FleetObject = KubeObject & {
  spec?: Mapping;
  data?: Record<string, string>;
  binaryData?: Record<string, string>;
};

/** In the order of publishing: each kind comes after those that it may need. */
export const RESOURCES: Record<Document["kind"], ApiResource<FleetObject>> = {
  Secret: SECRETS,
  ConfigMap: CONFIG_MAPS,
  Machine: MACHINES,
  Program: PROGRAMS,
  Recipe: RECIPES,
  Module: MODULES,
  Pool: POOLS,
};

/** Set by the pool commands, and so kept unless the document has them. */
const STEERING = ["paused", "approved", "resumed", "rollback"];

export function refuseUnpublishable(documents: readonly Document[]): void {
  const errors = documents.flatMap((document): Diagnostic[] => {
    const refuse = (message: string, hint: string): Diagnostic[] => [
      diagnostic(positionOf(document, ["metadata", "name"]), `${idOf(document)}: ${message}`, hint),
    ];
    if (!isObjectName(document.name))
      return refuse(
        "Kubernetes does not take this name",
        "Use up to 200 small letters, digits, '-' and '.'.",
      );
    if (document.kind === "Secret" || !document.confidential) return [];
    return refuse(
      `it is encrypted or sensitive, and a ${document.kind} is no secret in a cluster`,
      "Move the values into a Secret, and read them with a template.",
    );
  });
  if (errors.length > 0) throw new InputError(errors);
}

/** The API server sorts every mapping's keys, and in a hosts file the first name of an address is its canonical one. */
export function orderWarnings(documents: readonly Document[]): Diagnostic[] {
  return documents.flatMap((document) =>
    (document.kind === "Module" ? document.entries : []).flatMap(({ kind, written, pointer }) => {
      if (kind !== "edits" || (written.format ?? String(written.path).split("/").at(-1)) !== "hosts")
        return [];
      const names = [
        ...groupBy(Object.entries(written.set ?? {}), ([, address]) => String(address)).values(),
      ].map((own) => own.map(([name]) => name));
      const [first] = names.find((own) => own[0] !== own.toSorted()[0]) ?? [];
      if (!first) return [];
      const message = `${idOf(document)}: a cluster sorts the keys of set, so ${first} will not be the first name of its address`;
      return diagnostic(
        positionOf(document, pointer),
        message,
        "Give it an edit of its own, before the others.",
      );
    }),
  );
}

export function placeOfDocument({ kind, name }: Document): { name: string; namespace?: string } {
  return { name, namespace: kind === "Secret" || kind === "ConfigMap" ? SYSTEM_NAMESPACE : undefined };
}

/** The document replaces the whole object, except for metadata that others have added. */
export function objectFor(document: Document, before: FleetObject | undefined): FleetObject {
  const labels =
    Object.keys(document.labels).length > 0
      ? document.labels
      : document.kind === "Machine"
        ? before?.metadata.labels
        : undefined;
  return {
    ...before,
    metadata: { ...before?.metadata, ...placeOfDocument(document), labels },
    ...bodyOf(document, before),
  };
}

function bodyOf(document: Document, before: FleetObject | undefined): Omit<FleetObject, "metadata"> {
  if (document.kind === "Module" || document.kind === "Recipe") return { spec: spelledOut(document.spec) };
  if (document.kind === "Program") return { spec: document.spec };
  if (document.kind === "Machine") {
    // What `join` set stays, unless the document gives that field.
    const { address = before?.spec?.address, groups = before?.spec?.groups, facts, vars } = document.spec;
    const adopted = document.given.includes("adopted") ? document.spec.adopted : before?.spec?.adopted;
    return {
      spec: {
        address,
        groups,
        facts,
        vars: Object.keys(vars).length > 0 ? vars : undefined,
        adopted: adopted || undefined,
      },
    };
  }
  if (document.kind === "Pool") {
    const { moduleSelector, machineSelector, paused } = document.settings;
    const steering = Object.fromEntries(STEERING.map((field) => [field, before?.spec?.[field]]));
    return {
      spec: {
        ...steering,
        ...document.spec,
        moduleSelector,
        machineSelector,
        ...("paused" in document.spec && { paused }),
      },
    };
  }
  const stored = JSON.parse(storedForm(document)) as FleetObject;
  const entries = Object.entries(stored.data ?? stored.binaryData ?? {});
  const orNone = (chosen: [string, string][]): Record<string, string> | undefined =>
    chosen.length > 0 ? Object.fromEntries(chosen) : undefined;
  if (document.kind === "Secret") return { data: orNone(entries) };
  const isText = ([, value]: [string, string]): boolean => isUtf8(Buffer.from(value, "base64"));
  return {
    data: orNone(
      entries.filter(isText).map(([key, value]) => [key, Buffer.from(value, "base64").toString()]),
    ),
    binaryData: orNone(entries.filter((entry) => !isText(entry))),
  };
}
