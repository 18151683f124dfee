import { type ModuleDocument, spell } from "#config/documents/document.ts";
import type { Due, Moment, Stored } from "#secrets/index.ts";
import { blockedWork, dueWork, valuesOf, warningsOf } from "#secrets/index.ts";
import { namesByAddress } from "#model/client.ts";
import type { Fingerprinter } from "#model/fingerprint.ts";
import type { GeneratedSpec } from "#model/generated.ts";
import type { Ledger } from "#model/ledger.ts";
import type { LoweredModule, Revision } from "#model/claim.ts";
import { Redactor } from "#model/redaction.ts";
import type { PlanInput } from "./primitives/input.ts";
import { buildRevision, declaredGenerated } from "#config/render/index.ts";
import { valuesIn, type Documents } from "./kept.ts";
import type { Facts, HostInfo } from "#model/facts.ts";
import { once } from "#model/once.ts";

interface RenderContext extends HostInfo {
  now: number;
  stored: Stored;
  ledger: Ledger;
  fingerprint: Fingerprinter;
  /** Uses the stored generated values, even if new ones are due. */
  asStored?: boolean;
  markLost?: (specs: GeneratedSpec[]) => GeneratedSpec[];
}

/** What the documents ask of this machine. */
export interface Rendered extends Pick<PlanInput, "revision" | "inputs" | "givenInputs" | "reads"> {
  specs: GeneratedSpec[];
  moment: Moment;
  /** The generated values that are still to be made, which the revision shows as "known after apply". */
  due: (Due & { isNew: boolean })[];
  redactor: Redactor;
  /** By address: the name of the Machine that has it. */
  machineNames: ReadonlyMap<string, string>;
}

export function render(documents: Documents, context: RenderContext): Rendered {
  const { hostname, now, stored, ledger, fingerprint } = context;
  let known: Partial<Facts> | undefined;
  const facts: HostInfo["facts"] = (machine) => (known ??= context.facts?.(machine));
  const all = [...documents.values()].map(({ document }) => document);
  const declared = declaredGenerated(all, { hostname, facts });
  const specs = context.markLost?.(declared) ?? declared;
  const revisionWith = (due: Due[]): ReturnType<typeof buildRevision> =>
    buildRevision(all, { hostname, facts, generated: valuesOf(specs, stored, due) });
  const inputsOf = ({ name, readings, expansion }: LoweredModule, values = readings): string => {
    const kept = documents.get(`Module/${name}`);
    if (expansion === undefined) return fingerprint.value({ document: kept?.fingerprint, values });
    // Neither its document nor its readings count, since both change when a list is only reordered.
    const { needs, onFound, onDrift } = kept!.document as ModuleDocument;
    return fingerprint.text([needs, onFound, onDrift, ...expansion].join("\n"));
  };
  const withNoneGenerated = once(() => buildRevision(all, { hostname, facts, generated: new Map() }));

  let asStored: Revision | undefined;
  const awaitingRestart = new Set([...ledger.consumers.values()].flatMap(({ owed }) => owed?.modules ?? []));
  const delivered = (secret: string): boolean =>
    (asStored ??= revisionWith([])).modules
      .filter(({ readings }) =>
        Object.keys(readings).some((reading) => isOfDocument(reading, `Secret/${secret}`)),
      )
      .every(
        (module) =>
          ledger.modules.get(module.name)?.applied === inputsOf(module) && !awaitingRestart.has(module.name),
      );
  const moment = { now, delivered };
  const due = context.asStored ? [] : dueWork(specs, stored, moment);
  const { redactor, ...revision } = revisionWith(due);
  for (const { module: name, reason, message } of blockedWork(specs, stored)) {
    const module = revision.modules.find((each) => each.name === name);
    if (module) module.blocked = { reason, message };
  }
  revision.warnings.push(...warningsOf(specs, stored, now));

  const givenInputs = (name: string): string => {
    const module = revision.modules.find((each) => each.name === name);
    if (module?.expansion)
      return inputsOf(withNoneGenerated().modules.find((each) => each.name === name) ?? module);
    const given = Object.entries(module?.readings ?? {}).filter(
      ([reading]) => !specs.some((spec) => isOfDocument(reading, `Secret/${spec.name}`)),
    );
    return module ? inputsOf(module, Object.fromEntries(given)) : "";
  };
  return {
    revision,
    inputs: new Map(revision.modules.map((module) => [module.name, inputsOf(module)])),
    givenInputs,
    reads(module, document) {
      const [kind, name = ""] = document.split("/");
      if (kind === "Recipe")
        return (
          (documents.get(`Module/${module}`)?.document as ModuleDocument | undefined)?.recipes?.has(name) ===
          true
        );
      if (revision.leftOut?.includes(module))
        return kind === "Machine" || kind === "Pool" || kind === "ConfigMap";
      const { readings = {} } = revision.modules.find((each) => each.name === module) ?? {};
      return Object.keys(readings).some((reading) => isOfDocument(reading, document));
    },
    machineNames: namesByAddress(
      all.flatMap((each) => (each.kind === "Machine" ? { name: each.name, address: each.spec.address } : [])),
    ),
    specs,
    moment,
    due: due.map((work) => ({ ...work, isNew: !stored.has(work.name) })),
    redactor: redactor.and(new Redactor({ secrets: valuesIn(all, stored), values: [], open: [] })),
  };
}

/** Whether what a template read, such as `secrets.db.password`, is of the document `Kind/name`. */
function isOfDocument(reading: string, document: string): boolean {
  const [kind, name = ""] = document.split("/");
  if (kind === "Machine" || kind === "Pool") return reading.startsWith("machine");
  if (kind !== "Secret" && kind !== "ConfigMap") return false;
  const scope = kind === "Secret" ? "secrets" : "configs";
  const prefix = spell([scope, name]);
  return reading === scope || (reading.startsWith(prefix) && /^($|[.[])/.test(reading.slice(prefix.length)));
}
