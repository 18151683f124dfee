// Answers an operator's orders with the same agent that answers a cluster's.
import { version as agentVersion } from "../../../../package.json";
import { fromStored, idOf } from "#config/documents/index.ts";
import type { Order, OrderAnswer } from "#fleet/exchange.ts";
import type { Delivery, Link } from "#fleet/link.ts";
import type { Host } from "#machine/host/host.ts";
import { outcomeOf, preview } from "#machine/preview.ts";
import { alreadyLocked, freshLedger, withLock } from "#machine/state.ts";
import { failingChecks, servingStatusOf } from "#machine/status.ts";
import { intentFiles } from "#machine/store/intent.ts";
import { readLedger, writeLedger } from "#machine/store/ledger.ts";
import { must } from "#model/bug.ts";
import { exceeds, isUndeclared } from "#model/disruption.ts";
import type { Listener } from "#model/listener.ts";
import { isUnderway, type Asked, type GrantAnswer, type MachineReport } from "#model/machine.ts";
import { withUnhealthy, type Outcome } from "#model/outcome.ts";
import { sameValue } from "#model/value.ts";
import type { Log } from "#os/daemon/log.ts";
import { jsonReport } from "#report/json.ts";
import type { PlanReport } from "#report/plan-report.ts";
import { spansOf } from "#report/fleet/spans.ts";
import { textReport, type Tense } from "#report/text.ts";
import { OfferPlanner, type FleetOptions, type OfferPlan } from "../../agent/fleet/offer-planner.ts";
import { finalAnswer } from "../../agent/fleet/proposal.ts";
import { reportOf } from "../../agent/fleet/report.ts";
import { openDelivery, readPrevious } from "../../agent/fleet/revision.ts";
import { FleetSource } from "../../agent/fleet/source.ts";
import { CrashLoops } from "../../agent/retries.ts";
import { leaveLoginScope } from "../detach.ts";
import { earlierAfter, keptBy, offerFor, type Kept, type Offer } from "./offers.ts";
import { readRecords, writeRecords, type Records } from "./records.ts";

type Answer = OrderAnswer<PlanReport>;

/** Nothing is tried again by the clock: a person is there to ask for it. */
const INTERVAL_MS = 3_600_000;
/** The operator's side tells what happens. */
const NO_LOG = { info: () => undefined } as unknown as Log;

interface Reading {
  kept: Kept;
  records: Records;
  offer: Offer;
  delivery: Delivery;
}

export class OrderDesk implements Link {
  readonly #hostNow: () => Host;
  readonly #listener: Listener;
  /** It lasts as long as the session, and so does its watch on a canary's health. */
  #source: FleetSource | undefined;
  #delivery: Delivery | undefined;
  #report: MachineReport | undefined;

  constructor(hostNow: () => Host, listener: Listener) {
    this.#hostNow = hostNow;
    this.#listener = listener;
  }

  /** An order that changes nothing takes no lock, and writes nothing. */
  async answer(order: Order): Promise<Answer> {
    const host = this.#hostNow();
    const reading = read(host, order);
    if (order.mode !== "apply" || !(needsPass(host, order, reading) || isNews(order, reading)))
      return planned(host, order, reading);
    return withLock(host, this.#listener, order.lockWaitMs, async () => {
      // A revision's ID is keyed, and must be the same for the next order.
      if (!readLedger(host.files)) await writeLedger(host.files, freshLedger(host));
      const locked = read(host, order);
      const { kept, records, offer } = locked;
      const moves = isGranted(order, records) && !order.orders.goBack;
      const earlier = moves ? earlierAfter(offer.stored, records, kept) : records.earlier;
      const revisions = [offer.payload, ...(kept.revision ? [kept.revision] : [])];
      await writeRecords(
        host.files,
        { ...records, memo: order.memo, offer: offer.stored, earlier },
        revisions,
      );
      return needsPass(host, order, locked) ? this.#pass(host, order, locked) : planned(host, order, locked);
    });
  }

  async #pass(host: Host, order: Order, { delivery, offer }: Reading): Promise<Answer> {
    if (host.system) await leaveLoginScope(this.#listener);
    this.#delivery = delivery;
    if (!this.#source) {
      this.#source = new FleetSource(
        () => alreadyLocked(this.#hostNow()),
        () => this,
        optionsOf(order),
      );
      this.#source.start({ log: NO_LOG, signal: new AbortController().signal, wake: () => undefined });
    }
    const { outcome, upkeep = outcome } = await this.#source.pass([], {
      ...this.#listener,
      drifted: () => undefined,
    });
    const done = [...(hasDone(upkeep) ? [upkeep] : []), ...(outcome === upkeep ? [] : [outcome])];
    const report = must(this.#report, "the report of a pass");
    const left = isUnderway(report.grant) ? undefined : await outlook(host, order, this.#source.latest);
    const { modules, warnings, unhealthy, redactor } = outcome;
    const rest = { modules, warnings, unhealthy, redactor, steps: [], disruptions: [], minted: [] };
    return {
      target: offer.payload.id,
      report,
      done: done.map((each) => shown(withUnhealthy(each), "applied", order)),
      shown: shown(left ?? withUnhealthy({ ...rest, level: "none" }), "plan", order),
    };
  }

  delivery(): Delivery {
    return must(this.#delivery, "the orders of a pass");
  }

  storedReport(): Promise<{ report: MachineReport }> {
    const { grant, soak, unwell } = readRecords(this.#hostNow().files);
    return Promise.resolve({ report: stamped(reportOf({ modules: [], grant, soak, unwell })) });
  }

  async send(report: Omit<MachineReport, "version" | "agentVersion">): Promise<boolean> {
    const { files } = this.#hostNow();
    const { grant, soak, unwell } = report;
    await writeRecords(files, { ...readRecords(files), grant, soak, unwell });
    this.#report = stamped(report);
    return true;
  }
}

function read(host: Host, order: Order): Reading {
  const [kept, records] = [keptBy(host), readRecords(host.files)];
  const offer = offerFor(order, kept, records, host);
  const { payload, stored } = offer;
  const asked = order.orders.asked && askedHere(order.orders.asked, kept, offer);
  const orders = { ...order.orders, revision: payload.id, rolledBack: stored.rolledBack, asked };
  return { kept, records, offer, delivery: { orders, revision: () => payload, previews: [] } };
}

/** A command names modules for a whole fleet, and this machine may have only some of them. */
function askedHere(asked: Asked, kept: Kept, { payload }: Offer): Asked {
  const had = new Set(kept.documents.map(idOf));
  const { take = [], force = [], release = [] } = asked;
  const offered = take.length + force.length > 0 ? payload.modules.map(fromStored).map(idOf) : [];
  const sent = new Set(kept.revision?.modules.map(fromStored).map(idOf));
  const stays = (id: string): boolean => offered.includes(id) || (had.has(id) && !sent.has(id));
  return {
    ...asked,
    take: take.filter((name) => stays(`Module/${name}`)),
    force: force.filter((name) => stays(`Module/${name}`)),
    release: release.filter((name) => had.has(name.includes("/") ? name : `Module/${name}`)),
  };
}

function isGranted({ orders: { grant } }: Order, records: Records): boolean {
  return grant !== undefined && grant.number > (records.grant?.number ?? 0);
}

function needsPass({ files }: Host, order: Order, { records }: Reading): boolean {
  const isUnfinished = isUnderway(records.grant) || intentFiles(files).length > 0;
  const isOnTrial = order.orders.soak === true || readPrevious(files) !== undefined;
  return isGranted(order, records) || isUnfinished || isOnTrial;
}

function isNews({ memo }: Order, { records, offer, kept }: Reading): boolean {
  if (isBare(kept, offer) && !records.offer) return false;
  return !sameValue([memo, offer.stored], [records.memo, records.offer]);
}

/** It has no revision, and is offered no module. */
function isBare(kept: Kept, { payload }: Offer): boolean {
  return kept.revision === undefined && payload.modules.length === 0;
}

/** What a pass would report, with nothing written. */
async function planned(
  host: Host,
  order: Order,
  { kept, records, offer, delivery }: Reading,
): Promise<Answer> {
  const [local, [failing]] = await Promise.all([
    preview(host, { command: "agent", allow: "restart" }),
    failingChecks(host),
  ]);
  const planner = new OfferPlanner(optionsOf(order), new CrashLoops());
  const latest = await planner.planOffer(host, openDelivery(delivery, undefined), local, undefined);
  const { body } = latest;
  const target = offer.payload.id;
  const isIdle = isBare(kept, offer) && !latest.planned?.plan.work.stages.length;
  const report = reportOf({
    ...body,
    ...(isIdle && { applied: target, plan: undefined }),
    unwell: body.unwell ?? (failing && local.redactor.sentence(failing.message)),
    previous: readPrevious(host.files)?.id,
    grant: lastAnswer(host, records),
  });
  const showsStatus = order.mode === "status" && (isIdle || kept.revision?.id === target);
  const outcome = showsStatus
    ? await servingStatusOf(host)
    : withUnhealthy((await outlook(host, order, latest)) ?? local);
  const tense = showsStatus ? "status" : "plan";
  return {
    target,
    report: stamped(report),
    done: [],
    shown: shown(outcome, tense, order),
  };
}

/** A run that was cut off after its last write has an outcome, although it never stored it. */
export function lastAnswer({ files }: Host, { grant }: Records): GrantAnswer | undefined {
  return isUnderway(grant) && intentFiles(files).length === 0 ? finalAnswer(grant, files) : grant;
}

/** The agent's plan allows every level. Where the pool does not, it is made again, to show which modules wait. */
async function outlook(
  host: Host,
  { allow }: Order,
  latest: OfferPlan | undefined,
): Promise<Outcome | undefined> {
  const { planned: own, proposal } = latest ?? {};
  if (
    proposal &&
    (exceeds(proposal.reported.levelToApprove, allow) || proposal.plan.disruptions.some(isUndeclared))
  )
    return preview(host, { ...proposal.request, allow, allowsUndeclared: false });
  return own && outcomeOf(own.plan, { due: [], redactor: own.desired.redactor });
}

/** The approval is the whole fleet's, and only the operator's side knows the clients by name. */
function shown(outcome: Outcome, tense: Tense, { text }: Order): Answer["shown"] {
  const disruptions = outcome.disruptions.map((each) => ({ ...each, clients: undefined }));
  return {
    report: { ...jsonReport(outcome, text), approval: undefined },
    text: spansOf((style) =>
      textReport({ ...outcome, disruptions }, tense, [], { style, verbose: text.verbose }),
    ),
  };
}

function hasDone({ steps, disruptions }: Outcome): boolean {
  return [...steps, ...disruptions].some(({ done }) => done);
}

function optionsOf({ machine }: Order): FleetOptions {
  return { machine, allow: "cutover", intervalMs: INTERVAL_MS };
}

function stamped(report: Omit<MachineReport, "version" | "agentVersion">): MachineReport {
  return { version: 1, agentVersion, ...report };
}
