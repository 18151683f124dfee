// What each pool selects.
import type { Document, MachineDocument, PoolDocument } from "../../config/documents/document.ts";
import { fromObject } from "../../config/documents/from-object.ts";
import type { KubeObject } from "../../kubernetes/object.ts";
import { attempt, Documents, specOf } from "../../kubernetes/fleet/reading.ts";
import type { ModuleObject, MachineObject, PoolObject } from "../../kubernetes/fleet/resources.ts";
import { Failure } from "../../model/diagnostic.ts";
import { publicDigest } from "../../model/fingerprint.ts";
import type { PoolSpec } from "../../model/pool.ts";
import { selects } from "../../model/selector.ts";
import { canonicalJson } from "../../model/value.ts";

/** Modules as they were published, valid or not, each as JSON. */
export interface ModuleSet {
  digest: string;
  modules: string[];
}

export interface Selection {
  pool: PoolObject;
  spec: PoolSpec | Failure;
  modules: ModuleObject[];
  /** Sorted by name, with the other pools that select each. */
  machines: { name: string; otherPools: string[]; document: MachineDocument | Failure }[];
}

const byName = (a: KubeObject, b: KubeObject): number => (a.metadata.name < b.metadata.name ? -1 : 1);

export class Selector {
  readonly pools = new Documents<PoolDocument>("Pool");
  readonly machines = new Documents<MachineDocument>("Machine");

  rosterOf(machines: readonly MachineObject[]): MachineDocument[] {
    return machines.toSorted(byName).flatMap((machine) => {
      const document = this.machines.of(machine);
      return document instanceof Failure ? [] : document;
    });
  }

  specOf(pool: PoolObject): PoolSpec | Failure {
    const document = this.pools.of(pool);
    return document instanceof Failure ? document : document.settings;
  }

  select(
    pools: readonly PoolObject[],
    modules: readonly ModuleObject[],
    machines: readonly MachineObject[],
  ): Selection[] {
    const [sortedModules, sortedMachines] = [modules.toSorted(byName), machines.toSorted(byName)];
    const poolsOf = new Map<string, string[]>();
    const chosen = pools.toSorted(byName).map((pool) => {
      const spec = this.specOf(pool);
      const selectors = spec instanceof Failure ? selectorsOf(pool) : spec;
      const matching = <T extends KubeObject>(
        objects: T[],
        selector: "moduleSelector" | "machineSelector",
      ): T[] =>
        selectors instanceof Failure
          ? []
          : objects.filter(({ metadata }) => selects(selectors[selector], metadata.labels));
      const own = matching(sortedMachines, "machineSelector");
      for (const { metadata } of own)
        poolsOf.set(metadata.name, [...(poolsOf.get(metadata.name) ?? []), pool.metadata.name]);
      return { pool, spec, own, modules: matching(sortedModules, "moduleSelector") };
    });
    return chosen.map(({ own, ...selection }) => ({
      ...selection,
      machines: own.map((machine) => {
        const { name } = machine.metadata;
        const otherPools = poolsOf.get(name)!.filter((other) => other !== selection.pool.metadata.name);
        return { name, otherPools, document: this.machines.of(machine) };
      }),
    }));
  }
}

/** A mistake elsewhere in its spec does not make a pool's machines vanish. */
function selectorsOf({ metadata, spec }: PoolObject): PoolSpec | Failure {
  const selectors = { moduleSelector: spec?.moduleSelector, machineSelector: spec?.machineSelector };
  return attempt(() => specOf({ metadata, spec: selectors }));
}

/** Its digest has no key: a Module is no secret, and a lost key must not end a rollback. */
export function moduleSetOf(objects: readonly ModuleObject[]): ModuleSet {
  const modules = objects.map(({ metadata: { name }, spec }) => JSON.stringify({ name, spec }));
  return {
    digest: publicDigest(objects.map(({ metadata, spec }) => canonicalJson([metadata.name, spec]))).slice(
      0,
      10,
    ),
    modules,
  };
}

export function documentsOf({ modules }: ModuleSet): Document[] | Failure {
  return attempt(() =>
    modules.map((text) => {
      const { name, spec } = JSON.parse(text) as { name: string; spec: unknown };
      return fromObject("Module", { name }, { spec });
    }),
  );
}
