// A fleet over SSH, for as long as one command runs. It does what a cluster's controller does, and stores nothing.
import type { MachineDocument } from "#config/documents/document.ts";
import { didYouMean } from "#config/documents/nearest.ts";
import type { Offering, TextOptions } from "#fleet/exchange.ts";
import { Failure, type Diagnostic } from "#model/diagnostic.ts";
import type { Level } from "#model/disruption.ts";
import type { Asked } from "#model/machine.ts";
import { once } from "#model/once.ts";
import { listed } from "#model/wording.ts";
import { badInput } from "#os/errors.ts";
import type { FleetResult, MachineResult } from "#report/fleet/result.ts";
import type { HistoryReport } from "#report/history.ts";
import type { Inventory } from "../inventory/index.ts";
import { approvalOf, approve, awaitedPlans } from "./approvals.ts";
import { digestOfSite, nextChange, rollbackOfferings } from "./changes.ts";
import { Connections, type Access, type Watcher } from "./connections.ts";
import { Peer, type Terms } from "./peer.ts";
import { PoolRun, takesDown } from "./pool-run.ts";
import { poolsIn, poolsRemembered, type PaceOptions, type SitePool } from "./pools.ts";
import { reportOfPool, resultsOf, troubleOn } from "./results.ts";
import { SiteRenderer, type Site } from "./revisions.ts";
import { Rollouts } from "./rollout.ts";
import { forEach, lockAll, lookAt } from "./survey.ts";

/** A CA's rotation has this many phases, and each is a rollout. */
const MAX_ROTATIONS = 3;

export interface FleetCommand extends Pick<Terms, "mode" | "lockWaitMs" | "text"> {
  /** Without it, the machines are offered what they were offered last. */
  site?: Omit<Site, "roster">;
  rollback?: { entry?: number };
  asked?: Asked;
  /** `asked` takes whatever any module finds. */
  takesAll?: boolean;
  pace: PaceOptions;
  allow?: Level;
  approve?: string;
  /** Asks a person about the plans that wait for an approval. */
  confirm?: (plans: FleetResult) => Promise<boolean>;
}

export class Fleet {
  readonly #connections: Connections;
  readonly #watcher: Watcher;
  readonly #peers: Peer[];
  readonly #roster: MachineDocument[];
  #runs: PoolRun[] = [];
  #warnings: Diagnostic[] = [];

  constructor({ hosts, given, chosen }: Inventory, access: Access) {
    this.#connections = new Connections(access);
    this.#watcher = access.watcher;
    const sorted = hosts.toSorted((a, b) => (a.document.name < b.document.name ? -1 : 1));
    this.#roster = sorted.map(({ document }) => document);
    this.#peers = sorted
      .filter(({ document }) => given.has(document.name))
      .map((host) => {
        const isChosen = chosen.has(host.document.name);
        const connection = this.#connections.to(host, { mayInstall: isChosen });
        return new Peer(host.document, isChosen, connection, this.#watcher);
      });
  }

  close(): Promise<void> {
    return this.#connections.close();
  }

  /** The machines that are carrying out a grant. */
  changing(): string[] {
    return this.#runs.flatMap(({ underway }) => Array.from(underway.keys(), ({ name }) => name));
  }

  async history(entry: number | undefined, text: TextOptions): Promise<MachineResult<HistoryReport>[]> {
    const results = this.#peers
      .filter(({ isChosen }) => isChosen)
      .map(async (peer) => {
        const shown = await peer.attempt("reading", () => peer.connection.ask("history", { entry, text }));
        const verdict = troubleOn(peer) ?? {
          state: "Ready" as const,
          reason: "AsDeclared",
          message: "it answered",
        };
        return { name: peer.name, ...verdict, shown: shown ? [shown] : [] };
      });
    return Promise.all(results);
  }

  async run(command: FleetCommand): Promise<FleetResult> {
    const { site, mode, pace, lockWaitMs } = command;
    const declared = site && poolsIn(site.documents, this.#peers, pace);
    const inPools = declared ? new Set(declared.flatMap(({ peers }) => peers)) : undefined;
    const chosen = this.#peers.filter((peer) => peer.isChosen && (inPools?.has(peer) ?? true));
    const notice = (text: string): void => this.#watcher.event(undefined, text);
    const renderer = site && new SiteRenderer({ ...site, notice, roster: this.#roster });
    const plan = (): Promise<Terms> => this.#plan(command, chosen, declared, renderer);

    await (mode === "apply" ? lockAll(chosen, lockWaitMs, this.#watcher) : lookAt(chosen, this.#watcher));
    let terms = await plan();
    if (mode !== "apply") return this.#review(command);

    // Only a change that takes something down needs to know of the machines outside --limit.
    const exposed = (declared ?? [{ peers: this.#peers }]).filter(({ peers }) => peers.some(takesDown));
    const others = new Set(exposed.flatMap(({ peers }) => peers.filter(({ isChosen }) => !isChosen)));
    if (others.size > 0) {
      const all = this.#peers.filter((peer) => others.has(peer) || (peer.isChosen && peer.sight));
      await lockAll(all, lockWaitMs, this.#watcher);
      terms = await plan();
    }
    if (command.approve !== undefined && !approve(this.#runs, command.approve))
      this.#warnings.push({
        message: `the approval ${command.approve} is void: it was used, or a plan has changed`,
      });
    await this.#rollOut(command, terms);
    for (
      let phase = 1;
      renderer?.isRotating && phase < MAX_ROTATIONS && chosen.every((peer) => peer.isUpdated);
      phase++
    )
      await this.#rollOut(command, await plan());
    return this.#result();
  }

  /** Offers each machine its revision, and hears its plan. */
  async #plan(
    command: FleetCommand,
    chosen: Peer[],
    declared?: SitePool[],
    renderer?: SiteRenderer,
  ): Promise<Terms> {
    const { mode, lockWaitMs, text, site, rollback, allow, pace } = command;
    const reached = chosen.filter(({ sight, trouble }) => sight && !trouble);
    const pools = declared ?? poolsRemembered(mode === "apply" ? this.#peers : chosen, pace);
    const unseen = (): Peer[] => this.#peers.filter(({ sight, isChosen }) => !sight && !isChosen);
    const lookAtAll = mode === "apply" ? once(() => lookAt(unseen(), this.#watcher)) : undefined;
    const rendered = await renderer?.render(pools, this.#peers, lookAtAll);
    const offeringFor = rendered ? undefined : offeringsOf(command, reached);
    for (const peer of reached)
      peer.offer(rendered?.get(peer) ?? (() => offeringFor!(peer)), askedOf(command, peer));
    this.#warnings = [...(renderer?.warnings ?? []), ...idlePace(pools, pace)];

    const steering = { allow, isRollback: rollback !== undefined, isStatus: mode === "status" };
    this.#runs = pools
      .filter(({ peers }) => peers.some(({ isChosen }) => isChosen))
      .map((pool) => new PoolRun(pool, steering));
    const runOf = new Map(this.#runs.flatMap((run) => run.pool.peers.map((peer) => [peer, run] as const)));
    const digest = site ? digestOfSite(site.documents) : (command.asked?.command ?? "");
    const terms = { mode, lockWaitMs, text, change: nextChange(reached, digest) };
    const offered = reached.filter(({ offering }) => !(offering instanceof Failure));
    await forEach(offered, "planned", this.#watcher, (peer) =>
      peer.attempt("planning", () => peer.order(runOf.get(peer)!.firstInstructions(peer), terms)),
    );
    return terms;
  }

  async #rollOut({ confirm }: FleetCommand, terms: Terms): Promise<void> {
    const isConfirmed = async (): Promise<boolean> => {
      const isHalted = this.#runs.some((run) => run.isHalted);
      if (!confirm || isHalted || awaitedPlans(this.#runs).length === 0) return false;
      for (const run of this.#runs) run.review();
      const plans = this.#result();
      return (await confirm(plans)) && approve(this.#runs, plans.approval!);
    };
    const wasAsked = awaitedPlans(this.#runs).length > 0;
    const isRefused = !(await isConfirmed()) && wasAsked;
    // A plan may show a cutover only once its packages are in.
    do await new Rollouts(this.#runs, terms, this.#watcher).run();
    while (!isRefused && (await isConfirmed()));
  }

  #review({ approve: id }: FleetCommand): FleetResult {
    if (id !== undefined) approve(this.#runs, id);
    for (const run of this.#runs) run.review();
    return this.#result();
  }

  #result(): FleetResult {
    return {
      machines: resultsOf(this.#peers, this.#runs, this.#roster),
      approval: approvalOf(this.#runs),
      pools: this.#runs.map(reportOfPool),
      warnings: this.#warnings,
    };
  }
}

function offeringsOf({ rollback, asked }: FleetCommand, reached: readonly Peer[]): (peer: Peer) => Offering {
  if (rollback && reached.length > 0) return rollbackOfferings(reached, rollback.entry);
  const { take = [], force = [], release = [] } = asked ?? {};
  const known = new Set(reached.flatMap(({ sight }) => sight?.modules ?? []));
  const stray = [...take, ...force, ...release].find((name) => !name.includes("/") && !known.has(name));
  if (stray !== undefined && reached.length > 0)
    throw badInput(
      `no machine has a module ${stray}`,
      didYouMean(stray, known) ?? `They have ${listed([...known]) || "none"}.`,
    );
  // A take or a force must not set off a change that has halted.
  const isHalted = take.length + force.length > 0 && reached.some(({ sight }) => sight?.memo.halt);
  return () => ({ type: release.length > 0 || isHalted ? "kept" : "standing" });
}

function askedOf({ asked, takesAll, site }: FleetCommand, { sight }: Peer): Asked | undefined {
  if (!asked || !takesAll) return asked;
  const given = site?.documents.flatMap(({ kind, name }) => (kind === "Module" ? name : []));
  return { ...asked, take: given ?? sight?.modules };
}

function idlePace(pools: readonly SitePool[], pace: PaceOptions): Diagnostic[] {
  const isUsed = pools.some(({ isDeclared, peers }) => !isDeclared && peers.some(({ isChosen }) => isChosen));
  if (isUsed || Object.values(pace).every((value) => value === undefined)) return [];
  return [
    {
      message: "--max-unavailable, --canary and --soak have no effect, since a Pool covers every machine",
      hint: "Set maxUnavailable and canary in the Pool.",
    },
  ];
}
