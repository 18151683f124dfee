// A module that is left out stays until it is released, and the kept documents must not contradict each other
// meanwhile.
import { InputError } from "#model/diagnostic.ts";
import type { Plan } from "#model/plan.ts";
import { buildRevision, declaredGenerated } from "#config/render/index.ts";
import type { Documents } from "./kept.ts";
import type { HostInfo } from "#model/facts.ts";

/** The requested modules that conflict with the kept ones, as when they take over an entry and change it. */
export function successorsIn(wanted: Documents, keptModules: Documents, host: HostInfo): string[] {
  const all = [...wanted].filter(([, { document }]) => document.kind === "Module");
  const values = [...wanted].filter(([, { document }]) => document.kind !== "Module");
  const fit = (modules: typeof all): boolean =>
    areConsistent(new Map([...values, ...keptModules, ...modules]), host);
  if (fit(all)) return [];
  return all
    .filter(([id, { fingerprint }]) => keptModules.get(id)?.fingerprint !== fingerprint)
    .filter((module) => !fit([module]))
    .map(([, { document }]) => document.name);
}

/**
 * The documents to keep. While a left-out module stays, each successor keeps its former document, if it had one.
 * A released Program stays while a module that is released with it does.
 */
export function documentsToKeep(
  wanted: { documents: Documents; successors: readonly string[]; forgotten: readonly string[] },
  { omitted, releasing, work }: Plan,
  keptModules: () => Documents,
): Documents {
  const worked = new Set(work.stages.flat().flatMap(({ modules }) => modules.map(({ name }) => name)));
  const { successors } = wanted;
  const forgotten = releasing.every((name) => worked.has(name)) ? wanted.forgotten : [];
  const documents = new Map([...wanted.documents].filter(([id]) => !forgotten.includes(id)));
  if (successors.length === 0 || omitted.every((name) => worked.has(name))) return documents;
  const [kept, toKeep] = [keptModules(), new Map(documents)];
  for (const id of successors.map((name) => `Module/${name}`)) {
    const former = kept.get(id);
    if (former) toKeep.set(id, former);
    else toKeep.delete(id);
  }
  return toKeep;
}

/** Throws an InputError unless the documents can be rendered together. */
export function requireConsistent(kept: Documents, host: HostInfo): void {
  const documents = [...kept.values()].map(({ document }) => document);
  const specs = declaredGenerated(documents, host);
  buildRevision(documents, { ...host, generated: new Map(specs.map(({ name }) => [name, "pending"])) });
}

function areConsistent(kept: Documents, host: HostInfo): boolean {
  try {
    requireConsistent(kept, host);
    return true;
  } catch (error) {
    if (error instanceof InputError) return false;
    throw error;
  }
}
