import { X509Certificate } from "node:crypto";
import { setImmediate as yieldTurn } from "node:timers/promises";
import { type MachineDocument, spell } from "#config/documents/document.ts";
import { flatten, type Flattened } from "#config/render/flatten.ts";
import { generatedIn } from "#config/render/index.ts";
import type { GeneratedValues, TemplateReading } from "#config/render/scope.ts";
import type { Payload } from "../link.ts";
import { timestampOf } from "#model/condition.ts";
import { Failure } from "#model/diagnostic.ts";
import type { Fingerprinter } from "#model/fingerprint.ts";
import { MAX_COMMON_NAME_LENGTH, type GeneratedSpec, type Lineages } from "#model/generated.ts";
import type { Expiry } from "#model/machine.ts";
import { PerMachine, type PoolInputs } from "./per-machine.ts";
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
  /** The pool's modules whose `when` does not hold for it. */
  leftOut: string[];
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
  readonly #declared = new PerMachine<GeneratedSpec[]>();
  readonly #targets = new PerMachine<TargetRevision>();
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
          this.#targetOf(flatten(common.documents, scope, values, machine.spec), names, generated, machine),
        ),
      );
    });
  }

  #targetOf(
    { modules, leftOut, readings, secrets }: Flattened,
    names: ReadonlyMap<string, string>,
    { lineagesOf }: Generated,
    { poolVars = [] }: MachineDocument,
  ): TargetRevision {
    const storedName = ({ pointer: [root, name] }: TemplateReading): string | undefined =>
      root === "secrets" ? names.get(String(name)) : undefined;
    const generated = readings.filter(storedName);
    const isOwn = (reading: TemplateReading): boolean => {
      const [root, name, key] = reading.pointer;
      if (root === "machine") return name !== "vars" || !poolVars.includes(String(key));
      return (storedName(reading) ?? name) !== name;
    };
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
      leftOut,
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
