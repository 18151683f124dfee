import type { Document } from "../../../config/documents/document.ts";
import { FleetRenderer, type PoolRender, type Targets } from "../../../fleet/revisions/fleet-renderer.ts";
import { repeatsFailure, modulesInUse, type InUse } from "../../../fleet/revisions/in-use.ts";
import type { Pinned } from "../../../fleet/revisions/pins.ts";
import { Selector, type ModuleSet, type Selection } from "../../../fleet/revisions/selection.ts";
import { referenceTo, SECRETS } from "../../client/resources.ts";
import type { Term } from "../term.ts";
import { generatedSecret, type StoredGenerated } from "../../fleet/generated-secrets.ts";
import { generationsDigest, MACHINES, POOLS } from "../../fleet/resources.ts";
import { findPins, pinsIn, storePins } from "../../fleet/rollback.ts";
import { Failure } from "../../../model/diagnostic.ts";
import type { Fingerprinter } from "../../../model/fingerprint.ts";
import type { GeneratedSecret } from "../../../model/generated.ts";
import { pause } from "../../../os/daemon/waiting.ts";
import { valuesOfRecord } from "../../../secrets/index.ts";
import type { Watched } from "./watched.ts";

/** Documents are applied one by one, and a half-applied set must not be rolled out. */
const QUIET = { afterMs: 500, atMostMs: 10_000 };
/** So that a warning which time alone brings is not late. */
const LONGEST_REST_MS = 3_600_000;
const ROTATION_REST_MS = 1000;

export interface PoolTargets extends Selection {
  published: ModuleSet;
  pinned?: Pinned;
  observedModules: string;
  failure?: string;
  targets: Targets;
  generated?: string[];
  /** Of the modules in use. */
  modulesDigest?: string;
  repeatsFailure: boolean;
  /** Absent unless the modules render. */
  rolloutId?: string;
}

type Chosen = InUse & Pick<PoolTargets, "repeatsFailure">;

/** Keeps each machine's revision current. */
export class FleetTargets {
  readonly selector = new Selector();
  /** By machine: the pools that select it. */
  poolsOf = new Map<string, string[]>();
  readonly #term: Term;
  readonly #watched: Watched;
  readonly #fingerprint: Fingerprinter;
  readonly #renderer: FleetRenderer;
  #pools = new Map<string, PoolTargets>();
  #documents = new Map<string, Document[] | Failure>();
  #warned = new Set<string>();
  #rendering: Promise<void> | undefined;
  #isRotating = false;
  #publishedAt = -Infinity;
  /** When it must be rendered again. */
  staleAt = 0;

  constructor(term: Term, watched: Watched, fingerprint: Fingerprinter) {
    this.#term = term;
    this.#watched = watched;
    this.#fingerprint = fingerprint;
    this.#renderer = new FleetRenderer(fingerprint);
  }

  inputsChanged(isPublished: boolean): void {
    this.staleAt = 0;
    if (isPublished) this.#publishedAt = performance.now();
  }

  machineReported(): void {
    if (this.#isRotating) this.staleAt = Math.min(this.staleAt, Date.now() + ROTATION_REST_MS);
  }

  /** At least as new as the caches were when it was called. */
  async of(pool: string): Promise<PoolTargets | undefined> {
    await this.#rendering;
    if (Date.now() >= this.staleAt)
      this.#rendering ??= this.#render().finally(() => (this.#rendering = undefined));
    await this.#rendering;
    return this.#pools.get(pool);
  }

  async #render(): Promise<void> {
    const latest = performance.now() + QUIET.atMostMs;
    const waitMs = (): number => Math.min(this.#publishedAt + QUIET.afterMs, latest) - performance.now();
    while (waitMs() > 0 && !this.#term.signal.aborted) await pause(waitMs(), this.#term.signal);
    this.staleAt = Date.now() + LONGEST_REST_MS;
    try {
      await this.#renderNow();
    } catch (error) {
      this.staleAt = 0;
      throw error;
    }
  }

  async #renderNow(): Promise<void> {
    const { pools, modules, machines, secrets, configs } = this.#watched;
    const selections = this.selector.select(pools.values(), modules.values(), machines.values());
    const roster = this.selector.rosterOf(machines.values());
    const sources = [...secrets.values(), ...configs.values()];
    const chosen = await Promise.all(selections.map((selection) => this.#modulesInUse(selection)));
    this.#documents = new Map(chosen.map(({ digest, documents }) => [digest, documents]));
    const rendered = await this.#renderer.render({
      pools: chosen,
      roster,
      sources,
      uidOf: (name) => machines.get(name)?.metadata.uid,
      appliedBy: (name) => machines.get(name)?.status?.applied,
      save: (...given) => this.#save(...given),
    });
    this.#isRotating = rendered.isRotating;
    this.staleAt = Math.min(this.staleAt, rendered.dueAt);
    this.poolsOf = new Map(
      selections.flatMap(({ pool, machines: own }) =>
        own.map(({ name, otherPools }) => [name, [pool.metadata.name, ...otherPools]]),
      ),
    );
    this.#pools = new Map(
      chosen.map((used) => {
        const { name } = used.selection.pool.metadata;
        return [name, this.#targetsOf(used, rendered.pools.get(name))];
      }),
    );
    await this.#warn(rendered.pools);
  }

  /** A rollback is stored before any machine is sent what it gives. */
  async #modulesInUse(selection: Selection): Promise<Chosen> {
    const { kube } = this.#term;
    const stored = await findPins(kube, selection.pool);
    const inUse = await modulesInUse(kube, selection, pinsIn(stored), this.#documents);
    if (!inUse.pinned) return { ...inUse, repeatsFailure: false };
    await storePins(kube, selection.pool, inUse.pinned.pins, stored);
    return { ...inUse, repeatsFailure: await repeatsFailure(kube, selection.pool, inUse.pinned.used) };
  }

  #targetsOf(
    { selection, set, pinned, digest, documents, repeatsFailure: repeats }: Chosen,
    rendered: PoolRender | undefined,
  ): PoolTargets {
    const targets: Targets = rendered?.targets ?? new Map();
    const failure = documents instanceof Failure ? documents.message : undefined;
    return {
      ...selection,
      published: set,
      pinned,
      observedModules: generationsDigest(selection.modules),
      failure,
      targets,
      generated: rendered?.generated,
      modulesDigest: failure ? undefined : digest,
      repeatsFailure: repeats,
      rolloutId: failure ? undefined : this.#rolloutId(digest, targets),
    };
  }

  /** A machine's own values are no part of it, so their change calls for no new canary. */
  #rolloutId(digest: string, targets: Targets): string | undefined {
    const shared = new Set(
      [...targets.values()].flatMap((target) => (target instanceof Failure ? [] : target.shared)),
    );
    return targets.size > 0 && shared.size === 0
      ? undefined
      : this.#fingerprint.value([digest, [...shared].toSorted()]).slice(0, 16);
  }

  /** What is new is only ever created, and what is renewed only at the version that was read, so no key is replaced. */
  async #save(
    record: GeneratedSecret,
    machine: string | undefined,
    before: StoredGenerated | undefined,
  ): Promise<void> {
    const { kube, log } = this.#term;
    const { secrets, machines } = this.#watched;
    const owner = machine === undefined ? undefined : machines.get(machine);
    if (machine !== undefined && !owner)
      throw new Failure("MachineGone", `the Machine ${machine} was deleted while its certificates were made`);
    const secret = generatedSecret(
      record,
      valuesOfRecord(record),
      owner && referenceTo(MACHINES, owner),
      before,
    );
    await secrets.write(
      secret.metadata,
      before ? kube.replace(SECRETS, secret) : kube.create(SECRETS, secret),
    );
    log.info({ event: "minted", name: record.name }, `${before ? "renewed" : "made"} ${record.name}`);
  }

  async #warn(pools: ReadonlyMap<string, PoolRender>): Promise<void> {
    const before = this.#warned;
    this.#warned = new Set();
    for (const [name, { warnings }] of pools)
      for (const message of warnings.slice(0, 3)) {
        const [key, pool] = [`${name} ${message}`, this.#watched.pools.get(name)];
        this.#warned.add(key);
        if (pool && !before.has(key))
          await this.#term.event(POOLS, pool, { type: "Warning", reason: "SecretNeedsCare", message });
      }
  }
}
