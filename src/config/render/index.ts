import type { Claim, Revision } from "#model/claim.ts";
import type { Diagnostic } from "#model/diagnostic.ts";
import type { HostInfo } from "#model/facts.ts";
import type { GeneratedSpec } from "#model/generated.ts";
import type { Redactor } from "#model/redaction.ts";
import { diagnostic, type Document, positionOf } from "../documents/document.ts";
import { catalogOf } from "../programs/index.ts";
import { checkContainers, checkPaths, checkServices, checkSettings, withoutRepeats } from "./conflicts.ts";
import { mergeConsumers } from "./consumers.ts";
import { Findings } from "./findings.ts";
import { findGenerated } from "./generated.ts";
import { lowerModule, type Lowered } from "./lower-module.ts";
import { orderModules } from "./order.ts";
import { programsIn } from "./programs.ts";
import { redactorOf } from "./redactor.ts";
import { type GeneratedValues, ofKind, publicScope, type Scope, thisMachine, withSecrets } from "./scope.ts";
import { declaredSyntaxes } from "./syntaxes.ts";
import { warnOfSharedFiles } from "./warnings.ts";

export { editInstead, isWellKnownShared } from "./shared-files.ts";

/** The secrets and certificates that can be generated now. `buildRevision` blocks the modules of the rest. */
export function declaredGenerated(documents: Document[], host: HostInfo): GeneratedSpec[] {
  return generatedIn(documents, publicScope(documents, host));
}

export function generatedIn(documents: Document[], scope: Scope): GeneratedSpec[] {
  const modules = ofKind(documents, "Module");
  const findings = new Findings(modules);
  const { specs } = findGenerated(modules, documents, scope, findings);
  findings.throwErrors();
  return specs;
}

/** Renders and lowers the modules for one machine. Throws an InputError where they contradict each other. */
export function buildRevision(
  documents: Document[],
  { hostname, facts, generated }: HostInfo & { generated: GeneratedValues },
): Revision & { redactor: Redactor } {
  const adopted = thisMachine(ofKind(documents, "Machine"), hostname)?.spec.adopted;
  const { lowered, consumers, programs, warnings, redactor } = lowerAll(
    documents,
    publicScope(documents, { hostname, facts }),
    generated,
  );
  if (adopted) for (const { module } of lowered) module.onFound = "hold";
  return {
    modules: lowered.map(({ module }) => module),
    consumers,
    programs,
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
  const modules = ofKind(documents, "Module");
  const programs = programsIn(documents);
  const findings = new Findings(modules);
  const { specs, blocked } = findGenerated(modules, documents, withoutSecrets, findings);
  const scopes = { withoutSecrets, full: withSecrets(withoutSecrets, documents, specs, generated) };
  const syntaxes = declaredSyntaxes(modules, catalogOf({ programs }));
  const lowered = orderModules(
    modules.map((module) => lowerModule(module, scopes, syntaxes.forEdits, findings)),
    findings,
  );

  const claims: Claim[] = lowered.flatMap(({ module }) => module.claims);
  checkPaths(claims, findings);
  checkServices(claims, findings);
  checkContainers(claims, findings);
  checkSettings(claims, findings);
  const consumers = mergeConsumers(
    lowered.flatMap((each) => each.consumers),
    syntaxes.forReads,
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
  return { lowered, consumers, programs, redactor, warnings: redactor.report(findings.warnings) };
}

function unmatchedMachines(documents: Document[], hostname: string): Diagnostic[] {
  const machines = ofKind(documents, "Machine");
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
