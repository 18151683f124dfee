import type { Document, MachineDocument } from "#config/documents/document.ts";
import { withPoolVars } from "#config/render/machine-values.ts";
import { Failure } from "#model/diagnostic.ts";
import type { Fingerprinter } from "#model/fingerprint.ts";
import { oncePer } from "#model/once.ts";
import { declarationsOf, FleetSecrets, type Declared, type GeneratedStore } from "./fleet-secrets.ts";
import type { InUse, Selection } from "./selection.ts";
import type { PoolInputs } from "./per-machine.ts";
import { PoolRenderer, type Encode, type TargetRevision } from "./pool-renderer.ts";

export interface FleetInput<S extends Selection = Selection> {
  pools: readonly InUse<S>[];
  roster: MachineDocument[];
  /** The documents that templates read. A version changes whenever its document does. */
  values: { document: Document; version: string }[];
  store: GeneratedStore;
  appliedBy: (machine: string) => string | undefined;
  factsOf: PoolInputs["factsOf"];
}

/** By machine. */
export type TargetMap = Map<string, TargetRevision | Failure>;

export interface RenderedPool<S extends Selection = Selection> extends InUse<S> {
  /** A machine that is invalid, or is in another pool too, has no entry. */
  targets: TargetMap;
  /** The fleet-wide secrets that have been made for the pool. This and `rolloutId` are absent unless it renders. */
  generated?: string[];
  rolloutId?: string;
  warnings: string[];
}

interface FleetRender<S extends Selection> {
  pools: RenderedPool<S>[];
  /** When the next secret or certificate is due. */
  dueAt: number;
  /** A CA is rotating, and moves on once the machines have caught up. */
  isRotating: boolean;
}

interface Round extends Declared {
  renderer: PoolRenderer;
  common: PoolInputs;
}

/** Mints what the pools declare and renders each machine's revision. All pools go together, since they share what is minted. */
export class FleetRenderer {
  readonly #fingerprint: Fingerprinter;
  readonly #encode: Encode;
  #renderers = new Map<string, PoolRenderer>();
  #defaults = { version: "", fill: (machine: MachineDocument) => machine };

  constructor(fingerprint: Fingerprinter, encode: Encode) {
    this.#fingerprint = fingerprint;
    this.#encode = encode;
  }

  async render<S extends Selection>(input: FleetInput<S>): Promise<FleetRender<S>> {
    const rounds = await this.#declare(input);
    const madeBefore = new Set(input.pools.flatMap(madeBeforeIn));
    const secrets = new FleetSecrets(declarationsOf(rounds), input.store, madeBefore);
    const delivered = secrets.isRotating ? deliveredIn(await renderAll(rounds, secrets), input) : () => false;
    const now = Date.now();
    await secrets.mint({ now, delivered });
    const rendered = await renderAll(rounds, secrets);
    const pools = input.pools.map((inUse): RenderedPool<S> => {
      const { name } = inUse.selection;
      const targets = rendered.get(name);
      if (!targets) return { ...inUse, targets: new Map(), warnings: [] };
      const [generated, warnings] = [secrets.madeFor(name, madeBefore), secrets.warningsFor(name, now)];
      return { ...inUse, targets, generated, warnings, rolloutId: this.#rolloutId(inUse.digest, targets) };
    });
    return { pools, dueAt: secrets.dueAt, isRotating: secrets.isRotating };
  }

  /** A machine's own values are left out, so that changing them needs no new canary. */
  #rolloutId(digest: string, targets: TargetMap): string | undefined {
    const shared = new Set(
      [...targets.values()].flatMap((target) => (target instanceof Failure ? [] : target.shared)),
    );
    return targets.size > 0 && shared.size === 0
      ? undefined
      : this.#fingerprint.value([digest, [...shared].toSorted()]).slice(0, 16);
  }

  /** Fills in the Pools' vars. While those stay the same it gives the same document again, so the caches hold. */
  #fillerOf(pools: readonly InUse[]): (machine: MachineDocument) => MachineDocument {
    const defaults = pools.flatMap(({ selection: { selectors } }) =>
      selectors instanceof Failure || !selectors.vars
        ? []
        : { settings: { machineSelector: selectors.machineSelector, vars: selectors.vars } },
    );
    const version = JSON.stringify(defaults);
    if (version !== this.#defaults.version)
      this.#defaults = {
        version,
        fill: oncePer((machine: MachineDocument) => withPoolVars(machine, defaults)),
      };
    return this.#defaults.fill;
  }

  async #declare({ pools, roster: given, values, factsOf }: FleetInput): Promise<Round[]> {
    const fill = this.#fillerOf(pools);
    const roster = given.map(fill);
    const version = this.#fingerprint.value(
      values.map((each) => `${each.document.kind} ${each.version}`).toSorted(),
    );
    const rounds: Round[] = [];
    for (const { selection, digest, documents: modules } of pools) {
      if (modules instanceof Failure) continue;
      const pool = selection.name;
      const renderer = this.#renderers.get(pool) ?? new PoolRenderer(this.#fingerprint, this.#encode);
      const documents = [...modules, ...values.map(({ document }) => document)];
      const machines = selection.machines.flatMap(({ document, otherPools }) =>
        document instanceof Failure || otherPools.length > 0 ? [] : fill(document),
      );
      const common = { documents, version: `${digest} ${version}`, machines, roster, factsOf };
      rounds.push({ pool, renderer, common, specs: await renderer.declare(common) });
    }
    this.#renderers = new Map(rounds.map(({ pool, renderer }) => [pool, renderer]));
    return rounds;
  }
}

/** A rollback must bring back the values that its modules had, and never new ones in their place. */
function madeBeforeIn({ selection: { status }, pinned }: InUse): string[] {
  const earlier = pinned?.rolledBack.length ? (status?.revisions ?? []) : [];
  return [status, ...earlier].flatMap((each) => each?.generated ?? []);
}

async function renderAll(rounds: readonly Round[], secrets: FleetSecrets): Promise<Map<string, TargetMap>> {
  const generated = secrets.generated();
  const targets = new Map<string, TargetMap>();
  for (const { pool, renderer, common, specs } of rounds)
    targets.set(pool, await renderer.render(common, specs, generated));
  return targets;
}

/** Whether every machine has the stored values of a secret. A machine with no revision might read any of them. */
function deliveredIn(targets: ReadonlyMap<string, TargetMap>, input: FleetInput): (name: string) => boolean {
  const awaited = new Set<string>();
  for (const { selection } of input.pools) {
    if (selection.spec instanceof Failure) return () => false;
    for (const { name } of selection.machines) {
      const target = targets.get(selection.name)?.get(name);
      if (target === undefined || target instanceof Failure) return () => false;
      if (input.appliedBy(name) !== target.id) for (const secret of target.reads) awaited.add(secret);
    }
  }
  return (name) => !awaited.has(name);
}

/** For a plan: each machine that the pool selects, with its revision or the reason why it has none. */
export function targetsOfAll({ selection, documents, targets }: RenderedPool): TargetMap {
  return new Map(
    selection.machines.map(({ name, document, otherPools }) => [
      name,
      [documents, document].find((each) => each instanceof Failure) ??
        targets.get(name) ??
        new Failure("Blocked", `also in pool ${otherPools.join(", ")}`),
    ]),
  );
}
