import type { MachineDocument } from "../../config/documents/document.ts";
import type { Source } from "../../kubernetes/fleet/reading.ts";
import { Failure } from "../../model/diagnostic.ts";
import type { Fingerprinter } from "../../model/fingerprint.ts";
import type { InUse } from "./in-use.ts";
import type { Common } from "./per-machine.ts";
import { PoolRenderer, type Target } from "./pool-renderer.ts";
import { declarationsOf, type Declared, Vault, type Save } from "./vault.ts";

export interface FleetInput {
  pools: readonly InUse[];
  /** Every machine, in a pool or not. Sorted by name. */
  roster: MachineDocument[];
  sources: Source[];
  uidOf: (machine: string) => string | undefined;
  appliedBy: (machine: string) => string | undefined;
  save?: Save;
}

/** By machine. */
export type Targets = Map<string, Target | Failure>;

export interface PoolRender {
  targets: Targets;
  /** The fleet-wide secrets that have been made for it. */
  generated: string[];
  warnings: string[];
}

export interface FleetRender {
  /** Those whose modules can be read. */
  pools: Map<string, PoolRender>;
  /** When time alone next makes something due. */
  dueAt: number;
  /** A CA is rotating, and moves on once the machines have caught up. */
  isRotating: boolean;
}

interface Round extends Declared {
  renderer: PoolRenderer;
  common: Common;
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
    const madeBefore = new Set(input.pools.flatMap(madeBeforeIn));
    const vault = new Vault(declarationsOf(rounds), { ...input, madeBefore });
    const delivered = vault.isRotating ? deliveredIn(await renderAll(rounds, vault), input) : () => false;
    const now = Date.now();
    await vault.mint({ now, delivered }, input.save);
    const pools = Array.from(await renderAll(rounds, vault), ([pool, targets]): [string, PoolRender] => [
      pool,
      { targets, generated: vault.madeFor(pool, madeBefore), warnings: vault.warningsFor(pool, now) },
    ]);
    return { pools: new Map(pools), dueAt: vault.dueAt, isRotating: vault.isRotating };
  }

  async #declare({ pools, roster, sources }: FleetInput): Promise<Round[]> {
    const given = sources.filter((source) => "document" in source);
    const version = this.#fingerprint.value(
      given.map((source) => `${source.document.kind} ${source.version}`).toSorted(),
    );
    const rounds: Round[] = [];
    for (const { selection, digest, documents: modules } of pools) {
      if (modules instanceof Failure) continue;
      const pool = selection.pool.metadata.name;
      const renderer = this.#renderers.get(pool) ?? new PoolRenderer(this.#fingerprint);
      const documents = [...modules, ...given.map(({ document }) => document)];
      const machines = selection.machines.flatMap(({ document, otherPools }) =>
        document instanceof Failure || otherPools.length > 0 ? [] : document,
      );
      const common = { documents, version: `${digest} ${version}`, machines, roster };
      rounds.push({ pool, renderer, common, specs: await renderer.declare(common) });
    }
    this.#renderers = new Map(rounds.map(({ pool, renderer }) => [pool, renderer]));
    return rounds;
  }
}

/** A rollback must bring back the values that its modules had, and never new ones in their place. */
function madeBeforeIn({ selection: { pool }, pinned }: InUse): string[] {
  const earlier = pinned?.rolledBack.length ? (pool.status?.revisions ?? []) : [];
  return [pool.status, ...earlier].flatMap((each) => each?.generated ?? []);
}

async function renderAll(rounds: readonly Round[], vault: Vault): Promise<Map<string, Targets>> {
  const generated = vault.generated();
  const targets = new Map<string, Targets>();
  for (const { pool, renderer, common, specs } of rounds)
    targets.set(pool, await renderer.render(common, specs, generated));
  return targets;
}

/** Whether every machine has the stored values of a secret. One that has no revision might read anything. */
function deliveredIn(targets: ReadonlyMap<string, Targets>, input: FleetInput): (name: string) => boolean {
  const awaited = new Set<string>();
  for (const { selection } of input.pools) {
    if (selection.spec instanceof Failure) return () => false;
    for (const { name } of selection.machines) {
      const target = targets.get(selection.pool.metadata.name)?.get(name);
      if (target === undefined || target instanceof Failure) return () => false;
      if (input.appliedBy(name) !== target.id) for (const secret of target.reads) awaited.add(secret);
    }
  }
  return (name) => !awaited.has(name);
}
