// Renders a fleet as the controller would, but here, and with documents that are not published.
import { randomBytes } from "node:crypto";
import type { Document } from "../../config/documents/document.ts";
import { FleetRenderer, type Targets } from "../../fleet/revisions/fleet-renderer.ts";
import { modulesInUse } from "../../fleet/revisions/in-use.ts";
import { Selector, type Selection } from "../../fleet/revisions/selection.ts";
import type { Kube } from "../client/client.ts";
import { ignoring } from "../client/errors.ts";
import { CONFIG_MAPS, SECRETS, SYSTEM_NAMESPACE } from "../client/resources.ts";
import { Failure } from "../../model/diagnostic.ts";
import { fingerprinter } from "../../model/fingerprint.ts";
import { notInstalled } from "./lookup.ts";
import { objectFor, RESOURCES, type FleetObject } from "./objects.ts";
import { configSource, secretSource } from "./reading.ts";
import { MACHINES, MODULES, POOLS, type MachineObject } from "./resources.ts";
import { findPins, pinsIn } from "./rollback.ts";

export type Fleet = Record<Document["kind"], FleetObject[]>;

export interface Rehearsal extends Selection {
  /** By machine: each that it selects. */
  targets: Targets;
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

/** Mints nothing: what is still to be made stands as "known after apply". */
export async function rehearse(kube: Kube, fleet: Fleet): Promise<Rehearsal[]> {
  const selector = new Selector();
  const selections = selector.select(fleet.Pool, fleet.Module, fleet.Machine);
  const chosen = await Promise.all(
    selections.map(async (selection) => {
      // One who only publishes may have no right to that Secret, and needs none unless a rollback is in force.
      const mayIgnore = selection.pool.status?.rolledBack ? [] : [403];
      const stored = await findPins(kube, selection.pool).catch(ignoring(...mayIgnore));
      return modulesInUse(kube, selection, pinsIn(stored));
    }),
  );
  const machines = new Map<string, MachineObject>(
    fleet.Machine.map((machine) => [machine.metadata.name, machine]),
  );
  const { pools } = await new FleetRenderer(fingerprinter(randomBytes(32).toString("hex"))).render({
    pools: chosen,
    roster: selector.rosterOf(fleet.Machine),
    sources: [...fleet.Secret.map(secretSource), ...fleet.ConfigMap.map(configSource)].filter(
      (source) => source !== undefined,
    ),
    uidOf: (name) => machines.get(name)?.metadata.uid,
    appliedBy: () => undefined,
  });
  return chosen.map(({ selection, documents }) => {
    const rendered = pools.get(selection.pool.metadata.name)?.targets;
    const own = selection.machines.map(({ name, document, otherPools }) => {
      const refusal = [documents, document].find((each) => each instanceof Failure);
      return [
        name,
        refusal ?? rendered?.get(name) ?? new Failure("Blocked", `also in pool ${otherPools.join(", ")}`),
      ] as const;
    });
    return { ...selection, targets: new Map(own) };
  });
}
