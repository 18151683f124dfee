// Renders a fleet as the controller would, but here, and with documents that are not published.
import { randomBytes } from "node:crypto";
import type { Document } from "../../config/documents/document.ts";
import { FleetRenderer, type TargetMap, targetsOfAll } from "../../fleet/revisions/fleet-renderer.ts";
import { rosterOf } from "../../fleet/revisions/selection.ts";
import type { Kube } from "../client/client.ts";
import { ignoring } from "../client/errors.ts";
import { CONFIG_MAPS, SECRETS, SYSTEM_NAMESPACE } from "../client/resources.ts";
import { fingerprinter } from "../../model/fingerprint.ts";
import { notInstalled } from "./lookup.ts";
import { objectFor, RESOURCES, type FleetObject } from "./objects.ts";
import { pack } from "./packed.ts";
import { readConfigMap, readSecret, type ClusterSelection, ObjectReader, renderInputs } from "./reading.ts";
import { MACHINES, MODULES, POOLS } from "./resources.ts";
import { findPins, modulesInCluster } from "./rollback.ts";

export type Fleet = Record<Document["kind"], FleetObject[]>;

export interface LocalRender extends ClusterSelection {
  targets: TargetMap;
}

export async function readFleet(kube: Kube): Promise<Fleet> {
  const inSystem = { namespace: SYSTEM_NAMESPACE };
  const [Secret, ConfigMap, Machine, Module, Pool] = await Promise.all([
    kube.list(SECRETS, inSystem),
    kube.list(CONFIG_MAPS, inSystem),
    kube.list(MACHINES),
    kube.list(MODULES),
    kube.list(POOLS),
  ]).catch(notInstalled);
  return { Secret, ConfigMap, Machine, Module, Pool };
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
    reader.select(fleet.Pool, fleet.Module, fleet.Machine).map(async (selection) => {
      // A user who only publishes may have no right to that Secret, and needs none unless a rollback is in force.
      const mayIgnore = selection.status?.rolledBack ? [] : [403];
      return modulesInCluster(
        kube,
        selection,
        await findPins(kube, selection.pool).catch(ignoring(...mayIgnore)),
      );
    }),
  );
  const uids = new Map(fleet.Machine.map(({ metadata }) => [metadata.name, metadata.uid]));
  const sources = [...fleet.Secret.map(readSecret), ...fleet.ConfigMap.map(readConfigMap)];
  const { pools } = await new FleetRenderer(fingerprinter(randomBytes(32).toString("hex")), pack).render({
    pools: chosen,
    roster: rosterOf(reader.machinesIn(fleet.Machine)),
    ...renderInputs(
      sources.filter((source) => source !== undefined),
      (name) => uids.get(name),
    ),
    appliedBy: () => undefined,
  });
  return pools.map((rendered) => ({ ...rendered.selection, targets: targetsOfAll(rendered) }));
}
