import type { Claim, Revision } from "#model/claim.ts";
import type { Diagnostic } from "#model/diagnostic.ts";
import type { HostInfo } from "#model/facts.ts";
import type { GeneratedSpec } from "#model/generated.ts";
import type { Redactor } from "#model/redaction.ts";
import { diagnostic, type Document, positionOf } from "../documents/document.ts";
import { expandModule } from "../expand/index.ts";
import { linked } from "../expand/link.ts";
import { catalogOf } from "../programs/index.ts";
import { checkContainers, checkPaths, checkServices, checkSettings, withoutRepeats } from "./conflicts.ts";
import { mergeConsumers } from "./consumers.ts";
import { Findings } from "./findings.ts";
import { findGenerated, isGenerated } from "./generated.ts";
import { lowerModule, type Lowered } from "./lower-module.ts";
import { orderModules } from "./order.ts";
import { mergePermissions } from "./permissions.ts";
import { programsIn } from "./programs.ts";
import { redactorOf } from "./redactor.ts";
import { type GeneratedValues, ofKind, publicScope, type Scope, thisMachine, withSecrets } from "./scope.ts";
import { declaredSyntaxes } from "./syntaxes.ts";
import { unknownGroups } from "./unknown-groups.ts";
import { warnOfExistenceChecks, warnOfSharedFiles } from "./warnings.ts";

export { editInstead, isWellKnownShared } from "./shared-files.ts";

/** The secrets and certificates that can be generated now. `buildRevision` blocks the modules of the rest. */
export function declaredGenerated(documents: Document[], host: HostInfo): GeneratedSpec[] {
  return generatedIn(documents, publicScope(documents, host));
}

export function generatedIn(documents: Document[], scope: Scope): GeneratedSpec[] {
  const modules = ofKind(linked(documents), "Module");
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
  const { lowered, leftOut, consumers, programs, warnings, redactor } = lowerAll(
    documents,
    publicScope(documents, { hostname, facts }),
    generated,
  );
  if (adopted) for (const { module } of lowered) module.onFound = "hold";
  return {
    modules: lowered.map(({ module }) => module),
    leftOut,
    consumers,
    programs,
    redactor,
    warnings: [
      ...documents.flatMap((document) => document.warnings ?? []),
      ...unmatchedMachines(documents, hostname),
      ...unknownGroups(documents),
      ...warnings,
    ],
  };
}

export function lowerAll(
  documents: Document[],
  withoutSecrets: Scope,
  generated: GeneratedValues,
): Omit<Revision, "modules"> & { lowered: Lowered[]; redactor: Redactor; leftOut: string[]; scope: Scope } {
  const modules = ofKind(linked(documents), "Module");
  const programs = programsIn(documents);
  const findings = new Findings(modules);
  const { specs, blocked, names, unexpanded } = findGenerated(modules, documents, withoutSecrets, findings);
  const scopes = { withoutSecrets, full: withSecrets(withoutSecrets, documents, specs, generated) };
  const expanded = modules.map((module) => ({ module, own: expandModule(module, scopes, findings) }));
  const syntaxes = declaredSyntaxes(
    expanded.flatMap(({ own }) => own.instances),
    catalogOf({ programs }),
  );
  const context = { scope: scopes.full, syntaxOf: syntaxes.forEdits, findings };
  const leftOut = expanded.flatMap(({ module, own }) => (own.isLeftOut ? module.name : []));
  const lowered = orderModules(
    expanded.flatMap(({ module, own }) => (own.isLeftOut ? [] : lowerModule(module, own, context))),
    leftOut,
    findings,
  );

  mergePermissions(
    lowered.map(({ module }) => module),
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
  warnOfExistenceChecks(
    lowered.flatMap(({ consumers }) => consumers),
    findings,
  );

  for (const { module, entries } of lowered) {
    module.claims = withoutRepeats(module.claims);
    const unforeseen = entries.find((entry) => isGenerated(entry) && !names.has(entry.identity));
    if (unforeseen) {
      const message = `whether ${unforeseen.identity} is generated depends on a secret that is generated, or missing`;
      module.blocked ??= { reason: "InvalidValue", message };
    }
    // A value that was never declared is missing too, but that is only the effect.
    const cause =
      blocked.get(module.name) ?? (module.blocked && (unexpanded.get(module.name) ?? module.blocked));
    if (cause) module.blocked = redactor.report(cause);
  }
  return {
    lowered,
    leftOut,
    scope: scopes.full,
    consumers,
    programs,
    redactor,
    warnings: redactor.report(findings.warnings),
  };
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
