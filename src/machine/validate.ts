import { positionOf, type Document } from "../config/documents/index.ts";
import type { Diagnostic } from "../model/diagnostic.ts";
import { distinctBy } from "../model/distinct.ts";
import type { Selector } from "../model/pool.ts";
import { selects } from "../model/selector.ts";
import { buildRevision, declaredGenerated } from "../config/render/index.ts";

/** Gives the warnings, and throws the errors. What the documents lack, a machine may keep, so that is a warning. */
export function validate(documents: Document[], hostname: string): Diagnostic[] {
  const selectors = documents.flatMap((document) =>
    document.kind === "Pool" ? document.settings.moduleSelector : [],
  );
  if (selectors.length > 0) return validateByPool(documents, selectors, { isWhole: true });
  const { warnings, lacks } = findingsIn(documents, hostname);
  return [...warnings, ...lacks];
}

function findingsIn(
  documents: Document[],
  hostname: string,
): { warnings: Diagnostic[]; lacks: Diagnostic[] } {
  const generated = new Map(
    declaredGenerated(documents, { hostname }).map(({ name }) => [name, "pending" as const]),
  );
  const { modules, warnings } = buildRevision(documents, { hostname, generated });
  const names = new Set(modules.map(({ name }) => name));
  const lacks = modules.flatMap(({ name, blocked, needs }) => {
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
  return { warnings, lacks };
}

/**
 * Modules that no pool gives to one machine may well contradict each other. Unless `isWhole`, the cluster may have
 * what the documents lack.
 */
export function validateByPool(
  documents: Document[],
  selectors: readonly Selector[],
  { isWhole }: { isWhole: boolean },
): Diagnostic[] {
  const modules = documents.filter(({ kind }) => kind === "Module");
  const inputs = documents.filter(({ kind }) => kind === "Secret" || kind === "ConfigMap");
  const sets = selectors.map((selector) => modules.filter(({ labels }) => selects(selector, labels)));
  const strays = modules.filter((module) => !sets.some((set) => set.includes(module)));
  const machine = documents.filter(({ kind }) => kind === "Machine").slice(0, 1);
  const warnings = [...sets, ...strays.map((module) => [module])].flatMap((set) => {
    const found = findingsIn([...set, ...inputs, ...machine], machine[0]?.name ?? "machine");
    return isWhole ? [...found.warnings, ...found.lacks] : found.warnings;
  });
  const unselected = (selectors.length > 0 ? strays : []).map((module) => ({
    message: `no pool selects module ${module.name}`,
    at: positionOf(module, ["metadata", "name"]),
  }));
  return distinctBy([...warnings, ...unselected], ({ message }) => message);
}
