import { type Entry, type ModuleDocument, spell } from "../documents/document.ts";
import { KINDS } from "../kinds/index.ts";
import { generatedThing } from "../kinds/secrets.ts";
import type { LoweredModule, Origin } from "#model/claim.ts";
import type { Consumer } from "#model/consumer.ts";
import type { EntryPlace, Findings } from "./findings.ts";
import { invalidValue, resolveEntry, type Resolved } from "./resolve-entry.ts";
import type { Scope } from "./scope.ts";
import type { Syntaxes } from "./syntaxes.ts";
import { warnOfExposure, warnOfPlainBraces } from "./warnings.ts";

export interface DeclaredConsumer {
  consumer: Consumer;
  origin: Origin;
}

/** A module on its own, before it is compared with the others. */
export interface Lowered {
  module: LoweredModule;
  consumers: DeclaredConsumer[];
  provides: Set<string>;
  uses: Map<string, EntryPlace>;
  entries: Entry[];
  /** One for each entry. */
  resolved: Resolved[];
}

interface Scopes {
  full: Scope;
  withoutSecrets: Scope;
}

export function lowerModule(
  document: ModuleDocument,
  scopes: Scopes,
  syntaxOf: Syntaxes,
  findings: Findings,
): Lowered {
  const { name, needs, onFound, onDrift, entries } = document;
  const module: LoweredModule = { name, needs, onFound, onDrift, claims: [], readings: {} };
  const lowered: Lowered = {
    module,
    consumers: [],
    provides: new Set(),
    uses: new Map(),
    entries,
    resolved: [],
  };
  for (const entry of entries) {
    const kind = KINDS[entry.kind]!;
    if (kind.provides) lowered.provides.add(kind.provides(entry.identity));
    const resolved = resolveEntry(document, entry, kind.generates ? scopes.withoutSecrets : scopes.full);
    lowered.resolved.push(resolved);
    for (const { pointer, value } of resolved.readings) {
      module.readings[spell(pointer)] = value;
      if (pointer[0] === "secrets") lowered.uses.set(generatedThing(String(pointer[1])), resolved.origin);
    }
    if (resolved.blocked) module.blocked ??= resolved.blocked;
    warnOfPlainBraces(entry, resolved.origin, scopes.full, findings);
    if (resolved.value === undefined) continue;
    lowerEntry(entry, resolved, lowered, syntaxOf, findings);
    warnOfExposure(entry, resolved, scopes.full, findings);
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
      else if (!origin.knownAfterApply) module.blocked ??= invalidValue({ field, message, hint }, origin);
    },
  });
}
