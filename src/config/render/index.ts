import { diagnostic, type Document, type ModuleDocument, positionOf } from "../documents/document.ts";
import type { Claim } from "../../model/claim.ts";
import type { Diagnostic } from "../../model/diagnostic.ts";
import type { GeneratedSpec } from "../../model/generated.ts";
import type { Revision } from "../../model/module.ts";
import type { Redactor } from "../../model/redaction.ts";
import { mergeConsumers } from "./consumers.ts";
import { checkContainers } from "./container-conflicts.ts";
import { Findings } from "./findings.ts";
import { findGenerated } from "./generated.ts";
import { redactorOf } from "./hidden.ts";
import { lowerModule, type Lowered } from "./lower-module.ts";
import { orderModules } from "./order.ts";
import { checkPaths } from "./path-conflicts.ts";
import { withoutRepeats } from "./repeats.ts";
import {
  type GeneratedValues,
  machinesOf,
  publicScope,
  type Scope,
  thisMachine,
  withSecrets,
} from "./scope.ts";
import { checkServices } from "./service-conflicts.ts";
import { checkSettings } from "./setting-conflicts.ts";
import { warnOfSharedFiles } from "./warnings.ts";

export { editInstead } from "./edit-instead.ts";
export { isWellKnownShared } from "./shared-files.ts";

/** What must be minted. Leaves out what cannot be yet, for which `buildRevision` blocks the module. */
export function declaredGenerated(
  documents: Document[],
  { hostname }: { hostname: string },
): GeneratedSpec[] {
  return generatedIn(documents, publicScope(documents, hostname));
}

export function generatedIn(documents: Document[], scope: Scope): GeneratedSpec[] {
  const modules = modulesOf(documents);
  const findings = new Findings(modules);
  const { specs } = findGenerated(modules, documents, scope, findings);
  findings.throwErrors();
  return specs;
}

/** Renders and lowers the modules for one machine. Throws an InputError where they contradict each other. */
export function buildRevision(
  documents: Document[],
  { hostname, generated }: { hostname: string; generated: GeneratedValues },
): Revision & { redactor: Redactor } {
  const adopted = thisMachine(machinesOf(documents), hostname)?.spec.adopted;
  const { lowered, consumers, warnings, redactor } = lowerAll(
    documents,
    publicScope(documents, hostname),
    generated,
  );
  if (adopted) for (const { module } of lowered) module.onFound = "hold";
  return {
    modules: lowered.map(({ module }) => module),
    consumers,
    redactor,
    warnings: [
      ...documents.flatMap((document) => document.warnings ?? []),
      ...unmatchedMachines(documents, hostname),
      ...warnings,
    ],
  };
}

export function lowerAll(
  documents: Document[],
  withoutSecrets: Scope,
  generated: GeneratedValues,
): Omit<Revision, "modules"> & { lowered: Lowered[]; redactor: Redactor } {
  const modules = modulesOf(documents);
  const findings = new Findings(modules);
  const { specs, blocked } = findGenerated(modules, documents, withoutSecrets, findings);
  const scopes = { withoutSecrets, full: withSecrets(withoutSecrets, documents, specs, generated) };
  const lowered = orderModules(
    modules.map((module) => lowerModule(module, scopes, findings)),
    findings,
  );

  const claims: Claim[] = lowered.flatMap(({ module }) => module.claims);
  checkPaths(claims, findings);
  checkServices(claims, findings);
  checkContainers(claims, findings);
  checkSettings(claims, findings);
  const consumers = mergeConsumers(
    lowered.flatMap((each) => each.consumers),
    modules,
    findings,
  );
  const redactor = redactorOf(documents, lowered, scopes.full);
  findings.throwErrors(redactor);
  warnOfSharedFiles(claims, findings);

  for (const { module } of lowered) {
    module.claims = withoutRepeats(module.claims);
    const cause = blocked.get(module.name) ?? module.blocked;
    if (cause) module.blocked = redactor.report(cause);
  }
  return { lowered, consumers, redactor, warnings: redactor.report(findings.warnings) };
}

function modulesOf(documents: Document[]): ModuleDocument[] {
  return documents
    .filter((document) => document.kind === "Module")
    .toSorted((a, b) => (a.name < b.name ? -1 : 1));
}

function unmatchedMachines(documents: Document[], hostname: string): Diagnostic[] {
  const machines = machinesOf(documents);
  if (!machines[0] || thisMachine(machines, hostname)) return [];
  const message = `none of the ${machines.length} Machines is named ${hostname}, so this machine has no vars or labels`;
  return [
    diagnostic(
      positionOf(machines[0], ["metadata", "name"]),
      message,
      "Name one like the host, or give only one.",
    ),
  ];
}
