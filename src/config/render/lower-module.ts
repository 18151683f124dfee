import { type Entry, type ModuleDocument, spell } from "../documents/document.ts";
import { type Expanded, expands } from "../expand/index.ts";
import { KINDS } from "../kinds/index.ts";
import { generatedThing } from "../kinds/secrets.ts";
import type { LoweredModule, Origin } from "#model/claim.ts";
import type { Consumer } from "#model/consumer.ts";
import type { EntryPlace, Findings } from "./findings.ts";
import { invalidValue, type Resolved } from "./resolve-entry.ts";
import type { Scope, TemplateReading } from "./scope.ts";
import type { Syntaxes } from "./syntaxes.ts";
import { warnOfExposure, warnOfPlainBraces } from "./warnings.ts";

export interface DeclaredConsumer {
  consumer: Consumer;
  origin: Origin;
}

/** A module on its own, before it is compared with the others. */
export interface Lowered {
  document: ModuleDocument;
  module: LoweredModule;
  consumers: DeclaredConsumer[];
  provides: Set<string>;
  uses: Map<string, EntryPlace>;
  entries: Entry[];
  /** One for each entry. */
  resolved: Resolved[];
  readings: TemplateReading[];
}

export function lowerModule(
  document: ModuleDocument,
  { instances, readings, blocked }: Expanded,
  { scope, syntaxOf, findings }: { scope: Scope; syntaxOf: Syntaxes; findings: Findings },
): Lowered {
  const { name, needs, onFound, onDrift } = document;
  const module: LoweredModule = { name, needs, onFound, onDrift, claims: [], readings: {} };
  if (blocked) module.blocked = blocked;
  if (expands(document)) module.expansion = instances.map(({ text }) => text).sort();
  const lowered: Lowered = {
    document,
    module,
    consumers: [],
    provides: new Set(),
    uses: new Map(),
    entries: instances.map(({ entry }) => entry),
    resolved: instances.map(({ resolved }) => resolved),
    readings: [],
  };
  const note = (own: TemplateReading[], place: EntryPlace): void => {
    for (const reading of own) {
      const { pointer, value } = reading;
      lowered.readings.push(reading);
      module.readings[spell(pointer)] = value;
      if (pointer[0] === "secrets") lowered.uses.set(generatedThing(String(pointer[1])), place);
    }
  };
  note(readings, { module: name, pointer: ["spec"] });
  for (const { entry, resolved } of instances) {
    const kind = KINDS[entry.kind]!;
    if (kind.provides) lowered.provides.add(kind.provides(entry.identity));
    note(resolved.readings, resolved.origin);
    if (resolved.blocked) module.blocked ??= resolved.blocked;
    if (!entry.isTemplate) warnOfPlainBraces(entry, resolved.origin, scope, findings);
    if (resolved.value === undefined) continue;
    lowerEntry(entry, resolved, lowered, syntaxOf, findings);
    warnOfExposure(entry, resolved, scope, findings);
  }
  return lowered;
}

function lowerEntry(
  entry: Entry,
  { origin, value, blocked }: Resolved,
  lowered: Lowered,
  syntaxOf: Syntaxes,
  findings: Findings,
): void {
  const { module } = lowered;
  KINDS[entry.kind]!.lower?.(value, {
    origin,
    syntaxOf,
    // A blocked entry is incomplete, so its claims are dropped. Its consumer is still needed, to know what it reads.
    claim: (claim) => void (blocked ?? module.claims.push(claim)),
    consumer: (consumer) => void lowered.consumers.push({ consumer, origin }),
    uses: (thing) => void (blocked ?? lowered.uses.set(thing, origin)),
    warn: (field, message, hint) => findings.warn(origin, field, message, hint),
    refuse(field, message, hint) {
      if (entry.templates.length === 0) findings.refuse(origin, field, message, hint);
      else if (!origin.knownAfterApply)
        module.blocked ??= invalidValue({ field, message, hint }, origin, lowered.document);
    },
  });
}
