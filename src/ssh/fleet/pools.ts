// Puts a fleet's machines in pools: those of the documents, or without documents those that the machines remember.
import type { Document, ModuleDocument } from "#config/documents/document.ts";
import { ofKind } from "#config/render/scope.ts";
import type { Pace } from "#fleet/exchange.ts";
import { select } from "#fleet/revisions/selection.ts";
import { budgetOf, STOPPED } from "#fleet/rollout/facts.ts";
import { LEVELS } from "#model/disruption.ts";
import { groupBy } from "#model/group-by.ts";
import type { PoolSpec } from "#model/pool.ts";
import { NO_POOL } from "#report/fleet/result.ts";
import type { Peer } from "./peer.ts";

/** A Pool's own default. */
const REBOOT_TIMEOUT_MS = 600_000;

/** The options that stand in for a Pool. */
export interface PaceOptions {
  maxUnavailable?: number | string;
  canary?: number;
  soakMs?: number;
}

export interface SitePool {
  name: string;
  /** Otherwise it is the machines that no Pool covers. */
  isDeclared: boolean;
  /** Its spec comes from what the machines remember. */
  isRemembered?: boolean;
  spec: PoolSpec;
  /** Sorted by name, with those outside `--limit`. */
  peers: Peer[];
  modules: ModuleDocument[];
  /** By machine. */
  otherPools: ReadonlyMap<string, string[]>;
}

/** A machine in no Pool gets the modules that no Pool selects. If there are none, it is in no pool here either. */
export function poolsIn(
  documents: readonly Document[],
  peers: readonly Peer[],
  options: PaceOptions,
): SitePool[] {
  const byName = new Map(peers.map((peer) => [peer.name, peer]));
  const modules = ofKind([...documents], "Module");
  const declared = select(
    ofKind([...documents], "Pool").map(({ name, settings }) => ({
      name,
      spec: settings,
      selectors: settings,
    })),
    modules,
    peers.map(({ document }) => ({ name: document.name, labels: document.labels, document })),
  ).map((pool): SitePool => ({
    name: pool.name,
    isDeclared: true,
    spec: { ...(pool.selectors as PoolSpec), approved: [] },
    peers: pool.machines.map(({ name }) => byName.get(name)!),
    modules: pool.modules,
    otherPools: new Map(pool.machines.map(({ name, otherPools }) => [name, otherPools])),
  }));
  const covered = new Set<unknown>(declared.flatMap((pool) => [...pool.peers, ...pool.modules]));
  const rest = {
    ...uncovered(
      peers.filter((peer) => !covered.has(peer)),
      options,
    ),
    modules: modules.filter((module) => !covered.has(module)),
  };
  return rest.modules.length > 0 && rest.peers.length > 0 ? [...declared, rest] : declared;
}

/** A machine outside `--limit` that has not been looked at may be in any pool, and is in none until it has. */
export function poolsRemembered(peers: readonly Peer[], options: PaceOptions): SitePool[] {
  const absences = new Map(
    peers.flatMap(({ sight }) =>
      (sight?.memo.absences ?? []).map(({ machine }) => [machine, sight?.memo.pool?.name]),
    ),
  );
  const poolOf = ({ name, sight }: Peer): string | undefined =>
    sight ? sight.memo.pool?.name : absences.get(name);
  const members = peers.filter((peer) => peer.isChosen || peer.sight || absences.has(peer.name));
  return Array.from(groupBy(members, poolOf), ([name, own]) => {
    const pool = uncovered(own, options);
    const paces = own.flatMap(({ sight }) => sight?.memo.pool?.pace ?? []);
    return name === undefined
      ? pool
      : {
          ...pool,
          name,
          isDeclared: true,
          isRemembered: true,
          spec: { ...pool.spec, ...mostCareful(paces, own.length) },
        };
  });
}

function uncovered(
  peers: Peer[],
  { maxUnavailable = 1, soakMs, canary = soakMs ? 1 : 0 }: PaceOptions,
): SitePool {
  const spec: PoolSpec = {
    ...STOPPED,
    paused: false,
    allow: "restart",
    rebootTimeout: REBOOT_TIMEOUT_MS,
    maxUnavailable,
    canary: canary > 0 ? { machines: canary, soak: soakMs ?? 0 } : undefined,
  };
  return { name: NO_POOL, isDeclared: false, spec, peers, modules: [], otherPools: new Map() };
}

/** So no one machine can hurry the others of its pool by what it says. */
function mostCareful(paces: readonly Pace[], machines: number): Pace {
  const canaries = paces.flatMap(({ canary }) => canary ?? []);
  const most = (values: number[]): number => Math.max(...values);
  return {
    maxUnavailable: Math.min(...paces.map((pace) => budgetOf({ ...STOPPED, ...pace }, machines))),
    canary: canaries[0] && {
      machines: Math.min(...canaries.map((each) => each.machines)),
      soak: most(canaries.map(({ soak }) => soak)),
    },
    allow: LEVELS.find((level) => paces.some(({ allow }) => allow === level))!,
    paused: paces.some(({ paused }) => paused),
    rebootTimeout: most(paces.map(({ rebootTimeout }) => rebootTimeout)),
  };
}

export function paceOf({ maxUnavailable, canary, allow, paused, rebootTimeout }: PoolSpec): Pace {
  return { maxUnavailable, canary, allow, paused, rebootTimeout };
}
