import { KeptSource } from "../kept-source.ts";
import {
  aboutToReboot,
  agentTroubleOf,
  waitsItsTurn,
  type AgentContext,
  type ModuleSource,
  type AgentPass,
  type PassListener,
} from "../source.ts";
import type { Link } from "#fleet/link.ts";
import type { Host } from "#machine/host/host.ts";
import { placesOf } from "#machine/host/watch/places.ts";
import { alreadyLocked, freshLedger, withLock } from "#machine/state.ts";
import { readLedger, writeLedger } from "#machine/store/ledger.ts";
import { must } from "#model/bug.ts";
import type { Facts } from "#model/facts.ts";
import { SILENT } from "#model/listener.ts";
import { isUnderway, type GrantAnswer, type MachineReport } from "#model/machine.ts";
import type { Outcome } from "#model/outcome.ts";
import type { Log } from "#os/daemon/log.ts";
import { HealthWatch, Soak, SOAK_PAUSE_MS } from "./health.ts";
import { OfferPlanner, type FleetOptions, type OfferPlan } from "./offer-planner.ts";
import { carryOut, finalAnswer, objectionTo, type GrantProposal } from "./proposal.ts";
import { reportOf, whatIsDown, whatWasStartedAgain, type ReportBody } from "./report.ts";
import { forgetPrevious, keepPrevious, openDelivery, readPrevious, type Inbox } from "./revision.ts";

const CAUSE = "fleet";
/** Health has its own cause, which is never news, so that the loop slows the reports of a flapping check. */
const HEALTH_CAUSE = "health";
const HEALTH_PAUSE_MS = 10_000;

/** The link calls `wake` when it has something to read, or can send again. */
type OpenLink = (context: Omit<AgentContext, "wake"> & { wake(): void }) => Link;

/** Keeps the machine at the revision that it has, disturbing nothing, and moves it on only by a grant. */
export class FleetSource implements ModuleSource {
  /** The last plan for the offer. */
  latest: OfferPlan | undefined;
  readonly #hostNow: () => Host;
  readonly #openLink: OpenLink;
  readonly #options: FleetOptions;
  readonly #local: KeptSource;
  readonly #planner: OfferPlanner;
  readonly #health = new HealthWatch();
  readonly #soak = new Soak();
  /** The last pass's host. `places` uses it, since making a new one may throw. */
  #host: Host;
  #link!: Link;
  #log!: Log;
  #inbox: Inbox | undefined;
  /** The latest report, which may not have been sent yet. */
  #body: ReportBody | undefined;
  #facts: Partial<Facts> | undefined;

  constructor(hostNow: () => Host, openLink: OpenLink, options: FleetOptions) {
    this.#hostNow = hostNow;
    this.#host = hostNow();
    this.#openLink = openLink;
    this.#options = options;
    this.#local = new KeptSource(hostNow, "none", options.intervalMs);
    this.#planner = new OfferPlanner(options, this.#local.crashLoops);
  }

  start({ log, signal, wake }: AgentContext): void {
    this.#log = log;
    this.#link = this.#openLink({ log, signal, wake: () => wake(CAUSE) });
    const pauseMs = (): number =>
      this.#inbox?.orders?.soak ? SOAK_PAUSE_MS : Math.min(HEALTH_PAUSE_MS, this.#options.intervalMs);
    void this.#health.watch(pauseMs, signal, (failure) => {
      this.#soak.note(failure);
      wake(HEALTH_CAUSE);
    });
  }

  places(): ReadonlySet<string> {
    const { files, user } = this.#host;
    return new Set([...this.#local.places(), ...placesOf(files, user.uid, this.#planner.paths)]);
  }

  async pass(changed: readonly string[], listener: PassListener): Promise<AgentPass> {
    const host = (this.#host = this.#hostNow());
    const stored = await this.#link.storedReport();
    if (stored) this.#body ??= bodyOf(stored.report);
    try {
      // While the addresses are not known, the last ones stand, so the revision does not change.
      const facts = host.facts();
      this.#facts = { ...facts, addresses: facts.addresses ?? this.#body?.facts?.addresses };
      await this.#planner.noteForceFile(host);
      const local = await this.#local.pass(changed, listener);
      if (stored) {
        this.#inbox = openDelivery(this.#link.delivery(), this.#inbox);
        this.#soak.follow(this.#inbox.orders?.soaking, stored.report?.soak);
      }
      this.#soak.note(whatIsDown(local.outcome) ?? whatWasStartedAgain(local.outcome));
      const inbox = this.#inbox;
      if (!stored || !inbox) return local;
      const outcome = await withLock(host, SILENT, 0, () =>
        this.#answerOrders(alreadyLocked(host), withRevert(inbox, host), local.outcome, listener),
      );
      const dueAt = inbox.orders?.soak
        ? Math.min(Date.now() + SOAK_PAUSE_MS, local.dueAt ?? Infinity)
        : local.dueAt;
      return { ...local, outcome, upkeep: local.outcome, dueAt, isNews: changed.includes(CAUSE) };
    } catch (error) {
      const { reason, message: trouble } = agentTroubleOf(error);
      const unwell = this.#health.failure ?? this.#body?.unwell;
      if (this.#body && !waitsItsTurn(reason))
        await this.#send({ ...this.#body, trouble, unwell, plan: undefined });
      throw error;
    }
  }

  /** Gives the outcome of the grant, if one was carried out. */
  async #answerOrders(host: Host, inbox: Inbox, local: Outcome, listener: PassListener): Promise<Outcome> {
    // Evidence is keyed, and the key must be the same on the next pass.
    if (readLedger(host.files) === undefined) await writeLedger(host.files, freshLedger(host));
    if (isRebooting(local)) throw aboutToReboot();
    const earlier = this.#body?.grant;
    const answer = isUnderway(earlier) ? finalAnswer(earlier, host.files) : earlier;
    const { body, proposal } = await this.#planOffer(host, inbox, local, answer);
    const grant = inbox.orders?.grant;
    if (!grant || grant.number <= (answer?.number ?? 0)) {
      await this.#send({ ...body, grant: answer });
      return local;
    }

    const { number, revision } = grant;
    const objection = objectionTo(grant, inbox.offer?.id, proposal);
    if (objection || !proposal) {
      this.#log.info({ event: "declined", grant: number }, `grant ${number} is declined, since ${objection}`);
      await this.#send({ ...body, grant: { number, revision, phase: "Declined", message: objection } });
      return local;
    }
    const begun: GrantAnswer = {
      number,
      revision,
      phase: "Applying",
      sequence: proposal.desired.ledger.sequence,
    };
    await keepPrevious(host.files, body.certificate);
    // The change begins only once the controller can know of it.
    if (!(await this.#send({ ...body, grant: begun }))) return local;
    return this.#apply(host, inbox, proposal, begun, listener);
  }

  async #apply(
    host: Host,
    inbox: Inbox,
    proposal: GrantProposal,
    begun: GrantAnswer,
    listener: PassListener,
  ): Promise<Outcome> {
    const { number, revision } = begun;
    const { id, level } = proposal.reported;
    this.#log.info(
      { event: "granted", grant: number, revision, plan: id },
      `applying revision ${revision}, at level ${level}`,
    );
    const orders = must(inbox.orders, "the orders of a grant");
    const outcome = await carryOut(host, orders, proposal, listener);
    this.#planner.carriedOut(outcome);
    if (isRebooting(outcome)) {
      await this.#send({ ...this.#body!, grant: { ...begun, phase: "Rebooting" } });
      return outcome;
    }
    const answer = finalAnswer(begun, host.files);
    const spent = { ...inbox, orders: { ...orders, asked: undefined } };
    const { body } = await this.#planOffer(host, spent, outcome, answer);
    // If the same plan is still there, the grant has failed. Otherwise it would be granted again and again.
    const failed: GrantAnswer = { ...begun, phase: "Failed", message: "its plan could not be carried out" };
    await this.#send({ ...body, grant: body.plan?.id === id ? failed : answer });
    return outcome;
  }

  /** Adds the machine's health, and the revision that it can go back to. */
  async #planOffer(
    host: Host,
    inbox: Inbox,
    local: Outcome,
    answer: GrantAnswer | undefined,
  ): Promise<OfferPlan> {
    const { soak, soaking } = inbox.orders ?? {};
    const { body, proposal } = (this.latest = await this.#planner.planOffer(host, inbox, local, this.#body));
    // After a failure the kept documents are not what runs, so the previous revision is the only record of that.
    const isLeftFailed = answer?.phase === "Failed" && body.applied === undefined;
    if (!soak && !isLeftFailed) await forgetPrevious(host.files);
    const mayBeStarting = isUnderway(this.#body?.grant) && !this.#body.unwell;
    const failure = await this.#health.check(host, soaking?.isOver ? soaking.since : undefined, {
      mayBeStarting,
    });
    this.#soak.note(failure);
    const health = { unwell: body.unwell ?? failure, soak: this.#soak.answer() };
    return { body: { ...body, ...health, previous: readPrevious(host.files)?.id }, proposal };
  }

  #send(body: ReportBody): Promise<boolean> {
    this.#body = { ...body, facts: this.#facts ?? body.facts };
    return this.#link.send(reportOf(this.#body));
  }
}

function withRevert(inbox: Inbox, { files }: Host): Inbox {
  return inbox.orders?.goBack ? { ...inbox, offer: readPrevious(files) ?? inbox.offer } : inbox;
}

function isRebooting({ modules }: Outcome): boolean {
  return modules.some(({ reason }) => reason === "Rebooting");
}

function bodyOf(report: MachineReport | undefined): ReportBody {
  const {
    pool,
    offered,
    applied,
    previous,
    modules = [],
    grant,
    unwell,
    soak,
    certificate,
    facts,
  } = report ?? {};
  return { pool, offered, applied, previous, modules, grant, unwell, soak, certificate, facts };
}
