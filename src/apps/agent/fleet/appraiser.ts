import type { Request } from "../../../machine/request.ts";
import type { Host } from "../../../machine/host/host.ts";
import type { ManagedPath } from "../../../machine/host/watch/places.ts";
import { exceeds, type Level } from "../../../model/disruption.ts";
import { stillApplies, type RemoteOverride, type ReportedModule } from "../../../model/machine.ts";
import type { Outcome } from "../../../model/outcome.ts";
import { FORCE_FILE } from "../../../model/state-folder.ts";
import { readLedger, stateMark } from "../../../machine/store/ledger.ts";
import type { CrashLoops } from "../crash-loops.ts";
import { Retries } from "../retries.ts";
import { evidenceOf } from "./evidence.ts";
import { answerPreviews } from "./previews.ts";
import { whatIsDown, withFailures, type News } from "./report.ts";
import { changeTo, keptRevision, type KeptRevision, type Inbox } from "./revision.ts";
import { planOf, survey, type Proposal } from "./survey.ts";

export interface Terms {
  machine: string;
  /** Whatever the pool grants, nothing above this is done. */
  allow: Level;
  intervalMs: number;
}

export interface Appraisal {
  news: News;
  proposal?: Proposal;
}

/** Works out how the machine stands to its offer, and what it would do if it were granted. Writes nothing. */
export class Appraiser {
  /** Those of an offer that is not applied yet, whose change may alter the plan. */
  paths: ManagedPath[] = [];
  readonly #terms: Terms;
  readonly #crashLoops: CrashLoops;
  readonly #retries: Retries;
  /** Blocked modules whose time to be tried again has come. */
  readonly #due = new Set<string>();
  #kept: { mark: string; revision: KeptRevision } | undefined;
  /** What a force file covered. The file is gone, and the grant that it needs is still to come. */
  #forced: RemoteOverride[] = [];

  constructor(terms: Terms, crashLoops: CrashLoops) {
    this.#terms = terms;
    this.#crashLoops = crashLoops;
    this.#retries = new Retries(terms.intervalMs);
  }

  /** `local` is the latest outcome for the documents that the machine keeps. */
  async appraise(
    host: Host,
    { orders, offer, previews }: Inbox,
    local: Outcome,
    before: News | undefined,
  ): Promise<Appraisal> {
    const kept = this.#keptRevision(host);
    const applied = kept.isApplied ? kept.id : undefined;
    const isCurrent = applied === offer?.id;
    const news: News = {
      pool: orders?.pool,
      offered: offer?.id,
      applied,
      modules: local.modules.filter(({ reason }) => reason !== "Released"),
      unwell: whatIsDown(local),
      certificate: isCurrent ? offer?.certificate : before?.certificate,
      previews: await answerPreviews(host, { orders, previews }, kept, before?.previews),
    };
    this.paths = [];
    if (!orders || !offer || (isCurrent && local.modules.every(({ state }) => state === "Ready")))
      return { news };

    const { request, lostValues } = changeTo(offer, kept, orders);
    const { modules, proposal, paths } = await survey(host, {
      request: { ...this.#requestFor(host), ...request },
      lostValues,
      overrides: [...(orders.overrides ?? []), ...this.#forced],
      isNew: kept.id !== offer.id,
      salt: `${this.#terms.machine} ${offer.id} ${orders.offeredAt}`,
    });
    this.paths = paths;
    this.#forced = this.#forced.filter((override) => stillApplies(override, modules));
    const level = proposal?.reported.levelToApprove ?? "none";
    if (exceeds(level, this.#terms.allow))
      return { news: { ...news, modules: notAllowed(modules, level, this.#terms.allow) } };
    return { news: { ...news, modules: withFailures(modules, local), plan: proposal?.reported }, proposal };
  }

  carriedOut(outcome: Outcome): void {
    this.#due.clear();
    this.#crashLoops.note(outcome, performance.now());
  }

  /** The local pass removes the file, and can itself do only what disturbs nothing. */
  async noteForceFile(host: Host): Promise<void> {
    if (!host.files.stat(FORCE_FILE)) return;
    const { plan, wishes } = await planOf(host, { command: "agent", allow: "cutover", forceFile: true });
    const drift = plan.steps.filter(({ verdict }) => verdict === "drift");
    for (const module of new Set(drift.map((step) => step.module))) {
      if (drift.some((step) => step.module === module && !step.override)) continue;
      const saw = evidenceOf("force", module, plan.steps, wishes);
      this.#forced.push({ type: "force", module, saw, user: host.user.name, reason: FORCE_FILE });
    }
  }

  /** Only a grant tries a failed module again, and the pool gives none until a person has acted. */
  #requestFor(host: Host): Request {
    const modules = readLedger(host.files)?.modules ?? new Map<string, never>();
    this.#retries.note(modules, performance.now());
    for (const name of this.#retries.takeDue(performance.now())) this.#due.add(name);
    const failed = [...modules].flatMap(([name, { failure }]) => (failure?.state === "Failed" ? name : []));
    const leaveDown = this.#crashLoops.leaveDown();
    return {
      command: "agent",
      allow: "cutover",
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
