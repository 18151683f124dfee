import { X509Certificate } from "node:crypto";
import { setImmediate as yieldTurn } from "node:timers/promises";
import { type Document, type MachineDocument, type Mapping, spell } from "#config/documents/document.ts";
import { flatten, type Flattened } from "#config/render/flatten.ts";
import { generatedIn } from "#config/render/index.ts";
import type { GeneratedValues, Scope, TemplateReading } from "#config/render/scope.ts";
import { localFacts, peerValues } from "#config/render/machine-values.ts";
import { scopeOf } from "#config/render/scope.ts";
import type { Payload } from "../link.ts";
import { timestampOf } from "#model/condition.ts";
import { Failure } from "#model/diagnostic.ts";
import type { Fingerprinter } from "#model/fingerprint.ts";
import { MAX_COMMON_NAME_LENGTH, type GeneratedSpec, type Lineages } from "#model/generated.ts";
import type { Expiry } from "#model/machine.ts";
import { attempt } from "./selection.ts";

/** Rendering a large pool pauses this often, so that timers and connections are still served. */
const YIELD_MS = 20;

/** One machine's revision. */
export interface TargetRevision {
  id: string;
  /** Machines that have the same revision share one buffer. */
  payload: Buffer;
  /** The generated values that it reads, by their names in the fleet. */
  reads: string[];
  /** A fingerprint of the values that it reads and that are not this machine's own. */
  shared: string;
}

/** Encodes a revision for the transport. It may throw a Failure, as for one that is too large. */
export type Encode = (payload: Payload) => Buffer;

export interface Generated {
  /** By name in the fleet. */
  values: GeneratedValues;
  /** Why a value is missing, by the same names. */
  obstacles: ReadonlyMap<string, string>;
  lineagesOf: (name: string, key: string) => Lineages;
}

export const isLeaf = (spec: GeneratedSpec): boolean => spec.type === "certificate" && !spec.isCA;

/** Each machine has its own leaf certificates, which are named `NAME@MACHINE` in the fleet. */
export function inFleet(spec: GeneratedSpec, machine: string): GeneratedSpec {
  if (spec.type === "secret" || spec.isCA) return spec;
  const commonName = spec.commonName ?? spec.name.slice(0, MAX_COMMON_NAME_LENGTH);
  return { ...spec, name: `${spec.name}@${machine}`, commonName };
}

/** Renders one pool. Each call redoes only what has changed since the last. */
export class PoolRenderer {
  readonly #fingerprint: Fingerprinter;
  readonly #encode: Encode;
  readonly #declared = new PerMachine<GeneratedSpec[] | Failure>();
  readonly #targets = new PerMachine<TargetRevision | Failure>();
  #yieldedAt = 0;

  constructor(fingerprint: Fingerprinter, encode: Encode) {
    this.#encode = encode;
    this.#fingerprint = fingerprint;
  }

  /** What must be minted for each machine. */
  async declare(common: PoolInputs): Promise<Map<string, GeneratedSpec[] | Failure>> {
    this.#declared.begin(common);
    return this.#each(common, (machine) =>
      this.#declared.get(machine, "", (scope) => attempt(() => generatedIn(common.documents, scope))),
    );
  }

  async render(
    common: PoolInputs,
    declared: ReadonlyMap<string, GeneratedSpec[] | Failure>,
    generated: Generated,
  ): Promise<Map<string, TargetRevision | Failure>> {
    this.#targets.begin(common);
    return this.#each(common, (machine) => {
      const specs = declared.get(machine.name) ?? [];
      if (specs instanceof Failure) return specs;
      const names = new Map(specs.map((spec) => [spec.name, inFleet(spec, machine.name).name]));
      const obstacle = [...names.values()].map((name) => generated.obstacles.get(name)).find(Boolean);
      if (obstacle) return new Failure("RenderFailed", obstacle);
      const values = new Map(
        [...names].map(([name, stored]) => [name, generated.values.get(stored) ?? "pending"]),
      );
      const own = `${machine.spec.adopted} ${names.size > 0 ? this.#fingerprint.value([[...names], [...values]]) : ""}`;
      return this.#targets.get(machine, own, (scope) =>
        attempt(() =>
          this.#targetOf(flatten(common.documents, scope, values, machine.spec), names, generated),
        ),
      );
    });
  }

  #targetOf(
    { modules, readings, secrets }: Flattened,
    names: ReadonlyMap<string, string>,
    { lineagesOf }: Generated,
  ): TargetRevision {
    const storedName = ({ pointer: [root, name] }: TemplateReading): string | undefined =>
      root === "secrets" ? names.get(String(name)) : undefined;
    const generated = readings.filter(storedName);
    const isOwn = (reading: TemplateReading): boolean =>
      reading.pointer[0] === "machine" || (storedName(reading) ?? reading.pointer[1]) !== reading.pointer[1];
    const shared = Object.fromEntries(
      readings.filter((each) => !isOwn(each)).map(({ pointer, value }) => [spell(pointer), value]),
    );
    const lineages = Object.fromEntries(
      generated.flatMap((each) => Object.entries(lineagesOf(storedName(each)!, String(each.pointer[2])))),
    );
    const id = this.#fingerprint.text(modules.join("\n")).slice(0, 16);
    return {
      id,
      payload: this.#encode({ id, modules, secrets, lineages, certificate: firstDue(generated) }),
      reads: [...new Set(generated.map((reading) => storedName(reading)!))],
      shared: this.#fingerprint.value(shared),
    };
  }

  async #each<T>({ machines }: PoolInputs, work: (machine: MachineDocument) => T): Promise<Map<string, T>> {
    const results = new Map<string, T>();
    for (const machine of machines) {
      results.set(machine.name, work(machine));
      if (performance.now() - this.#yieldedAt < YIELD_MS) continue;
      await yieldTurn();
      this.#yieldedAt = performance.now();
    }
    return results;
  }
}

function firstDue(readings: readonly TemplateReading[]): Expiry | undefined {
  const lives = readings.flatMap(({ value }) => {
    if (typeof value !== "string" || !value.startsWith("-----BEGIN CERTIFICATE-----\nM")) return [];
    const { validFrom, validTo } = new X509Certificate(value);
    const [from, to] = [Date.parse(validFrom), Date.parse(validTo)];
    return { due: to - (to - from) / 3, to };
  });
  const [first] = lives.toSorted((a, b) => a.due - b.due);
  return first && { due: timestampOf(first.due), expires: timestampOf(first.to) };
}

/** The inputs that a pool's machines share. Documents are compared by identity. */
export interface PoolInputs {
  documents: Document[];
  /** Changes whenever one of the documents does. */
  version: string;
  machines: MachineDocument[];
  /** Every machine of the fleet. Templates read it as `machines`. */
  roster: MachineDocument[];
}

interface Entry<T> {
  value: T;
  version: string;
  machine: MachineDocument | undefined;
  roster: Mapping[] | undefined;
}

/**
 * Caches a result for each machine. A result that never read `machine` is shared by all, and one that never read
 * `machines` stays valid when a machine joins. So a fleet's cost grows with its size, and not with its square.
 */
class PerMachine<T> {
  #entries = new Map<string, Entry<T>>();
  #earlier = new Map<string, Entry<T>>();
  #common: PoolInputs = { documents: [], version: "", machines: [], roster: [] };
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
  get(machine: MachineDocument, own: string, compute: (scope: Scope) => T): T {
    const [shared, single] = [`/${own}`, `${machine.name}/${own}`];
    for (const key of [shared, single]) {
      const entry = this.#entries.get(key) ?? this.#earlier.get(key);
      if (!entry || entry.version !== this.#common.version) continue;
      if ((entry.machine ?? machine) !== machine || (entry.roster ?? this.#roster) !== this.#roster) continue;
      this.#entries.set(key, entry);
      return entry.value;
    }
    const read = new Set<string>();
    const scope = scopeOf(this.#common.documents, machine, localFacts(undefined), {
      documents: this.#common.roster,
      values: this.#roster,
    });
    scope.values.machine = trackReads(scope.values.machine, () => read.add("machine"));
    scope.values.machines = trackReads(scope.values.machines, () => read.add("machines"));
    const value = compute(scope);
    this.#entries.set(read.has("machine") ? single : shared, {
      value,
      version: this.#common.version,
      machine: read.has("machine") ? machine : undefined,
      roster: read.has("machines") ? this.#roster : undefined,
    });
    return value;
  }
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
