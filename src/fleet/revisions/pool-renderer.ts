import { X509Certificate } from "node:crypto";
import { setImmediate as breathe } from "node:timers/promises";
import type { MachineDocument } from "../../config/documents/document.ts";
import { spell } from "../../config/documents/pointer.ts";
import { flatten, type Flattened } from "../../config/render/flatten.ts";
import { generatedIn } from "../../config/render/index.ts";
import type { GeneratedValues } from "../../config/render/scope.ts";
import type { Reading } from "../../config/render/watch.ts";
import type { Payload } from "../link.ts";
import { timestampOf } from "../../model/condition.ts";
import { Failure } from "../../model/diagnostic.ts";
import type { Fingerprinter } from "../../model/fingerprint.ts";
import { MAX_COMMON_NAME_LENGTH, type GeneratedSpec } from "../../model/generated.ts";
import type { Lineages } from "../../model/lineage.ts";
import type { Expiry } from "../../model/machine.ts";
import { PerMachine, type Common } from "./per-machine.ts";
import { attempt } from "./selection.ts";

/** The Lease must be renewed, and watches read, while a large pool is rendered. */
const BREATH_MS = 20;

/** One machine's revision. */
export interface Target {
  id: string;
  /** Compressed, and shared by the machines that have the same revision. */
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
  /** By the same: why there is none. */
  obstacles: ReadonlyMap<string, string>;
  lineagesOf: (name: string, key: string) => Lineages;
}

export const isLeaf = (spec: GeneratedSpec): boolean => spec.type === "certificate" && !spec.isCA;

/** As it is minted: a leaf under a name of its machine's own. */
export function inFleet(spec: GeneratedSpec, machine: string): GeneratedSpec {
  if (spec.type === "secret" || spec.isCA) return spec;
  const commonName = spec.commonName ?? spec.name.slice(0, MAX_COMMON_NAME_LENGTH);
  return { ...spec, name: `${spec.name}@${machine}`, commonName };
}

/** Renders one pool, again and again, doing only what has changed. */
export class PoolRenderer {
  readonly #fingerprint: Fingerprinter;
  readonly #encode: Encode;
  readonly #declared = new PerMachine<GeneratedSpec[] | Failure>();
  readonly #targets = new PerMachine<Target | Failure>();
  #breathedAt = 0;

  constructor(fingerprint: Fingerprinter, encode: Encode) {
    this.#encode = encode;
    this.#fingerprint = fingerprint;
  }

  /** By machine: what must be minted for it. */
  async declare(common: Common): Promise<Map<string, GeneratedSpec[] | Failure>> {
    this.#declared.begin(common);
    return this.#each(common, (machine) =>
      this.#declared.get(machine, "", (scope) => attempt(() => generatedIn(common.documents, scope))),
    );
  }

  async render(
    common: Common,
    declared: ReadonlyMap<string, GeneratedSpec[] | Failure>,
    generated: Generated,
  ): Promise<Map<string, Target | Failure>> {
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
          this.#targetOf(flatten(common.documents, scope, values, machine.spec.adopted), names, generated),
        ),
      );
    });
  }

  #targetOf(
    { modules, readings, secrets }: Flattened,
    names: ReadonlyMap<string, string>,
    { lineagesOf }: Generated,
  ): Target {
    const storedName = ({ pointer: [root, name] }: Reading): string | undefined =>
      root === "secrets" ? names.get(String(name)) : undefined;
    const generated = readings.filter(storedName);
    const isOwn = (reading: Reading): boolean =>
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

  async #each<T>({ machines }: Common, work: (machine: MachineDocument) => T): Promise<Map<string, T>> {
    const results = new Map<string, T>();
    for (const machine of machines) {
      results.set(machine.name, work(machine));
      if (performance.now() - this.#breathedAt < BREATH_MS) continue;
      await breathe();
      this.#breathedAt = performance.now();
    }
    return results;
  }
}

function firstDue(readings: readonly Reading[]): Expiry | undefined {
  const lives = readings.flatMap(({ value }) => {
    if (typeof value !== "string" || !value.startsWith("-----BEGIN CERTIFICATE-----\nM")) return [];
    const { validFrom, validTo } = new X509Certificate(value);
    const [from, to] = [Date.parse(validFrom), Date.parse(validTo)];
    return { due: to - (to - from) / 3, to };
  });
  const [first] = lives.toSorted((a, b) => a.due - b.due);
  return first && { due: timestampOf(first.due), expires: timestampOf(first.to) };
}
