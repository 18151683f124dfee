import { randomBytes } from "node:crypto";
import { Failure } from "#model/diagnostic.ts";
import { lineagesAfter, type GeneratedSecret, type GeneratedSpec, type Lineages } from "#model/generated.ts";
import { canonicalJson } from "#model/value.ts";
import {
  blockedWork,
  dueWork,
  mintDue,
  nextDueAt,
  valuesOf,
  warningsOf,
  type Due,
  type Moment,
} from "#secrets/index.ts";
import { inFleet, isLeaf, type Generated } from "./pool-renderer.ts";

const REFUSED_PAUSE_MS = 30_000;

/** Where a transport keeps the fleet's generated secrets and certificates. */
export interface GeneratedStore {
  /** By name in the fleet. */
  held: ReadonlyMap<string, { record: GeneratedSecret; lineages: Lineages }>;
  /** Why some record cannot be read. That stops all minting, since the record might be any secret. */
  damage?: string;
  /** Says that a secret which machines already have is missing, and what to do. */
  describeLoss(spec: GeneratedSpec): string;
  /** `machine` is given for a leaf certificate. Without `save`, what is due shows as "known after apply". */
  save?: (record: GeneratedSecret, machine: string | undefined) => Promise<void>;
}

/** The store refuses a write, as for a quota. That stops only the pools that need the new value. */
export class SaveRefused extends Error {}

/** Compares the declared secrets and certificates with the stored ones, and mints what is due. */
export class FleetSecrets {
  readonly #declarations: Declaration[];
  readonly #specs: GeneratedSpec[];
  readonly #store: GeneratedStore;
  readonly #stored: Map<string, GeneratedSecret>;
  #refusal: string | undefined;
  #foreseen: Due[] = [];

  /** `madeBefore` names the fleet-wide secrets that machines may already have. They are never made again. */
  constructor(
    declarations: ReadonlyMap<string, Declaration>,
    store: GeneratedStore,
    madeBefore: ReadonlySet<string>,
  ) {
    this.#store = store;
    this.#stored = new Map(Array.from(store.held, ([name, { record }]) => [name, record]));
    this.#declarations = Array.from(declarations, ([name, declaration]) =>
      madeBefore.has(name) && !this.#stored.has(name)
        ? { ...declaration, objection: store.describeLoss(declaration.spec) }
        : declaration,
    );
    this.#specs = this.#declarations.flatMap(({ spec, objection }) => (objection ? [] : spec));
  }

  get isRotating(): boolean {
    return this.#specs.some(
      ({ name }) => (this.#stored.get(name) as { rotation?: unknown } | undefined)?.rotation,
    );
  }

  get dueAt(): number {
    if (this.#store.damage) return Infinity;
    return this.#refusal ? Date.now() + REFUSED_PAUSE_MS : (nextDueAt(this.#specs, this.#stored) ?? Infinity);
  }

  async mint(moment: Moment): Promise<void> {
    const { save } = this.#store;
    const due = this.#store.damage ? [] : dueWork(this.#specs, this.#stored, moment);
    if (!save) this.#foreseen = due;
    if (!save || due.length === 0) return;
    const machines = new Map(this.#declarations.map(({ spec, machine }) => [spec.name, machine]));
    const store = async (record: GeneratedSecret): Promise<void> => {
      await save(record, machines.get(record.name));
      this.#stored.set(record.name, record);
    };
    await mintDue(this.#specs, new Map(this.#stored), moment, { randomBytes, save: store }).catch(
      (error: unknown) => {
        if (!(error instanceof SaveRefused)) throw error;
        this.#refusal = error.message;
      },
    );
  }

  generated(): Generated {
    const values = valuesOf(this.#specs, this.#stored, this.#foreseen);
    const blocked = new Map(
      blockedWork(this.#specs, this.#stored).map(({ module, message }) => [module, message]),
    );
    const objections = new Map(this.#declarations.map(({ spec, objection }) => [spec.name, objection]));
    // The CA is declared, so "no such issuer" would mislead. Report why it cannot be minted instead.
    for (const spec of this.#specs) {
      const objection = spec.type === "certificate" && objections.get(spec.issuer ?? "");
      if (objection) blocked.set(spec.module, objection);
    }
    const obstacles = new Map<string, string>();
    for (const { spec, objection } of this.#declarations) {
      const own = values.get(spec.name);
      const lacksKey =
        spec.type === "secret" &&
        typeof own === "object" &&
        Object.keys(spec.generate).some((key) => !(key in own));
      const unmade =
        own === undefined || (lacksKey && this.#refusal)
          ? (this.#refusal ?? `${spec.name} has not been made`)
          : undefined;

      const obstacle = this.#store.damage ?? objection ?? blocked.get(spec.module) ?? unmade;
      if (obstacle) obstacles.set(spec.name, obstacle);
    }
    return { values, obstacles, lineagesOf: (name, key) => this.#lineagesOf(name, key) };
  }

  /** The lineages of the value under that key. `ca.crt` is always the root's, whatever certificate it came with. */
  #lineagesOf(name: string, key: string): Lineages {
    const record = this.#stored.get(name);
    if (record === undefined) return {};
    const issuer = record.type === "certificate" ? record.current.issuer?.name : undefined;
    if (key === "ca.crt" && issuer !== undefined) return this.#lineagesOf(issuer, key);
    const all = Object.entries(lineagesAfter(record, this.#store.held.get(name)?.lineages));
    return Object.fromEntries(
      all.filter(([value]) => record.type !== "secret" || value === `${name}.${key}`),
    );
  }

  /** The pool's fleet-wide secrets that are stored, or should be. */
  madeFor(pool: string, madeBefore: ReadonlySet<string>): string[] {
    const names = this.#declarations.flatMap(({ spec, machine, pools }) =>
      machine === undefined && pools.has(pool) ? spec.name : [],
    );
    return names.filter((name) => this.#stored.has(name) || madeBefore.has(name)).toSorted();
  }

  warningsFor(pool: string, now: number): string[] {
    const own = this.#declarations.flatMap(({ spec, pools, objection }) =>
      pools.has(pool) && !objection ? spec : [],
    );
    const refusals = this.#refusal && own.length > 0 ? [this.#refusal] : [];
    return [...refusals, ...warningsOf(own, this.#stored, now).map(({ message }) => message)];
  }
}

export interface Declared {
  pool: string;
  /** By machine. */
  specs: ReadonlyMap<string, GeneratedSpec[] | Failure>;
}

/** One secret or certificate, under its name in the fleet. */
export interface Declaration {
  spec: GeneratedSpec;
  /** The machine that owns it, for a leaf certificate. */
  machine?: string;
  pools: Set<string>;
  /** Why it must not be minted. */
  objection?: string;
}

export function declarationsOf(all: readonly Declared[]): Map<string, Declaration> {
  const declarations = new Map<string, Declaration>();
  for (const { pool, specs } of all)
    for (const [machine, own] of specs)
      for (const spec of own instanceof Failure ? [] : own.map((each) => inFleet(each, machine))) {
        const first = declarations.get(spec.name) ?? {
          spec,
          machine: isLeaf(spec) ? machine : undefined,
          pools: new Set(),
        };
        declarations.set(spec.name, first);
        first.pools.add(pool);
        first.objection ??= conflictOf(first.spec, spec);
      }
  return declarations;
}

function conflictOf(first: GeneratedSpec, second: GeneratedSpec): string | undefined {
  const meaning = (spec: GeneratedSpec): string => canonicalJson({ ...spec, module: undefined });
  if (first === second || meaning(first) === meaning(second)) return undefined;
  const places =
    first.module === second.module
      ? `module ${first.module} declares it differently for two machines`
      : `modules ${first.module} and ${second.module} declare it differently`;
  return `the secret ${first.name} is one for the whole fleet, but ${places}. Declare it alike, or under two names`;
}
