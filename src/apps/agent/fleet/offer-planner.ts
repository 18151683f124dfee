import { Retries, type CrashLoops } from "../retries.ts";
import { agentTroubleOf } from "../source.ts";
import type { Payload } from "#fleet/link.ts";
import type { Host } from "#machine/host/host.ts";
import type { ManagedPath } from "#machine/host/watch/places.ts";
import type { Request } from "#machine/request.ts";
import { readLedger, stateMark } from "#machine/store/ledger.ts";
import { exceeds, type Level } from "#model/disruption.ts";
import {
  stillApplies,
  type PreviewAnswer,
  type RemoteOverride,
  type ReportedModule,
} from "#model/machine.ts";
import type { Outcome } from "#model/outcome.ts";
import { waitsForPerson } from "#model/plan.ts";
import { FORCE_FILE } from "#model/paths.ts";
import { evidenceOf, planOf, propose, summaryOf, type GrantProposal, type Planned } from "./proposal.ts";
import { whatIsDown, withFailures, type ReportBody } from "./report.ts";
import { changeTo, keptRevision, offerIn, type Inbox, type KeptRevision } from "./revision.ts";

export interface FleetOptions {
  machine: string;
  /** Whatever the pool grants, nothing above this is done. */
  allow: Level;
  intervalMs: number;
}

export interface OfferPlan {
  body: ReportBody;
  /** Absent where the machine is as the offer declares. */
  planned?: Planned;
  proposal?: GrantProposal;
}

/** Plans for the revision on offer, to report what a grant would do. It writes nothing. */
export class OfferPlanner {
  /** The paths of an offer that is not applied yet. A change to one may alter the plan. */
  paths: ManagedPath[] = [];
  readonly #options: FleetOptions;
  readonly #crashLoops: CrashLoops;
  readonly #retries: Retries;
  /** Blocked modules whose time to be tried again has come. */
  readonly #due = new Set<string>();
  #kept: { mark: string; revision: KeptRevision } | undefined;
  /** What a force file covered. The file is removed before the grant comes, so it is remembered here. */
  #forced: RemoteOverride[] = [];

  constructor(options: FleetOptions, crashLoops: CrashLoops) {
    this.#options = options;
    this.#crashLoops = crashLoops;
    this.#retries = new Retries(options.intervalMs);
  }

  /** `local` is the latest outcome for the documents that the machine keeps. */
  async planOffer(
    host: Host,
    { orders, offer, previews }: Inbox,
    local: Outcome,
    before: ReportBody | undefined,
  ): Promise<OfferPlan> {
    const kept = this.#keptRevision(host);
    const applied = kept.isApplied ? kept.id : undefined;
    const isCurrent = applied === offer?.id;
    const body: ReportBody = {
      pool: orders?.pool,
      offered: offer?.id,
      applied,
      modules: local.modules.filter(({ reason }) => reason !== "Released"),
      unwell: whatIsDown(local),
      certificate: isCurrent ? offer?.certificate : before?.certificate,
      previews: await answerPreviews(host, { orders, previews }, kept, before?.previews),
    };
    this.paths = [];
    const { release = [], ...asked } = orders?.asked ?? {};
    const isReady = release.length === 0 && local.modules.every(({ state }) => state === "Ready");
    if (!orders || !offer || (isCurrent && isReady)) return { body };

    const { request, lostValues } = changeTo(offer, kept, orders);
    const { modules, planned, proposal, paths } = await propose(host, {
      request: {
        ...this.#requestFor(host),
        ...request,
        ...asked,
        release: [...new Set([...(request.release ?? []), ...release])],
      },
      lostValues,
      overrides: [...(orders.overrides ?? []), ...this.#forced],
      isNew: kept.id !== offer.id,
      salt: `${this.#options.machine} ${offer.salt ?? offer.id} ${orders.offeredAt}`,
    });
    this.paths = paths;
    this.#forced = this.#forced.filter((override) => stillApplies(override, modules));
    const level = proposal?.reported.levelToApprove ?? "none";
    if (exceeds(level, this.#options.allow))
      return { body: { ...body, modules: notAllowed(modules, level, this.#options.allow) } };
    const reported = { ...body, modules: withFailures(modules, local), plan: proposal?.reported };
    return { body: reported, planned, proposal };
  }

  carriedOut(outcome: Outcome): void {
    this.#due.clear();
    this.#crashLoops.note(outcome, performance.now());
  }

  /** The local pass removes the force file, but may disturb nothing, so the rest of the force needs a grant. */
  async noteForceFile(host: Host): Promise<void> {
    if (!host.files.stat(FORCE_FILE)) return;
    const { plan, desired } = await planOf(host, { command: "agent", allow: "cutover", forceFile: true });
    const drift = plan.steps.filter(({ verdict }) => verdict === "drift");
    for (const module of new Set(drift.map((step) => step.module))) {
      if (drift.some((step) => step.module === module && !step.override)) continue;
      const saw = evidenceOf("force", module, plan.steps, desired);
      this.#forced.push({ type: "force", module, saw, user: host.user.name, reason: FORCE_FILE });
    }
  }

  /** Only a grant tries a failed module again, and the pool gives none until a person has acted. */
  #requestFor(host: Host): Omit<Request, "take"> {
    const modules = readLedger(host.files)?.modules ?? new Map<string, never>();
    this.#retries.note(modules, performance.now());
    for (const name of this.#retries.takeDue(performance.now())) this.#due.add(name);
    const failed = [...modules].flatMap(([name, { failure }]) => (failure?.state === "Failed" ? name : []));
    const leaveDown = this.#crashLoops.leaveDown();
    return {
      command: "agent",
      allow: "cutover",
      allowsUndeclared: true,
      retry: [...failed, ...this.#due],
      leaveDown,
    };
  }

  #keptRevision(host: Host): KeptRevision {
    const mark = stateMark(host.files);
    if (this.#kept?.mark !== mark) this.#kept = { mark, revision: keptRevision(host) };
    return this.#kept.revision;
  }
}

function notAllowed(modules: readonly ReportedModule[], level: Level, allow: Level): ReportedModule[] {
  const message = `the plan is a ${level}, and the agent runs with --allow ${allow}`;
  return modules.map((module) =>
    module.state === "Pending"
      ? { name: module.name, state: "Blocked", reason: "NotAllowed", message }
      : module,
  );
}

/** Plans each unpublished revision once, and writes nothing. */
async function answerPreviews(
  host: Host,
  { orders, previews }: Inbox,
  kept: KeptRevision,
  earlier: readonly PreviewAnswer[] = [],
): Promise<PreviewAnswer[] | undefined> {
  const answers: PreviewAnswer[] = [];
  for (const { id, revision } of previews)
    answers.push(
      earlier.find((each) => each.id === id) ?? { id, ...(await answer(host, revision, kept, orders)) },
    );
  return answers.length > 0 ? answers : undefined;
}

async function answer(
  host: Host,
  revision: () => Payload,
  kept: KeptRevision,
  orders: Inbox["orders"],
): Promise<Omit<PreviewAnswer, "id">> {
  try {
    const { request, lostValues } = changeTo(offerIn(revision()), kept, { rolledBack: orders?.rolledBack });
    const { plan } = await planOf(host, {
      command: "plan",
      allow: "cutover",
      allowsUndeclared: true,
      retry: true,
      ...request,
    });
    return {
      ...summaryOf(plan.steps, plan.disruptions, { omitted: plan.omitted, lostValues }),
      waiting: plan.modules.filter(({ state }) => waitsForPerson(state)),
    };
  } catch (error) {
    return { ...summaryOf([], []), waiting: [], error: agentTroubleOf(error).message };
  }
}
