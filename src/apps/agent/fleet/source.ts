import { KeptSource } from "../kept-source.ts";
import type { Pass, PassListener, ModuleSource, Surroundings } from "../source.ts";
import { aboutToReboot, agentTroubleOf, waitsItsTurn } from "../trouble.ts";
import type { Link } from "../../../fleet/link.ts";
import type { Host } from "../../../machine/host/host.ts";
import { placesOf } from "../../../machine/host/watch/places.ts";
import { alreadyLocked, freshLedger, withLock } from "../../../machine/state.ts";
import { readLedger, writeLedger } from "../../../machine/store/ledger.ts";
import { SILENT } from "../../../model/listener.ts";
import { isUnderway, type GrantAnswer, type MachineReport } from "../../../model/machine.ts";
import type { Outcome } from "../../../model/outcome.ts";
import type { Log } from "../../../os/daemon/log.ts";
import { Appraiser, type Appraisal, type Terms } from "./appraiser.ts";
import { carryOut, finalAnswer, objectionTo } from "./grant.ts";
import { HealthWatch } from "./health.ts";
import { forgetPrevious, keepPrevious, readPrevious } from "./previous.ts";
import { reportOf, whatIsDown, whatWasStartedAgain, type News } from "./report.ts";
import { type Inbox, openDelivery } from "./revision.ts";
import { Soak, SOAK_PAUSE_MS } from "./soak.ts";
import type { Proposal } from "./survey.ts";

const CAUSE = "fleet";
/** A cause of its own, which is never news, so that the loop slows the reports of a check that flaps. */
const HEALTH_CAUSE = "health";
const HEALTH_PAUSE_MS = 10_000;

/** The link calls `wake` when it has something to read, or can send again. */
type OpenLink = (around: Omit<Surroundings, "wake"> & { wake(): void }) => Link;

/** Keeps the machine at the revision that it has, disturbing nothing, and moves it on only by a grant. */
export class FleetSource implements ModuleSource {
  readonly #hostNow: () => Host;
  readonly #openLink: OpenLink;
  readonly #terms: Terms;
  readonly #local: KeptSource;
  readonly #appraiser: Appraiser;
  readonly #health = new HealthWatch();
  readonly #soak = new Soak();
  /** That of the last pass, since to make one may fail. */
  #host: Host;
  #link!: Link;
  #log!: Log;
  #inbox: Inbox | undefined;
  /** As last worked out, which the API may not have yet. */
  #news: News | undefined;

  constructor(hostNow: () => Host, openLink: OpenLink, terms: Terms) {
    this.#hostNow = hostNow;
    this.#host = hostNow();
    this.#openLink = openLink;
    this.#terms = terms;
    this.#local = new KeptSource(hostNow, "none", terms.intervalMs);
    this.#appraiser = new Appraiser(terms, this.#local.crashLoops);
  }

  start({ log, signal, wake }: Surroundings): void {
    this.#log = log;
    this.#link = this.#openLink({ log, signal, wake: () => wake(CAUSE) });
    const pauseMs = (): number =>
      this.#inbox?.orders?.soak ? SOAK_PAUSE_MS : Math.min(HEALTH_PAUSE_MS, this.#terms.intervalMs);
    void this.#health.watch(pauseMs, signal, (failure) => {
      this.#soak.note(failure);
      wake(HEALTH_CAUSE);
    });
  }

  places(): ReadonlySet<string> {
    const { files, user } = this.#host;
    return new Set([...this.#local.places(), ...placesOf(files, user.uid, this.#appraiser.paths)]);
  }

  async pass(changed: readonly string[], listener: PassListener): Promise<Pass> {
    const host = (this.#host = this.#hostNow());
    const stored = await this.#link.storedReport();
    if (stored) this.#news ??= newsIn(stored.report);
    try {
      await this.#appraiser.noteForceFile(host);
      const local = await this.#local.pass(changed, listener);
      if (stored) {
        this.#inbox = openDelivery(this.#link.delivery(), this.#inbox);
        this.#soak.follow(this.#inbox.orders?.soaking, stored.report?.soak);
      }
      this.#soak.note(whatIsDown(local.outcome) ?? whatWasStartedAgain(local.outcome));
      const inbox = this.#inbox;
      if (!stored || !inbox) return local;
      const outcome = await withLock(host, SILENT, 0, () =>
        this.#handOver(alreadyLocked(host), withWayBack(inbox, host), local.outcome, listener),
      );
      const dueAt = inbox.orders?.soak
        ? Math.min(Date.now() + SOAK_PAUSE_MS, local.dueAt ?? Infinity)
        : local.dueAt;
      return { ...local, outcome, dueAt, isNews: changed.includes(CAUSE) };
    } catch (error) {
      const { reason, message: trouble } = agentTroubleOf(error);
      const unwell = this.#health.failure ?? this.#news?.unwell;
      if (this.#news && !waitsItsTurn(reason))
        await this.#send({ ...this.#news, trouble, unwell, plan: undefined });
      throw error;
    }
  }

  /** Gives the outcome of the grant, if one was carried out. */
  async #handOver(host: Host, inbox: Inbox, local: Outcome, listener: PassListener): Promise<Outcome> {
    // Evidence is keyed, and the key must be the same on the next pass.
    if (readLedger(host.files) === undefined) await writeLedger(host.files, freshLedger(host));
    if (isRebooting(local)) throw aboutToReboot();
    const earlier = this.#news?.grant;
    const answer = isUnderway(earlier) ? finalAnswer(earlier, host.files) : earlier;
    const { news, proposal } = await this.#appraise(host, inbox, local, answer);
    const grant = inbox.orders?.grant;
    if (!grant || grant.number <= (answer?.number ?? 0)) {
      await this.#send({ ...news, grant: answer });
      return local;
    }

    const { number, revision } = grant;
    const objection = objectionTo(grant, inbox.offer?.id, proposal);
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
    await keepPrevious(host.files, news.certificate);
    // Nothing is begun that the controller cannot know of.
    if (!(await this.#send({ ...news, grant: begun }))) return local;
    return this.#apply(host, inbox, proposal, begun, listener);
  }

  async #apply(
    host: Host,
    inbox: Inbox,
    proposal: Proposal,
    begun: GrantAnswer,
    listener: PassListener,
  ): Promise<Outcome> {
    const { number, revision } = begun;
    const { id, level } = proposal.reported;
    this.#log.info(
      { event: "granted", grant: number, revision, plan: id },
      `applying revision ${revision}, at level ${level}`,
    );
    const outcome = await carryOut(host, inbox.orders?.pool ?? "", proposal, listener);
    this.#appraiser.carriedOut(outcome);
    if (isRebooting(outcome)) {
      await this.#send({ ...this.#news!, grant: { ...begun, phase: "Rebooting" } });
      return outcome;
    }
    const answer = finalAnswer(begun, host.files);
    const { news } = await this.#appraise(host, inbox, outcome, answer);
    // Or it would be granted again and again.
    const inVain: GrantAnswer = { ...begun, phase: "Failed", message: "its plan could not be carried out" };
    await this.#send({ ...news, grant: news.plan?.id === id ? inVain : answer });
    return outcome;
  }

  /** With the machine's health, and with what it can go back to. */
  async #appraise(
    host: Host,
    inbox: Inbox,
    local: Outcome,
    answer: GrantAnswer | undefined,
  ): Promise<Appraisal> {
    const { soak, soaking } = inbox.orders ?? {};
    const { news, proposal } = await this.#appraiser.appraise(host, inbox, local, this.#news);
    // After a failure the machine keeps documents that it does not run, so this is its only record of what it does.
    const isLeftFailed = answer?.phase === "Failed" && news.applied === undefined;
    if (!soak && !isLeftFailed) await forgetPrevious(host.files);
    const mayBeStarting = isUnderway(this.#news?.grant) && !this.#news.unwell;
    const failure = await this.#health.check(
      host,
      soaking?.isOver ? soaking.since : undefined,
      mayBeStarting,
    );
    this.#soak.note(failure);
    const health = { unwell: news.unwell ?? failure, soak: this.#soak.answer() };
    return { news: { ...news, ...health, previous: readPrevious(host.files)?.id }, proposal };
  }

  #send(news: News): Promise<boolean> {
    this.#news = news;
    return this.#link.send(reportOf(news));
  }
}

function withWayBack(inbox: Inbox, { files }: Host): Inbox {
  return inbox.orders?.goBack ? { ...inbox, offer: readPrevious(files) ?? inbox.offer } : inbox;
}

function isRebooting({ modules }: Outcome): boolean {
  return modules.some(({ reason }) => reason === "Rebooting");
}

function newsIn(report: MachineReport | undefined): News {
  const { pool, offered, applied, previous, modules = [], grant, unwell, soak, certificate } = report ?? {};
  return { pool, offered, applied, previous, modules, grant, unwell, soak, certificate };
}
