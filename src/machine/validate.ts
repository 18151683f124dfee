import type { MachineDocument, Mapping } from "#config/documents/document.ts";
import { positionOf, type Document } from "#config/documents/index.ts";
import { invalidOutput, readBack } from "#config/documents/write.ts";
import { expands } from "#config/expand/index.ts";
import { Linker, recipesIn } from "#config/expand/link.ts";
import { buildRevision, declaredGenerated } from "#config/render/index.ts";
import { InputError, type Diagnostic } from "#model/diagnostic.ts";
import { distinctBy } from "#model/distinct.ts";
import { groupBy } from "#model/group-by.ts";
import { selects, type Selector } from "#model/pool.ts";
import { canonicalJson, sameValue } from "#model/value.ts";
import type { HostInfo } from "#model/facts.ts";
import { bareMachine } from "#config/render/machine-values.ts";
import { ofKind } from "#config/render/scope.ts";

/**
 * Returns the warnings, and throws the errors. Something missing is only a warning, since a machine may have it among
 * its kept documents. With `onEach`, plain templates too are tried on each Machine.
 */
export function validate(documents: Document[], host: HostInfo, { onEach = false } = {}): Diagnostic[] {
  const recipes = recipesIn(documents);
  const linker = new Linker(recipes);
  for (const recipe of recipes.values()) linker.check(recipe);
  for (const module of ofKind(documents, "Module")) linker.link(module);
  linker.throwErrors();
  const selectors = documents.flatMap((document) =>
    document.kind === "Pool" ? document.settings.moduleSelector : [],
  );
  if (selectors.length > 0)
    return validateByPool(documents, selectors, { isWhole: true, onEach, facts: host.facts });
  const machines = ofKind(documents, "Machine");
  const { warnings, missing } =
    machines.length > 1 && (onEach || documents.some(isExpanding))
      ? findingsOnEach(documents, machines, host)
      : findingsIn(documents, host);
  return [...warnings, ...missing];
}

type Found = { warnings: Diagnostic[]; missing: Diagnostic[] };

function isExpanding(document: Document): boolean {
  return document.kind === "Module" && expands(document);
}

/**
 * Conditions and loops give each machine other entries, so each is tried, but for one that differs from another only in
 * its name and address. What is found names the first machine that has it.
 */
function findingsOnEach(
  documents: Document[],
  machines: MachineDocument[],
  { facts }: Pick<HostInfo, "facts">,
): Found {
  const unlike = distinctBy(machines, ({ labels, spec }) =>
    canonicalJson([labels, { ...spec, address: !spec.address }]),
  );
  const seen = new Set<string>();
  const all: Found = { warnings: [], missing: [] };
  for (const { name } of unlike) {
    const named = (found: Diagnostic[]): Diagnostic[] =>
      found
        .filter(({ message }) => !seen.has(message) && seen.add(message))
        .map((each) => (machines.length > 1 ? { ...each, message: `on ${name}, ${each.message}` } : each));
    try {
      const { warnings, missing } = findingsIn(documents, { hostname: name, facts });
      all.warnings.push(...named(warnings));
      all.missing.push(...named(missing));
    } catch (error) {
      throw error instanceof InputError ? new InputError(named(error.diagnostics)) : error;
    }
  }
  return all;
}

function findingsIn(documents: Document[], host: HostInfo): Found {
  const generated = new Map(declaredGenerated(documents, host).map(({ name }) => [name, "pending" as const]));
  const { modules, warnings } = buildRevision(documents, { ...host, generated });
  const names = new Set(modules.map(({ name }) => name));
  const missing = modules.flatMap(({ name, blocked, needs }) => {
    const document = documents.find((each) => each.kind === "Module" && each.name === name);
    const causes = [
      ...(blocked ? [blocked.message] : []),
      ...needs.filter((need) => !names.has(need)).map((need) => `it needs module ${need}`),
    ];
    const at = causes.length > 0 && document ? positionOf(document, ["metadata", "name"]) : undefined;
    return causes.map((cause) => ({
      message: `with only these documents, module ${name} is Blocked: ${cause}`,
      at,
    }));
  });
  return { warnings, missing };
}

/**
 * Validates each pool's modules separately, since modules of different pools may contradict each other. Unless
 * `isWhole`, the cluster may have what the documents lack.
 */
export function validateByPool(
  documents: Document[],
  selectors: readonly Selector[],
  { isWhole, onEach, facts }: { isWhole: boolean; onEach?: boolean } & Pick<HostInfo, "facts">,
): Diagnostic[] {
  const modules = documents.filter(({ kind }) => kind === "Module");
  const inputs = documents.filter(
    ({ kind }) => kind === "Secret" || kind === "ConfigMap" || kind === "Program" || kind === "Recipe",
  );
  const sets = selectors.map((selector) => modules.filter(({ labels }) => selects(selector, labels)));
  const unselectedModules = modules.filter((module) => !sets.some((set) => set.includes(module)));
  const pools = ofKind(documents, "Pool");
  const machines = ofKind(documents, "Machine");
  const warnings = [...sets, ...unselectedModules.map((module) => [module])].flatMap((set, index) => {
    // The modules are rendered for one of the pool's machines, or else for one that has only the pool's vars.
    const pool = pools.find(({ settings }) => sameValue(settings.moduleSelector, selectors[index]));
    const { machineSelector = {}, vars = {} } = pool?.settings ?? {};
    const own = machines.filter(({ labels }) => selects(machineSelector, labels));
    const machine = own[0] ?? { ...bareMachine("machine"), spec: { vars, adopted: false } };
    const all = [...set, ...inputs, ...pools, ...machines, ...(own.length > 0 ? [] : [machine])];
    const found =
      own.length > 1 && (onEach || set.some(isExpanding))
        ? findingsOnEach(all, own, { facts })
        : findingsIn(all, { hostname: machine.name, facts });
    return isWhole ? [...found.warnings, ...found.missing] : found.warnings;
  });
  const unselected = (selectors.length > 0 ? unselectedModules : []).map((module) => ({
    message: `no pool selects module ${module.name}`,
    at: positionOf(module, ["metadata", "name"]),
  }));
  return distinctBy([...warnings, ...unselected], ({ message }) => message);
}

/** The text of documents that we generated. Throws unless they are valid and free of conflicts. */
export function checkedText(made: readonly Mapping[], hostname: string): string {
  const { text, documents } = readBack(made);
  const modules = documents.filter(({ kind }) => kind === "Module");
  try {
    // Modules with different labels may be meant for different machines, so they are checked separately.
    for (const alike of groupBy(modules, ({ labels }) => canonicalJson(labels)).values())
      validate(alike, { hostname });
  } catch (error) {
    throw error instanceof InputError ? invalidOutput(error.diagnostics) : error;
  }
  return text;
}
