import type { Document } from "#config/documents/document.ts";
import { FleetRenderer, type RenderedPool } from "#fleet/revisions/fleet-renderer.ts";
import { type InUse, repeatsFailure, rosterOf } from "#fleet/revisions/selection.ts";
import { SaveRefused } from "#fleet/revisions/fleet-secrets.ts";
import { hasCode } from "../../client/errors.ts";
import { referenceTo, SECRETS } from "../../client/resources.ts";
import type { Term } from "../term.ts";
import { generatedSecret, type StoredGenerated } from "../../fleet/secrets.ts";
import { MACHINES, pack, POOLS } from "../../fleet/resources.ts";
import { ObjectReader, renderInputs, type ClusterSelection } from "../../fleet/reading.ts";
import { findPins, modulesInCluster, snapshotReader, storePins } from "../../fleet/rollback.ts";
import { Failure } from "#model/diagnostic.ts";
import type { Fingerprinter } from "#model/fingerprint.ts";
import type { GeneratedSecret } from "#model/generated.ts";
import { pause } from "#os/daemon/waiting.ts";
import { valuesOfRecord } from "#secrets/index.ts";
import type { PoolCaches } from "./watched.ts";

/** Documents are applied one by one, and a half-applied set must not be rolled out. */
const QUIET = { afterMs: 500, atMostMs: 10_000 };
/** The fleet is rendered at least this often, so that a warning about an expiry is not late. */
const LONGEST_REST_MS = 3_600_000;
const ROTATION_REST_MS = 1000;

/** Keeps each machine's revision current. */
export class FleetTargets {
  readonly reader = new ObjectReader();
  /** By machine: the pools that select it. */
  poolsOf = new Map<string, string[]>();
  readonly #term: Term;
  readonly #watched: PoolCaches;
  readonly #renderer: FleetRenderer;
  #pools = new Map<string, RenderedPool<ClusterSelection>>();
  #documents = new Map<string, Document[] | Failure>();
  #warned = new Set<string>();
  #rendering: Promise<void> | undefined;
  #isRotating = false;
  #publishedAt = -Infinity;
  /** When it must be rendered again. */
  staleAt = 0;

  constructor(term: Term, watched: PoolCaches, fingerprint: Fingerprinter) {
    this.#term = term;
    this.#watched = watched;
    this.#renderer = new FleetRenderer(fingerprint, pack);
  }

  inputsChanged({ isPublished }: { isPublished: boolean }): void {
    this.staleAt = 0;
    if (isPublished) this.#publishedAt = performance.now();
  }

  machineReported(): void {
    if (this.#isRotating) this.staleAt = Math.min(this.staleAt, Date.now() + ROTATION_REST_MS);
  }

  /** At least as new as the caches were when it was called. */
  async of(pool: string): Promise<RenderedPool<ClusterSelection> | undefined> {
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
    const { pools, modules, programs, recipes, machines, secrets, configs } = this.#watched;
    const selections = this.reader.select(
      pools.values(),
      modules.values(),
      machines.values(),
      programs.values(),
      recipes.values(),
    );
    const roster = rosterOf(this.reader.machinesIn(machines.values()));
    const sources = [...secrets.values(), ...configs.values()];
    const chosen = await Promise.all(selections.map((selection) => this.#modulesInUse(selection)));
    this.#documents = new Map(chosen.map(({ digest, documents }) => [digest, documents]));
    const rendered = await this.#renderer.render({
      pools: chosen,
      roster,
      ...renderInputs(sources, (name) => machines.get(name)?.metadata.uid, this.#save.bind(this)),
      appliedBy: (name) => machines.get(name)?.status?.applied,
      factsOf: (name) => machines.get(name)?.status?.facts,
    });
    this.#isRotating = rendered.isRotating;
    this.staleAt = Math.min(this.staleAt, rendered.dueAt);
    this.poolsOf = new Map(
      selections.flatMap(({ pool, machines: own }) =>
        own.map(({ name, otherPools }) => [name, [pool.metadata.name, ...otherPools]]),
      ),
    );
    this.#pools = new Map(rendered.pools.map((pool) => [pool.selection.name, pool]));
    await this.#warn();
  }

  /** A rollback is stored before any machine is sent what it gives. */
  async #modulesInUse(selection: ClusterSelection): Promise<InUse<ClusterSelection>> {
    const [{ kube }, { pool }] = [this.#term, selection];
    const stored = await findPins(kube, pool);
    const inUse = await modulesInCluster(kube, selection, stored, this.#documents);
    if (!inUse.pinned) return inUse;
    await storePins(kube, pool, inUse.pinned.pins, stored);
    return {
      ...inUse,
      repeatsFailure: await repeatsFailure(selection, inUse.pinned.used, snapshotReader(kube, pool)),
    };
  }

  /** A new Secret is only created, and a renewed one is written at the version that was read, so no key is replaced. */
  async #save(record: GeneratedSecret, machine?: string, before?: StoredGenerated): Promise<void> {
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
    try {
      await secrets.write(
        secret.metadata,
        before ? kube.replace(SECRETS, secret) : kube.create(SECRETS, secret),
      );
    } catch (error) {
      if (!hasCode(error, 400, 403, 422)) throw error;
      throw new SaveRefused(`a generated Secret could not be stored: ${error.message}`);
    }
    log.info({ event: "minted", name: record.name }, `${before ? "renewed" : "made"} ${record.name}`);
  }

  async #warn(): Promise<void> {
    const before = this.#warned;
    this.#warned = new Set();
    for (const [name, { warnings }] of this.#pools)
      for (const message of warnings.slice(0, 3)) {
        const [key, pool] = [`${name} ${message}`, this.#watched.pools.get(name)];
        this.#warned.add(key);
        if (pool && !before.has(key))
          await this.#term.event(POOLS, pool, { type: "Warning", reason: "SecretNeedsCare", message });
      }
  }
}
