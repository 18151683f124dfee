import type { Document, MachineDocument, Mapping } from "../../config/documents/document.ts";
import { factsOf, scopeOf, type Scope } from "../../config/render/scope.ts";

/** What a pool's machines are all rendered from. Documents are compared by identity. */
export interface Common {
  documents: Document[];
  /** Changes with any of them. */
  version: string;
  machines: MachineDocument[];
  /** The whole fleet's, which templates read as `machines`. */
  roster: MachineDocument[];
}

interface Entry<T> {
  value: T;
  version: string;
  machine: MachineDocument | undefined;
  roster: Mapping[] | undefined;
}

/**
 * Remembers what was computed for each machine. What never looked at `machine` is computed once for all, and what
 * never looked at `machines` outlasts a join, so that a fleet's cost grows with its size and not with its square.
 */
export class PerMachine<T> {
  #entries = new Map<string, Entry<T>>();
  #earlier = new Map<string, Entry<T>>();
  #common: Common = { documents: [], version: "", machines: [], roster: [] };
  #roster: Mapping[] = [];

  /** Begins a round. What the last round did not ask for is forgotten. */
  begin(common: Common): void {
    const before = this.#common.roster;
    const isSame =
      before.length === common.roster.length && before.every((each, index) => each === common.roster[index]);
    if (!isSame) this.#roster = common.roster.map(factsOf);
    [this.#common, this.#earlier, this.#entries] = [common, this.#entries, new Map()];
  }

  /** `own` stands for all else that `compute` uses and that may differ between machines. */
  get(machine: MachineDocument, own: string, compute: (scope: Scope) => T): T {
    const [shared, single] = [`/${own}`, `${machine.name}/${own}`];
    for (const key of [shared, single]) {
      const entry = this.#entries.get(key) ?? this.#earlier.get(key);
      if (!entry || entry.version !== this.#common.version) continue;
      if ((entry.machine ?? machine) !== machine || (entry.roster ?? this.#roster) !== this.#roster) continue;
      this.#entries.set(key, entry);
      return entry.value;
    }
    const looked = new Set<string>();
    const scope = scopeOf(this.#common.documents, machine, factsOf(machine), this.#roster);
    scope.values.machine = noticing(scope.values.machine, () => looked.add("machine"));
    scope.values.machines = noticing(scope.values.machines, () => looked.add("machines"));
    const value = compute(scope);
    this.#entries.set(looked.has("machine") ? single : shared, {
      value,
      version: this.#common.version,
      machine: looked.has("machine") ? machine : undefined,
      roster: looked.has("machines") ? this.#roster : undefined,
    });
    return value;
  }
}

/** A look for a key that is not there counts too. */
function noticing<T extends object>(data: T, notice: () => void): T {
  return new Proxy(data, {
    get: (...given) => (notice(), Reflect.get(...given)),
    has: (...given) => (notice(), Reflect.has(...given)),
    ownKeys: (...given) => (notice(), Reflect.ownKeys(...given)),
    getOwnPropertyDescriptor: (...given) => (notice(), Reflect.getOwnPropertyDescriptor(...given)),
  });
}
