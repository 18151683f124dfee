import type { Document, MachineDocument, Mapping } from "#config/documents/document.ts";
import { fromObject } from "#config/documents/stored.ts";
import { Failure, InputError } from "#model/diagnostic.ts";
import { publicDigest } from "#model/fingerprint.ts";
import { type PoolRevision, type PoolSpec, type PoolStatus, selects } from "#model/pool.ts";
import { canonicalJson } from "#model/value.ts";
import { digestOf, requestedRevision } from "./history.ts";
import { RECIPE, recipesUsedBy } from "./recipes.ts";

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
  /** They are read apart from the spec, so that a mistake in another field does not empty the pool, or its vars. */
  selectors: Pick<PoolSpec, "moduleSelector" | "machineSelector" | "vars"> | Failure;
  status?: PoolStatus;
  /** Every pool has all the fleet's Programs. */
  programs?: PublishedModule[];
  /** All the fleet's Recipes, of which it has those that its modules use. */
  recipes?: PublishedModule[];
}

/** A pool with its modules and machines, each sorted by name. */
export interface Selection<M = PublishedModule> extends Pool {
  modules: M[];
  machines: (KnownMachine & { otherPools: string[] })[];
}

const MAX_ERRORS = 3;

/** A Program is among a pool's modules under this prefix, so it is rolled out and back as they are. */
const PROGRAM = "Program/";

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

function withRecipes(modules: readonly PublishedModule[], recipes: readonly PublishedModule[]): ModuleSet {
  return moduleSetOf([...modules, ...recipesUsedBy(modules, recipes)].toSorted(byName));
}

export function documentsOf({ modules }: ModuleSet): Document[] | Failure {
  return attempt(() =>
    modules.map((text) => {
      const { name, spec } = JSON.parse(text) as { name: string; spec: unknown };
      if (name.startsWith(RECIPE)) {
        const own = name.slice(RECIPE.length);
        return { ...fromObject("Recipe", { name: own.replace("/", "-") }, { spec }), name: own };
      }
      return name.startsWith(PROGRAM)
        ? fromObject("Program", { name: name.slice(PROGRAM.length) }, { spec })
        : fromObject("Module", { name }, { spec });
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

// A pool uses the modules that it selects, except where a rollback has pinned an earlier version.

export interface InUse<S extends Selection = Selection> {
  selection: S;
  published: ModuleSet;
  /** Absent if the pool's spec or its rollback cannot be read. */
  pinned?: Pinned;
  /** The digest and the documents of the modules in use. */
  digest: string;
  documents: Document[] | Failure;
  repeatsFailure?: boolean;
}

/** Reads the modules of one of a pool's past revisions from wherever the transport keeps them. */
export type ReadSnapshot = (revision: PoolRevision) => Promise<ModuleSet | Failure>;

export async function modulesInUse<S extends Selection>(
  selection: S,
  storedPins: Pin[] | Failure,
  readSnapshot: ReadSnapshot,
  parse: (pinned: Pinned) => Document[] | Failure,
): Promise<InUse<S>> {
  const { spec, status, recipes = [] } = selection;
  const programs = (selection.programs ?? []).map((each) => ({ ...each, name: PROGRAM + each.name }));
  const published = withRecipes([...selection.modules, ...programs], recipes);
  const pins =
    spec instanceof Failure
      ? spec
      : ((await requestedPins(status?.revisions ?? [], spec, published, readSnapshot)) ?? storedPins);
  if (pins instanceof Failure) return { selection, published, digest: "", documents: pins };
  const pinned = withPins(published, pins, recipes);
  return { selection, published, pinned, digest: pinned.used.digest, documents: parse(pinned) };
}

async function requestedPins(
  revisions: readonly PoolRevision[],
  spec: PoolSpec,
  published: ModuleSet,
  readSnapshot: ReadSnapshot,
): Promise<Pin[] | Failure | undefined> {
  const wanted = requestedRevision(revisions, spec);
  if (wanted === undefined) return undefined;
  const read = async (revision: PoolRevision): Promise<ModuleSet | Failure> =>
    digestOf(revision) === published.digest ? published : readSnapshot(revision);
  const [from, to] = await Promise.all([read(revisions.at(-1)!), read(wanted)]);
  if (from instanceof Failure) return from;
  return to instanceof Failure ? to : pinsBetween(from, to);
}

/**
 * Whether the pool is halted, and the modules published since then leave the suspect ones unchanged. Such a change
 * must not lift the halt, since that would try the failed modules again.
 */
export async function repeatsFailure(
  { status }: Pool,
  used: ModuleSet,
  readSnapshot: ReadSnapshot,
): Promise<boolean> {
  const { rollout, revisions = [] } = status ?? {};
  const halted = revisions.findLast((each) => digestOf(each) === rollout?.halt?.modules);
  if (halted === undefined || digestOf(halted) === used.digest) return false;
  const lastGood = revisions.findLast(({ completed }) => completed) ?? halted;
  const [failed, good] = await Promise.all([readSnapshot(halted), readSnapshot(lastGood)]);
  if (failed instanceof Failure || good instanceof Failure) return false;
  const suspects = pinsBetween(failed, good).map(({ name }) => name);
  // If no module had changed, a value caused the halt, and a change to any existing module may fix it.
  return !pinsBetween(failed, used).some(({ name, rejected }) =>
    suspects.length > 0 ? suspects.includes(name) : rejected !== undefined,
  );
}

type Spec = Record<string, unknown> | undefined;

/** A rollback pins each module that it changes, until that module is published with other content. */
export interface Pin {
  name: string;
  /** A digest of the module that was rolled back from. Absent where the rollback brings back one that was deleted. */
  rejected?: string;
  /** What is used in its place. Absent where the rollback leaves out one that was added. */
  earlier?: { spec: Spec };
}

export interface Pinned {
  pins: Pin[];
  used: ModuleSet;
  /** The modules that differ from what is published. */
  rolledBack: string[];
}

function pinsBetween(from: ModuleSet, to: ModuleSet): Pin[] {
  const [rejected, earlier] = [modulesByName(from), modulesByName(to)];
  return [...new Set([...rejected.keys(), ...earlier.keys()])].toSorted().flatMap((name) => {
    const pin = { name, rejected: digestOfModule(rejected.get(name)), earlier: earlier.get(name) };
    return pin.rejected === digestOfModule(pin.earlier) ? [] : pin;
  });
}

/** Drops the pins whose module has changed. A missing module keeps its pin, since it may come back as it was. */
function withPins(published: ModuleSet, given: readonly Pin[], recipes: readonly PublishedModule[]): Pinned {
  if (given.length === 0) return { pins: [], used: published, rolledBack: [] };
  const modules = modulesByName(published);
  const applies = ({ name, rejected }: Pin): boolean => digestOfModule(modules.get(name)) === rejected;
  // No pin leaves a recipe out. One is there for as long as a module uses it, which may be the mended module.
  const pins = given
    .filter(({ name, earlier }) => earlier || !name.startsWith(RECIPE))
    .filter((pin) => applies(pin) || !modules.has(pin.name));
  const applied = pins.filter(applies);
  for (const { name, earlier } of applied)
    if (earlier) modules.set(name, earlier);
    else modules.delete(name);
  const objects = [...modules.keys()].toSorted().map((name) => ({ name, ...modules.get(name) }));
  const pinned = objects.flatMap(({ name, spec }) =>
    name.startsWith(RECIPE) ? { name: name.slice(RECIPE.length), spec } : [],
  );
  const used = withRecipes(
    objects.filter(({ name }) => !name.startsWith(RECIPE)),
    [...recipes, ...pinned],
  );
  const inUse = modulesByName(used);
  const rolledBack = applied.flatMap(({ name }) => (name.startsWith(RECIPE) && !inUse.has(name) ? [] : name));
  return { pins, used, rolledBack };
}

function modulesByName({ modules }: ModuleSet): Map<string, { spec: Spec }> {
  return new Map(
    modules.map((text) => {
      const { name, spec } = JSON.parse(text) as { name: string; spec: Spec };
      return [name, { spec }];
    }),
  );
}

function digestOfModule(module: { spec: Spec } | undefined): string | undefined {
  return module && publicDigest([canonicalJson(module)]).slice(0, 16);
}
