import type { Document, MachineDocument, Mapping } from "../../config/documents/document.ts";
import { fromObject } from "../../config/documents/stored.ts";
import { Failure, InputError } from "../../model/diagnostic.ts";
import { publicDigest } from "../../model/fingerprint.ts";
import { selects, type PoolSpec, type PoolStatus } from "../../model/pool.ts";
import { canonicalJson } from "../../model/value.ts";

/** Modules as they were published, valid or not, each as JSON. */
export interface ModuleSet {
  digest: string;
  modules: string[];
}

interface Labelled {
  name: string;
  labels?: Record<string, string>;
}

export interface PublishedModule extends Labelled {
  spec?: Mapping;
}

export interface KnownMachine extends Labelled {
  document: MachineDocument | Failure;
}

export interface Pool {
  name: string;
  spec: PoolSpec | Failure;
  /** They are read apart from the spec, so that a mistake in another field does not empty the pool. */
  selectors: Pick<PoolSpec, "moduleSelector" | "machineSelector"> | Failure;
  status?: PoolStatus;
}

/** A pool with its modules and machines, each sorted by name. */
export interface Selection<M = PublishedModule> extends Pool {
  modules: M[];
  machines: (KnownMachine & { otherPools: string[] })[];
}

const MAX_ERRORS = 3;

const byName = (a: Labelled, b: Labelled): number => (a.name < b.name ? -1 : 1);

export function select<P extends Pool, M extends PublishedModule>(
  pools: readonly P[],
  modules: readonly M[],
  machines: readonly KnownMachine[],
): (P & Selection<M>)[] {
  const poolsOf = new Map<string, string[]>();
  const chosen = pools.toSorted(byName).map((pool) => {
    const { selectors } = pool;
    const matching = <T extends Labelled>(
      all: readonly T[],
      selector: "moduleSelector" | "machineSelector",
    ): T[] =>
      selectors instanceof Failure
        ? []
        : all.filter(({ labels }) => selects(selectors[selector], labels)).toSorted(byName);
    const own = matching(machines, "machineSelector");
    for (const { name } of own) poolsOf.set(name, [...(poolsOf.get(name) ?? []), pool.name]);
    return { ...pool, machines: own, modules: matching(modules, "moduleSelector") };
  });
  return chosen.map((pool) => ({
    ...pool,
    machines: pool.machines.map((machine) => ({
      ...machine,
      otherPools: poolsOf.get(machine.name)!.filter((other) => other !== pool.name),
    })),
  }));
}

/** Every valid machine, in a pool or not, as templates see them in `machines`. */
export function rosterOf(machines: readonly KnownMachine[]): MachineDocument[] {
  return machines.toSorted(byName).flatMap(({ document }) => (document instanceof Failure ? [] : document));
}

/** The digest is not keyed: a Module is no secret, and a lost key must not end a rollback. */
export function moduleSetOf(modules: readonly PublishedModule[]): ModuleSet {
  return {
    digest: publicDigest(modules.map(({ name, spec }) => canonicalJson([name, spec]))).slice(0, 10),
    modules: modules.map(({ name, spec }) => JSON.stringify({ name, spec })),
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

/** Turns bad input into a Failure whose message can be shown in a condition. */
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
