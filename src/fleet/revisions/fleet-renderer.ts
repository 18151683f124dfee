import { randomBytes } from "node:crypto";
import type { Document, MachineDocument } from "../../documents/document.ts";
import type { StoredGenerated } from "../../kube/generated-secrets.ts";
import {
  blockedWork,
  dueWork,
  mintDue,
  nextDueAt,
  valuesOf,
  warningsOf,
  type Stored,
} from "../../mint/index.ts";
import { Failure } from "../../model/diagnostic.ts";
import type { Fingerprinter } from "../../model/fingerprint.ts";
import type { GeneratedSecret, GeneratedSpec } from "../../model/generated.ts";
import { canonicalJson } from "../../model/value.ts";
import type { Common } from "./per-machine.ts";
import { inFleet, isLeaf, PoolRenderer, type Target } from "./pool-renderer.ts";
import type { Source } from "./readings.ts";

export interface PoolInput {
  name: string;
  modules: Document[];
  /** Of the modules. */
  digest: string;
  /** Sorted by name. */
  machines: MachineDocument[];
}

export interface FleetInput {
  pools: PoolInput[];
  /** Every machine, in a pool or not. Sorted by name. */
  roster: MachineDocument[];
  sources: Source[];
  uidOf(machine: string): string | undefined;
  appliedBy(machine: string): string | undefined;
  /** Without it nothing is minted, and what is due stands as "known after apply". */
  save?: (
    record: GeneratedSecret,
    machine: string | undefined,
    before: StoredGenerated | undefined,
  ) => Promise<void>;
}

export type Targets = Map<string, Target | Failure>;

export interface FleetRender {
  /** By pool, and then by machine. */
  targets: Map<string, Targets>;
  /** By pool. */
  warnings: Map<string, string[]>;
  /** When time alone next makes something due. */
  dueAt: number;
  /** A CA is rotating, and moves on once the machines have caught up. */
  isRotating: boolean;
}

interface Declarations {
  specs: GeneratedSpec[];
  /** By name in the fleet. */
  declarers: Map<string, { machine?: string; pools: Set<string> }>;
  conflicts: Map<string, string>;
}

interface Round {
  pool: PoolInput;
  renderer: PoolRenderer;
  common: Common;
  declared: Map<string, GeneratedSpec[] | Failure>;
}

/** Mints what the pools declare and renders each machine's revision. All pools go together, since they share what is minted. */
export class FleetRenderer {
  readonly #fingerprint: Fingerprinter;
  #renderers = new Map<string, PoolRenderer>();

  constructor(fingerprint: Fingerprinter) {
    this.#fingerprint = fingerprint;
  }

  async render(input: FleetInput): Promise<FleetRender> {
    const rounds = await this.#declare(input);
    const declarations = declarationsOf(rounds);
    const { specs, declarers } = declarations;
    const kept = new Map(
      input.sources.flatMap((source) =>
        "generated" in source && isCurrent(source.generated, input)
          ? [[source.generated.record.name, source.generated] as const]
          : [],
      ),
    );
    let stored: Stored = new Map(Array.from(kept, ([name, { record }]) => [name, record]));
    const damage = input.sources.find((source) => "failure" in source)?.failure;
    const isRotating = (): boolean =>
      specs.some(({ name }) => (stored.get(name) as { rotation?: unknown } | undefined)?.rotation);

    const undelivered = isRotating()
      ? undeliveredIn(await renderAll(rounds, declarations, stored, [], damage), input)
      : undefined;
    const moment = { now: Date.now(), delivered: (name: string): boolean => undelivered?.(name) === false };
    const due = damage ? [] : dueWork(specs, stored, moment);
    const { save } = input;
    if (save && due.length > 0)
      stored = await mintDue(specs, stored, moment, {
        randomBytes,
        save: (record) => save(record, declarers.get(record.name)?.machine, kept.get(record.name)),
      });

    const warnings = new Map(rounds.map(({ pool }): [string, string[]] => [pool.name, []]));
    for (const [name, list] of warnings) {
      const own = specs.filter((spec) => declarers.get(spec.name)?.pools.has(name));
      list.push(...warningsOf(own, stored, moment.now).map(({ message }) => message));
    }
    return {
      targets: await renderAll(rounds, declarations, stored, save ? [] : due, damage),
      warnings,
      dueAt: damage ? Infinity : (nextDueAt(specs, stored) ?? Infinity),
      isRotating: isRotating(),
    };
  }

  async #declare({ pools, roster, sources }: FleetInput): Promise<Round[]> {
    const given = sources.filter((source) => "document" in source);
    const version = this.#fingerprint.value(
      given.map((source) => `${source.document.kind} ${source.version}`).toSorted(),
    );
    this.#renderers = new Map(
      pools.map(({ name }) => [name, this.#renderers.get(name) ?? new PoolRenderer(this.#fingerprint)]),
    );
    const rounds: Round[] = [];
    for (const pool of pools) {
      const renderer = this.#renderers.get(pool.name)!;
      const documents = [...pool.modules, ...given.map(({ document }) => document)];
      const common = { documents, version: `${pool.digest} ${version}`, machines: pool.machines, roster };
      rounds.push({ pool, renderer, common, declared: await renderer.declare(common) });
    }
    return rounds;
  }
}

/** The leaf of a machine that was revoked is not for a new one of the same name. */
function isCurrent({ owner }: StoredGenerated, input: FleetInput): boolean {
  return owner === undefined || input.uidOf(owner.name) === owner.uid;
}

function declarationsOf(rounds: readonly Round[]): Declarations {
  const specs = new Map<string, GeneratedSpec>();
  const declarers: Declarations["declarers"] = new Map();
  const conflicts = new Map<string, string>();
  const meaning = (spec: GeneratedSpec): string => canonicalJson({ ...spec, module: undefined });
  for (const { pool, declared } of rounds)
    for (const [machine, own] of declared)
      for (const spec of own instanceof Failure ? [] : own.map((each) => inFleet(each, machine))) {
        const first = specs.get(spec.name) ?? spec;
        specs.set(spec.name, first);
        const declarer = declarers.get(spec.name) ?? {
          machine: isLeaf(spec) ? machine : undefined,
          pools: new Set(),
        };
        declarers.set(spec.name, declarer);
        declarer.pools.add(pool.name);
        if (first === spec || meaning(first) === meaning(spec)) continue;
        const places =
          first.module === spec.module
            ? `module ${spec.module} declares it differently for two machines`
            : `modules ${first.module} and ${spec.module} declare it differently`;
        conflicts.set(
          spec.name,
          `the secret ${spec.name} is one for the whole fleet, but ${places}. Declare it alike, or under two names`,
        );
      }
  return { specs: [...specs.values()].filter(({ name }) => !conflicts.has(name)), declarers, conflicts };
}

async function renderAll(
  rounds: readonly Round[],
  { specs, conflicts }: Declarations,
  stored: Stored,
  due: Parameters<typeof valuesOf>[2],
  damage: Failure | undefined,
): Promise<Map<string, Targets>> {
  const values = valuesOf(specs, stored, due);
  const blocked = new Map(blockedWork(specs, stored).map(({ module, message }) => [module, message]));
  const obstacles = new Map(conflicts);
  for (const { name, module } of specs) {
    const obstacle =
      damage?.message ?? blocked.get(module) ?? (values.has(name) ? undefined : `${name} has not been made`);
    if (obstacle) obstacles.set(name, obstacle);
  }
  const targets = new Map<string, Targets>();
  for (const { pool, renderer, common, declared } of rounds)
    targets.set(pool.name, await renderer.render(common, declared, { values, obstacles }));
  return targets;
}

/** Whether some machine may lack the stored values of a secret. One that does not render might read anything. */
function undeliveredIn(targets: ReadonlyMap<string, Targets>, input: FleetInput): (name: string) => boolean {
  const behind = [...targets.values()].flatMap((own) =>
    [...own].filter(
      ([machine, target]) => target instanceof Failure || input.appliedBy(machine) !== target.id,
    ),
  );
  const reads = new Set(behind.flatMap(([, target]) => (target instanceof Failure ? "*" : target.reads)));
  return (name) => reads.has(name) || reads.has("*");
}
