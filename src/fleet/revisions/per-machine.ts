import type { Document, MachineDocument, Mapping } from "#config/documents/document.ts";
import { type FactSource, peerValues, UnknownFact } from "#config/render/machine-values.ts";
import { type Scope, scopeOf } from "#config/render/scope.ts";
import { Failure } from "#model/diagnostic.ts";
import type { Facts } from "#model/facts.ts";
import { sameValue } from "#model/value.ts";
import { FactGuard } from "./fact-guard.ts";

/** The inputs that a pool's machines share. Documents are compared by identity. */
export interface PoolInputs {
  documents: Document[];
  /** Changes whenever one of the documents does. */
  version: string;
  machines: MachineDocument[];
  /** Every machine of the fleet. Templates read it as `machines`. */
  roster: MachineDocument[];
  /** What a machine has reported, which may be a lie. */
  factsOf: (machine: string) => Partial<Facts> | undefined;
}

interface Entry<T> {
  value: T;
  version: string;
  machine: MachineDocument | undefined;
  roster: Mapping[] | undefined;
  /** The reported facts that it read, or asked for in vain. */
  facts: Map<keyof Facts, unknown>;
}

/**
 * Caches a result for each machine. A result that never read `machine` is shared by all, and one that never read
 * `machines` stays valid when a machine joins. So a fleet's cost grows with its size, and not with its square.
 */
export class PerMachine<T> {
  #entries = new Map<string, Entry<T | Failure>>();
  #earlier = new Map<string, Entry<T | Failure>>();
  #common: PoolInputs = { documents: [], version: "", machines: [], roster: [], factsOf: () => undefined };
  #roster: Mapping[] = [];

  /** Begins a round. What the last round did not ask for is forgotten. */
  begin(common: PoolInputs): void {
    const before = this.#common.roster;
    const isSame =
      before.length === common.roster.length && before.every((each, index) => each === common.roster[index]);
    if (!isSame) this.#roster = common.roster.map(peerValues);
    [this.#common, this.#earlier, this.#entries] = [common, this.#entries, new Map()];
  }

  /** `own` is a cache key for whatever else `compute` uses that may differ between machines. */
  get(machine: MachineDocument, own: string, compute: (scope: Scope) => T | Failure): T | Failure {
    const { documents, roster, version, factsOf } = this.#common;
    const reported = factsOf(machine.name) ?? {};
    const [shared, single] = [`/${own}`, `${machine.name}/${own}`];
    for (const key of [shared, single]) {
      const entry = this.#entries.get(key) ?? this.#earlier.get(key);
      if (!entry || entry.version !== version) continue;
      if ((entry.machine ?? machine) !== machine || (entry.roster ?? this.#roster) !== this.#roster) continue;
      if ([...entry.facts].some(([name, value]) => !sameValue(value, reported[name]))) continue;
      this.#entries.set(key, entry);
      return entry.value;
    }
    const read = new Set<string>();
    const facts = new Map<keyof Facts, unknown>();
    const source: FactSource = (name) => {
      const fact = reported[name];
      facts.set(name, fact);
      if (fact === undefined) throw new UnknownFact(name, "has not been reported");
      scope.guard.readFact(name);
      return fact;
    };
    const scope: Scope = scopeOf(documents, machine, source, { documents: roster, values: this.#roster });
    scope.guard = new FactGuard(scope, documents);
    scope.values.machine = trackReads(scope.values.machine, () => read.add("machine"));
    scope.values.machines = trackReads(scope.values.machines, () => read.add("machines"));
    const computed = compute(scope);
    const [lacking] = [...facts].find(([, fact]) => fact === undefined) ?? [];
    const value = lacking
      ? new Failure("AwaitingFacts", `the agent has yet to report machine.facts.${lacking}`)
      : computed;
    this.#entries.set(read.has("machine") ? single : shared, {
      value,
      version,
      machine: read.has("machine") ? machine : undefined,
      roster: read.has("machines") ? this.#roster : undefined,
      facts,
    });
    return value;
  }
}

/** Such a machine has no revision yet, and nothing is wrong with the documents. */
export function awaitsFacts(target: unknown): boolean {
  return target instanceof Failure && target.reason === "AwaitingFacts";
}

/** Reading a key that is not there also counts. */
function trackReads<T extends object>(data: T, notice: () => void): T {
  return new Proxy(data, {
    get: (...given) => (notice(), Reflect.get(...given)),
    has: (...given) => (notice(), Reflect.has(...given)),
    ownKeys: (...given) => (notice(), Reflect.ownKeys(...given)),
    getOwnPropertyDescriptor: (...given) => (notice(), Reflect.getOwnPropertyDescriptor(...given)),
  });
}
