import type { Log } from "../../daemon/log.ts";
import { SILENT } from "../../engine/listener.ts";
import type { Request } from "../../engine/request.ts";
import { freshLedger, withLock } from "../../engine/state.ts";
import type { Host } from "../../host/host.ts";
import type { Kube } from "../../kube/client.ts";
import { ORDERS, ordersIn } from "../../kube/fleet.ts";
import { Failure } from "../../model/diagnostic.ts";
import { exceeds, type Level } from "../../model/disruption.ts";
import type { Ledger } from "../../model/ledger.ts";
import {
  isUnderway,
  stillApplies,
  type GrantAnswer,
  type MachineReport,
  type Orders,
  type RemoteOverride,
} from "../../model/machine.ts";
import type { Outcome } from "../../model/outcome.ts";
import { FORCE_FILE } from "../../model/state-folder.ts";
import { readLedger, stateMark, writeLedger } from "../../store/ledger.ts";
import { KeptSource } from "../kept-source.ts";
import { placesOf, type ManagedPath } from "../../host/watch/places.ts";
import { Retries } from "../retries.ts";
import type { Pass, PassListener, Source, Surroundings } from "../source.ts";
import { agentTroubleOf } from "../trouble.ts";
import { evidenceOf } from "./evidence.ts";
import { carryOut, finalAnswer, objectionTo } from "./grant.ts";
import { Link } from "./link.ts";
import { answerPreviews } from "./previews.ts";
import { reportOf, whatIsDown, withFailures, type News } from "./report.ts";
import { changeTo, keptRevision, offerIn, type KeptRevision, type Offer } from "./revision.ts";
import { SOAK_PAUSE_MS, unhealthyIn } from "./soak.ts";
import { planOf, survey, type Proposal } from "./survey.ts";

export interface FleetOptions {
  machine: string;
  /** Whatever the pool grants, nothing above this is done. */
  allow: Level;
  intervalMs: number;
  beatMs: number;
}

/** Keeps the machine at the revision that it has, disturbing nothing, and moves it on only by a grant. */
export class FleetSource implements Source {
  readonly #hostNow: () => Host;
  readonly #kube: Kube;
  readonly #options: FleetOptions;
  readonly #local: KeptSource;
  readonly #retries: Retries;
  /** Blocked modules whose time to be tried again has come. */
  readonly #due = new Set<string>();
  #link!: Link;
  #log!: Log;
  /** As last worked out, which the API may not have yet. */
  #news: News | undefined;
  #offer: Offer | undefined;
  #kept: { mark: string; revision: KeptRevision } | undefined;
  #paths: ManagedPath[] = [];
  /** What a force file covered. The file is gone, and the grant that it needs is still to come. */
  #forced: RemoteOverride[] = [];

  constructor(hostNow: () => Host, kube: Kube, options: FleetOptions) {
    this.#hostNow = hostNow;
    this.#kube = kube;
    this.#options = options;
    this.#local = new KeptSource(hostNow, "none", options.intervalMs);
    this.#retries = new Retries(options.intervalMs);
  }

  start({ log, signal, wake }: Surroundings): void {
    this.#log = log;
    this.#link = new Link(this.#kube, this.#options.machine, this.#options.beatMs, {
      log,
      signal,
      wake: () => wake("fleet"),
    });
  }

  places(): ReadonlySet<string> {
    const { files, user } = this.#hostNow();
    return new Set([...this.#local.places(), ...placesOf(files, user.uid, this.#paths)]);
  }

  async pass(changed: readonly string[], listener: PassListener): Promise<Pass> {
    const host = this.#hostNow();
    const stored = await this.#link.storedReport();
    if (stored) this.#news ??= newsIn(stored.report);
    try {
      await this.#noteForceFile(host);
      const local = await this.#local.pass(changed, listener);
      if (!stored) return local;
      const orders = ordersIn(this.#link.secret?.metadata.annotations?.[ORDERS]);
      const locked: Host = { ...host, lock: () => Promise.resolve(() => undefined) };
      const outcome = await withLock(host, SILENT, 0, () =>
        this.#handOver(locked, orders, local.outcome, listener),
      );
      const dueAt = orders?.soak
        ? Math.min(Date.now() + SOAK_PAUSE_MS, local.dueAt ?? Infinity)
        : local.dueAt;
      return { ...local, outcome, dueAt, isNews: changed.includes("fleet") };
    } catch (error) {
      const { reason, message } = agentTroubleOf(error);
      if (stored && reason !== "Locked" && reason !== "Rebooting")
        await this.#send({
          ...this.#news,
          modules: this.#news?.modules ?? [],
          trouble: message,
          plan: undefined,
        });
      throw error;
    }
  }

  /** Gives the outcome of the grant, if one was carried out. */
  async #handOver(
    host: Host,
    orders: Orders | undefined,
    local: Outcome,
    listener: PassListener,
  ): Promise<Outcome> {
    // Evidence is keyed, and the key must be the same on the next pass.
    if (readLedger(host.files) === undefined) await writeLedger(host.files, freshLedger(host));
    if (local.modules.some(({ reason }) => reason === "Rebooting"))
      throw new Failure("Rebooting", "the machine is about to reboot");
    const earlier = this.#news?.grant;
    const answer = isUnderway(earlier) ? finalAnswer(earlier, ledgerOf(host)) : earlier;
    const { news, proposal } = await this.#look(host, orders, local, answer);
    const grant = orders?.grant && orders.grant.number > (answer?.number ?? 0) ? orders.grant : undefined;
    if (!orders || !grant) return (await this.#send(news), local);

    const { number, revision } = grant;
    const objection = objectionTo(grant, orders, proposal);
    if (objection || !proposal) {
      this.#log.info({ event: "declined", grant: number }, `grant ${number} is declined, since ${objection}`);
      await this.#send({ ...news, grant: { number, revision, phase: "Declined", message: objection } });
      return local;
    }
    const begun: GrantAnswer = {
      number,
      revision,
      phase: "Applying",
      sequence: proposal.wishes.ledger.sequence,
    };
    // Nothing is begun that the controller cannot know of.
    if (!(await this.#send({ ...news, grant: begun }))) return local;
    this.#log.info(
      { event: "granted", grant: number, revision, plan: grant.plan },
      `applying revision ${revision}, at level ${proposal.reported.level}`,
    );
    return this.#apply(host, orders, proposal, begun, listener);
  }

  async #apply(
    host: Host,
    orders: Orders,
    proposal: Proposal,
    begun: GrantAnswer,
    listener: PassListener,
  ): Promise<Outcome> {
    this.#due.clear();
    const outcome = await carryOut(host, orders.pool, proposal, listener);
    this.#local.crashLoops.note(outcome, performance.now());
    if (outcome.modules.some(({ reason }) => reason === "Rebooting")) {
      await this.#send({ ...this.#news!, grant: { ...begun, phase: "Rebooting" } });
      return outcome;
    }
    const { news } = await this.#look(host, orders, outcome, finalAnswer(begun, ledgerOf(host)));
    // Or it would be granted again and again.
    const isInVain = news.plan?.id === proposal.reported.id;
    await this.#send(
      isInVain
        ? { ...news, grant: { ...begun, phase: "Failed", message: "its plan could not be carried out" } }
        : news,
    );
    return outcome;
  }

  async #look(
    host: Host,
    orders: Orders | undefined,
    local: Outcome,
    grant: GrantAnswer | undefined,
  ): Promise<{ news: News; proposal?: Proposal }> {
    const kept = this.#keptRevision(host);
    const offer = this.#offerOf(orders);
    const applied = kept.isApplied ? kept.id : undefined;
    const news: News = {
      pool: orders?.pool,
      offered: offer?.id,
      applied,
      modules: local.modules.filter(({ reason }) => reason !== "Released"),
      grant,
      unwell:
        whatIsDown(local) ??
        (orders?.soak && applied === offer?.id ? await unhealthyIn(host, kept.consumers) : undefined),
      certificate: applied === offer?.id ? offer?.certificate : this.#news?.certificate,
      previews: await answerPreviews(host, this.#link.secret, kept, this.#news?.previews),
    };
    this.#paths = [];
    if (!orders || !offer || (applied === offer.id && local.modules.every(({ state }) => state === "Ready")))
      return { news };

    const { modules, proposal, paths } = await survey(host, {
      request: this.#requestFor(host, offer),
      overrides: [...(orders.overrides ?? []), ...this.#forced],
      isNew: kept.id !== offer.id,
      salt: `${this.#options.machine} ${offer.id} ${orders.offeredAt}`,
    });
    this.#paths = paths;
    this.#forced = this.#forced.filter((override) => stillApplies(override, modules));
    const { allow } = this.#options;
    const level = proposal?.reported.levelToApprove ?? "none";
    const surveyed = { ...news, modules: withFailures(modules, local) };
    if (exceeds(level, allow))
      return {
        news: { ...surveyed, trouble: `its plan is a ${level}, and its agent runs with --allow ${allow}` },
      };
    return { news: { ...surveyed, plan: proposal?.reported }, proposal };
  }

  /** Only a grant tries a failed module again, and the pool gives none until a person has acted. */
  #requestFor(host: Host, offer: Offer): Request {
    const { modules } = ledgerOf(host);
    this.#retries.note(modules, performance.now());
    for (const name of this.#retries.takeDue(performance.now())) this.#due.add(name);
    const failed = [...modules].flatMap(([name, { failure }]) => (failure?.state === "Failed" ? name : []));
    const leaveDown = this.#local.crashLoops.leaveDown();
    return {
      command: "agent",
      allow: "cutover",
      retry: [...failed, ...this.#due],
      leaveDown,
      ...changeTo(offer, this.#keptRevision(host)),
    };
  }

  /** The local pass removes the file, and can itself do only what disturbs nothing. */
  async #noteForceFile(host: Host): Promise<void> {
    if (!this.#offer || !host.files.stat(FORCE_FILE)) return;
    const { plan, wishes } = await planOf(host, { ...this.#requestFor(host, this.#offer), forceFile: true });
    const modules = new Set(
      plan.steps.flatMap(({ override, module }) => (override === "force" ? module : [])),
    );
    for (const module of modules) {
      const isWhole = plan.steps.every(
        (step) => step.module !== module || step.verdict !== "drift" || step.override,
      );
      if (isWhole)
        this.#forced.push({
          type: "force",
          module,
          saw: evidenceOf("force", module, plan.steps, wishes),
          user: host.user.name,
          reason: FORCE_FILE,
        });
    }
  }

  #offerOf(orders: Orders | undefined): Offer | undefined {
    const { metadata, data } = this.#link.secret ?? {};
    if (!orders && metadata?.annotations?.[ORDERS])
      throw new Failure("BadOrders", "its orders are from a newer Lightfoot; upgrade the agent");
    // The Secret may have moved on since the orders were read, and then wakes us for another pass.
    if (orders?.revision && orders.revision !== this.#offer?.id) this.#offer = offerIn(data?.revision);
    return orders?.revision === this.#offer?.id ? this.#offer : undefined;
  }

  #keptRevision(host: Host): KeptRevision {
    const mark = stateMark(host.files);
    if (this.#kept?.mark !== mark) this.#kept = { mark, revision: keptRevision(host) };
    return this.#kept.revision;
  }

  #send(news: News): Promise<boolean> {
    this.#news = news;
    return this.#link.send(reportOf(news));
  }
}

function ledgerOf(host: Host): Ledger {
  return readLedger(host.files) ?? freshLedger(host);
}

function newsIn(report: MachineReport | undefined): News {
  const { pool, offered, applied, modules = [], grant, certificate } = report ?? {};
  return { pool, offered, applied, modules, grant, certificate };
}
