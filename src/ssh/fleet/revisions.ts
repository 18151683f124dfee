// Renders each machine's revision from the site's documents, as a cluster's controller does.
import { randomBytes } from "node:crypto";
import { deflateRawSync, inflateRawSync } from "node:zlib";
import type { Document, MachineDocument } from "#config/documents/document.ts";
import { ofKind } from "#config/render/scope.ts";
import type { Offering } from "#fleet/exchange.ts";
import type { Payload } from "#fleet/link.ts";
import { FleetRenderer, targetsOfAll, type TargetMap } from "#fleet/revisions/fleet-renderer.ts";
import { SaveRefused, type GeneratedStore } from "#fleet/revisions/fleet-secrets.ts";
import type { InUse } from "#fleet/revisions/selection.ts";
import { Failure, type Diagnostic } from "#model/diagnostic.ts";
import { fingerprinter } from "#model/fingerprint.ts";
import { digestsOf, type GeneratedSecret } from "#model/generated.ts";
import type { PoolStatus } from "#model/pool.ts";
import { withSiteSecrets, type SiteOptions } from "../site-secrets/index.ts";
import type { Peer } from "./peer.ts";
import type { SitePool } from "./pools.ts";

const NOT_ASKED = new Failure("Blocked", "it takes no part in this command");
const NOTHING_STORED: GeneratedStore = { held: new Map(), describeLoss: () => "" };

export interface Site extends SiteOptions {
  documents: Document[];
  /** Every Machine, whatever `--limit` says. */
  roster: MachineDocument[];
  prune: boolean;
}

export class SiteRenderer {
  warnings: Diagnostic[] = [];
  /** A CA is rotating, and moves on once every machine has what was rendered. */
  isRotating = false;
  readonly #site: Site;
  readonly #renderer = new FleetRenderer(fingerprinter(randomBytes(32).toString("hex")), (payload) =>
    deflateRawSync(JSON.stringify(payload), { level: 1 }),
  );
  #targets: TargetMap = new Map();

  constructor(site: Site) {
    this.#site = site;
  }

  /** `lookAtAll` is called before anything is made for the first time. Without it, nothing is made. */
  async render(
    pools: readonly SitePool[],
    peers: readonly Peer[],
    lookAtAll?: () => Promise<void>,
  ): Promise<Map<Peer, (() => Offering) | Failure>> {
    // Opening the site's secrets may need an identity, so it is done only if a machine reads one.
    const needsSecrets = (targets: TargetMap): boolean =>
      [...targets.values()].some(
        (each) => each !== NOT_ASKED && (each instanceof Failure || each.reads.length > 0),
      );
    const plain = this.#targets.size > 0 ? undefined : await this.#render(pools, peers, NOTHING_STORED, []);
    this.#targets =
      plain && !needsSecrets(plain)
        ? plain
        : await withSiteSecrets({ ...this.#site, mayWrite: lookAtAll !== undefined }, (store) =>
            this.#render(
              pools,
              peers,
              guarded(store, peers, lookAtAll),
              peers.flatMap((peer) => heldBy(peer, store)),
            ),
          );
    const all = ofKind(this.#site.documents, "Module").map(({ name }) => name);
    const offerings = new Map<Peer, (() => Offering) | Failure>();
    for (const pool of pools)
      for (const peer of pool.peers.filter(takesPart)) {
        const target = this.#targets.get(peer.name)!;
        // A machine that has left its Pool keeps what that gave it.
        const isPartial = !pool.isDeclared && pool.modules.length < all.length;
        const given = new Set(isPartial ? pool.modules.map(({ name }) => name) : all);
        const declared = peer.sight!.modules.filter((name) => given.has(name));
        const prune = this.#site.prune && !isPartial;
        offerings.set(
          peer,
          target instanceof Failure
            ? target
            : () => ({ type: "rendered", payload: decoded(target.payload), declared, prune }),
        );
      }
    return offerings;
  }

  async #render(
    pools: readonly SitePool[],
    peers: readonly Peer[],
    store: GeneratedStore,
    madeBefore: string[],
  ): Promise<TargetMap> {
    const { documents, roster } = this.#site;
    const byName = new Map(peers.map((peer) => [peer.name, peer]));
    const common = documents.filter(({ kind }) => kind === "Recipe" || kind === "Program");
    const inUse = ({ name, spec, peers: own, modules, otherPools }: SitePool): InUse => ({
      selection: {
        name,
        spec,
        selectors: spec,
        modules,
        status: { generated: madeBefore } as PoolStatus,
        machines: own.map((peer) => ({
          name: peer.name,
          document: takesPart(peer) ? peer.document : NOT_ASKED,
          otherPools: otherPools.get(peer.name) ?? [],
        })),
      },
      published: { digest: name, modules: [] },
      digest: name,
      documents: [...modules, ...common],
    });
    const rendered = await this.#renderer.render({
      pools: pools.map(inUse),
      roster,
      values: documents.flatMap((document) =>
        "data" in document ? { document, version: document.name } : [],
      ),
      store,
      appliedBy: (name) => {
        const target = this.#targets.get(name);
        return byName.get(name)?.isUpdated && !(target instanceof Failure) ? target?.id : undefined;
      },
      factsOf: (name) => byName.get(name)?.sight?.facts,
    });
    this.isRotating = rendered.isRotating;
    this.warnings = [...new Set(rendered.pools.flatMap(({ warnings }) => warnings))].map((message) => ({
      message,
    }));
    return new Map(rendered.pools.flatMap((pool) => [...targetsOfAll(pool)]));
  }
}

function takesPart({ isChosen, sight, trouble }: Peer): boolean {
  return isChosen && sight !== undefined && !trouble;
}

function decoded(packed: Buffer): Payload {
  return JSON.parse(inflateRawSync(packed).toString()) as Payload;
}

/** The names in the fleet that the machine's values may have, where the store lacks them. A name may hold dots. */
function heldBy({ name: machine, sight }: Peer, { held }: GeneratedStore): string[] {
  return (sight?.generated ?? [])
    .filter((value) => !held.has(value) && !held.has(`${value}@${machine}`))
    .flatMap((value) => [
      `${value}@${machine}`,
      value,
      ...Array.from(value.matchAll(/\./g), ({ index }) => value.slice(0, index)),
    ])
    .filter((name) => !held.has(name));
}

/** Refuses to store a new value under a name that a machine already has one for, also a machine outside `--limit`. */
function guarded(
  store: GeneratedStore,
  peers: readonly Peer[],
  lookAtAll: (() => Promise<void>) | undefined,
): GeneratedStore {
  const { save, held } = store;
  if (!save || !lookAtAll) return { ...store, save: undefined };
  return {
    ...store,
    describeLoss: (spec) => store.describeLoss(spec),
    save: async (record: GeneratedSecret, machine) => {
      const before = held.get(record.name)?.record;
      const known = before ? digestsOf(before) : {};
      const fresh =
        machine === undefined ? Object.keys(digestsOf(record)).filter((value) => !(value in known)) : [];
      if (fresh.length > 0) await lookAtAll();
      for (const value of fresh) {
        const holder = peers.find(({ sight }) => sight?.generated.includes(value));
        if (holder)
          throw new SaveRefused(
            `${holder.name} has the generated value ${value}, and the site's file of secrets lacks it. Get the latest file, or declare it under another name to start again`,
          );
      }
      await save.call(store, record, machine);
    },
  };
}
