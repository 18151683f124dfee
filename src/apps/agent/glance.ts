import { observe, type Wishes } from "../../machine/observe/index.ts";
import type { Host } from "../../machine/host/host.ts";
import type { Claim } from "../../model/claim.ts";
import type { Ledger } from "../../model/ledger.ts";
import type { LoweredModule } from "../../model/module.ts";
import { isWithin } from "../../model/paths.ts";
import type { Step } from "../../model/step.ts";
import { judgeClaims } from "../../machine/plan/index.ts";

/** Larger contents are not kept in memory between passes. The pass itself finds their drift. */
const MAX_KEPT_BYTES = 64 * 1024;

/**
 * Finds drift in a few paths at once, by giving the planner only the claims on those. A whole pass takes longer
 * the more is managed, and may wait for systemd, Docker and a repair.
 */
export class Glance {
  readonly #wishes: Wishes;

  constructor(wishes: Wishes) {
    const modules = wishes.revision.modules.map((module) => ({
      ...withClaims(module, (claim) => "path" in claim && sizeOf(claim) <= MAX_KEPT_BYTES),
      readings: {},
    }));
    this.#wishes = {
      ...wishes,
      revision: { modules, consumers: [], warnings: [] },
      ledger: { ...wishes.ledger, consumers: new Map() },
      givenInputs: () => "",
    };
  }

  /** The drift at these places, and under them. */
  async at(host: Host, places: readonly string[]): Promise<Step[]> {
    const { revision, ledger } = this.#wishes;
    const isThere = (thing: object): boolean =>
      "path" in thing && places.some((place) => isWithin(thing.path as string, place));
    const modules = revision.modules.map((module) => withClaims(module, isThere));
    const claims: Ledger["claims"] = new Map([...ledger.claims].filter(([, { record }]) => isThere(record)));
    if (claims.size === 0) return [];
    const wishes = { ...this.#wishes, revision: { ...revision, modules }, ledger: { ...ledger, claims } };
    const { seen } = await observe({ ...host, system: undefined }, wishes);
    return judgeClaims({ ...wishes, observation: seen }).steps.filter(({ verdict }) => verdict === "drift");
  }
}

function withClaims(module: LoweredModule, isWanted: (claim: Claim) => boolean): LoweredModule {
  return { ...module, claims: module.claims.filter(isWanted) };
}

function sizeOf(claim: Claim): number {
  return claim.primitive === "path" && claim.wish.type === "file" ? claim.wish.bytes.length : 0;
}
