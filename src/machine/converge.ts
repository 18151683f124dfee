import { Failure } from "#model/diagnostic.ts";
import { fingerprinter } from "#model/fingerprint.ts";
import type { Ledger } from "#model/ledger.ts";
import { SILENT, type Listener } from "#model/listener.ts";
import type { Outcome } from "#model/outcome.ts";
import type { Decisions, Plan } from "#model/plan.ts";
import { STATE_FOLDER } from "#model/paths.ts";
import { sameValue } from "#model/value.ts";
import type { Issuer, Stored } from "#secrets/index.ts";
import { ContentKeeper } from "./content.ts";
import type { Host } from "./host/host.ts";
import { begin, finish, occasionOf, removeForceFile, type Finished } from "./intents.ts";
import { unstoredFiles } from "./kept.ts";
import { mint } from "./mint.ts";
import { planOn } from "./observe/index.ts";
import type { ParseCache } from "./parse-cache.ts";
import { redactorOfIntent, withFormerSecrets } from "./redaction.ts";
import { render, type Rendered } from "./render.ts";
import { decisionsOf, keptModules, programChanges, wantedBy, type Request, type Wanted } from "./request.ts";
import { lossMarker, withRotation } from "./secrets.ts";
import { DEFAULT_LOCK_WAIT_MS, freshLedger, withLock } from "./state.ts";
import { intentFiles, readOpenIntent } from "./store/intent.ts";
import { readLedger, writeLedger } from "./store/ledger.ts";
import { sweepScratch, syncFolders, unusable, writePrivate } from "./store/private-files.ts";
import { syncGenerated } from "./store/secrets.ts";
import { tidyStore } from "./store/tidy.ts";
import { documentsToKeep } from "./successors.ts";
import { Tally } from "./tally.ts";

/** Enough for a CA's three phases, each planned again twice because the machine moved. */
const MAX_ROUNDS = 10;
const MAX_STALE_ROUNDS = 2;

export interface SessionOptions {
  listener?: Listener;
  lockWaitMs?: number;
  issuer?: Issuer;
  parseCache?: ParseCache;
  /** Looks at the plan before anything is written, and throws to refuse it. */
  review?: (plan: Plan) => void;
  /** Asks a person about modules that wait for an approval. */
  confirm?: (plan: Outcome) => Promise<boolean>;
}

/** Finishes any open intent, and then brings the machine as near to the request as it may go. */
export async function converge(host: Host, request: Request, options: SessionOptions = {}): Promise<Outcome> {
  const session = new Session(host, request, options);
  try {
    // Bad input must not even leave a state folder behind.
    if (host.files.stat(host.files.follow(STATE_FOLDER)) === undefined) await session.checkRequest();
    return await withLock(host, session.listener, options.lockWaitMs ?? DEFAULT_LOCK_WAIT_MS, () =>
      session.run(),
    );
  } catch (error) {
    throw unusable(host.files, error);
  }
}

/** Only finishes an open intent, as after a reboot. */
export async function resume(host: Host, options: SessionOptions = {}): Promise<Outcome> {
  const session = new Session(host, { command: "resume", allow: "none" }, options);
  if (readLedger(host.files) === undefined) return session.tally.outcome();
  return withLock(host, session.listener, options.lockWaitMs ?? DEFAULT_LOCK_WAIT_MS, async () => {
    await session.recover();
    return session.tally.outcome();
  });
}

interface Prepared {
  ledger: Ledger;
  wanted: Wanted;
  stored: Stored;
  rendered: Rendered;
}

class Session {
  readonly listener: Listener;
  readonly tally = new Tally();
  readonly #host: Host;
  readonly #request: Request;
  readonly #options: SessionOptions;
  #ledger: Ledger;
  #isStored = false;
  #checked: Prepared | undefined;
  readonly #content: ContentKeeper;

  constructor(host: Host, request: Request, options: SessionOptions) {
    this.#host = host;
    this.#request = request;
    this.#options = options;
    this.listener = options.listener ?? SILENT;
    this.#ledger = freshLedger(host);
    this.#content = new ContentKeeper(host, this.listener);
  }

  /** Checks the request, and writes nothing. */
  async checkRequest(): Promise<void> {
    const prepared = (this.#checked = this.#prepare(this.#request));
    if (this.#options.review)
      this.#options.review(
        await this.#plan(prepared, decisionsOf(this.#request, prepared.wanted, this.#host.files)),
      );
  }

  /** Finishes an interrupted intent. Returns false if it needs a reboot first. */
  async recover(): Promise<boolean> {
    const { files } = this.#host;
    const stored = readLedger(files);
    sweepScratch(files);
    if (stored === undefined) return true;
    [this.#ledger, this.#isStored] = [stored, true];
    const open = readOpenIntent(files, stored.sequence);
    if (open === undefined) {
      if (intentFiles(files).length === 0) return true;
      // The ledger that closed the intent may not be synced yet, and must be before the intent is deleted.
      await syncFolders(files, [STATE_FOLDER]);
      await tidyStore(files, stored);
      return true;
    }
    this.listener.notice(`Finishing "${open.intent.occasion.command}", which was interrupted.`);
    const redactor = (this.tally.redactor = redactorOfIntent(this.#host, stored, open.intent.documents));
    const { listener } = this;
    return this.#record(await finish(this.#host, stored, open, { listener, redactor, isResumed: true }));
  }

  async run(): Promise<Outcome> {
    if (!(await this.recover())) {
      const message =
        "the machine is rebooting for an earlier change, so this one was not begun; run it again after the boot";
      throw new Failure("Rebooting", message);
    }
    const before = this.#ledger;
    const outcome = await this.#runRounds();
    await this.#content.tend(before, this.#ledger);
    return { ...outcome, programs: programChanges(this.#request, before.documents, this.#ledger.documents) };
  }

  async #runRounds(): Promise<Outcome> {
    let request = this.#request;
    let loaded: Wanted | undefined;
    for (let round = 1, staleRounds = 0; ; round++) {
      let prepared = this.#prepare(request, loaded);
      let decisions = this.#decide(request, prepared, round);
      if (round === 1 && this.#options.review) this.#options.review(await this.#plan(prepared, decisions));
      // A module's sources of packages, its packages and its accounts each take a round.
      const isLast =
        round >= MAX_ROUNDS + 3 * prepared.rendered.inputs.size || staleRounds > MAX_STALE_ROUNDS;
      const minting = { issuer: this.#options.issuer, listener: this.listener, rotate: request.rotate };
      const hasMinted = !isLast && (await mint(this.#host, prepared.rendered, prepared.stored, minting));
      if (hasMinted) this.tally.addMinted(prepared.rendered.due);
      if (hasMinted)
        prepared = this.#prepare({ ...request, rotate: undefined }, prepared.wanted, { asStored: true });
      let plan = await this.#plan(prepared, decisions);
      if (await this.#isConfirmed(plan))
        plan = await this.#plan(prepared, (decisions = { ...decisions, approve: plan.approval }));

      if (!isLast)
        [plan, decisions] = await this.#content.fetch(prepared.rendered.revision, plan, decisions, (next) =>
          this.#plan(prepared, next),
        );
      const finished = isLast ? undefined : await this.#carryOut(plan, prepared, decisions, request);
      if (finished && !this.#record(finished, plan)) return this.tally.outcome(plan, { wasCarriedOut: true });
      const problems = finished?.events.filter(({ event }) => event === "failed" || event === "owed") ?? [];
      if (problems.some((event) => event.event === "owed" || (event.event === "failed" && event.stale)))
        staleRounds++;
      const isRotating =
        (hasMinted || finished) &&
        [...prepared.stored.values()].some((record) => "rotation" in record && record.rotation);
      const hasMore = finished && (plan.partial || finished.events.some(({ event }) => event === "wrote"));
      if (isLast || !(problems.length > 0 || isRotating || hasMore))
        return this.tally.outcome(plan, {
          wasCarriedOut: finished !== undefined,
          failed: this.#failedModules(prepared),
        });

      // Overrides count for one round only, so the next request has none. Releases that are under way go on.
      this.tally.addWarnings(plan.warnings);
      const leaving = prepared.wanted.leaving.filter(([id]) => this.#ledger.documents.has(id));
      loaded = { ...prepared.wanted, leaving };
      const { command, reason, allow, about, keep, leaveDown, follow } = request;
      // A module that has had to wait has not had its retry yet.
      request = { command, reason, allow, about, keep, leaveDown, follow, retry: [...decisions.retry] };
      this.#content.fetches.forgetFailures();
    }
  }

  /** Returns false if the intent stays open for a reboot. */
  #record(finished: Finished, plan?: Plan): boolean {
    this.tally.add(finished, plan);
    this.#ledger = finished.ledger ?? this.#ledger;
    return finished.ledger !== undefined;
  }

  /** The modules that this command has seen fail with the inputs that they have now. */
  #failedModules({ rendered }: Prepared): string[] {
    return this.tally
      .failed()
      .filter(
        (name) => this.#ledger.modules.get(name)?.failure?.inputs === (rendered.inputs.get(name) ?? ""),
      );
  }

  #decide(request: Request, prepared: Prepared, round: number): Decisions {
    const decisions = decisionsOf(request, prepared.wanted, this.#host.files);
    // A write that failed for an earlier command disturbed nothing, and its cause may have been fixed since.
    const mayRetry = (name: string): boolean =>
      round === 1 && this.#ledger.modules.get(name)?.failure?.reason === "WriteFailed";
    const failed = this.#failedModules(prepared).filter((name) => !mayRetry(name));
    return { ...decisions, retry: decisions.retry.filter((name) => !failed.includes(name)) };
  }

  /** `asStored` uses the stored generated values, even if the next phase of a rotation is due. */
  #prepare(request: Request, loaded?: Wanted, { asStored = false } = {}): Prepared {
    const { hostname, facts, clock } = this.#host;
    const ledger = this.#ledger;
    const stored = withRotation(this.#host, request.rotate);
    const checked = this.#checked;
    this.#checked = undefined;
    if (checked?.ledger === ledger && stored.size === 0) return checked;
    const fingerprint = fingerprinter(ledger.key);
    const wanted = loaded ?? wantedBy(request, this.#host, ledger, fingerprint);
    const rendered = render(wanted.documents, {
      hostname,
      facts,
      now: clock.now(),
      stored,
      ledger,
      fingerprint,
      asStored,
      markLost: lossMarker(this.#host, ledger, stored, request.rotate?.name),
    });
    rendered.revision.warnings.push(...wanted.warnings);
    const known = withFormerSecrets(rendered, this.#host, ledger, wanted.documents);
    this.tally.redactor = this.tally.redactor.and(known.redactor);
    return { ledger, wanted, stored, rendered: known };
  }

  #plan({ rendered, ledger }: Prepared, decisions: Decisions): Promise<Plan> {
    this.listener.progress("Planning");
    return planOn(this.#host, {
      ...rendered,
      redactor: this.tally.redactor,
      ledger,
      fingerprint: fingerprinter(ledger.key),
      decisions,
      underway: new Set(),
      fetches: this.#content.fetches,
    });
  }

  async #isConfirmed(plan: Plan): Promise<boolean> {
    const waits = plan.modules.some(({ state }) => state === "AwaitingApproval");
    return (
      waits &&
      (await this.#options.confirm?.({
        ...new Tally().outcome(plan),
        redactor: this.tally.redactor,
      })) === true
    );
  }

  /** Returns undefined if there is nothing to do or to record. */
  async #carryOut(
    plan: Plan,
    { wanted: planned, stored }: Prepared,
    decisions: Decisions,
    request: Request,
  ): Promise<Finished | undefined> {
    const { files } = this.#host;
    const toKeep = documentsToKeep(planned, plan, () => keptModules(files, this.#ledger));
    const wanted = { ...planned, documents: toKeep };
    const forceFile = decisions.forceBefore?.changedMs;
    const documents = Object.fromEntries([
      ...[...wanted.documents].map(([id, kept]) => [id, kept.fingerprint] as const),
      ...wanted.leaving,
    ]);
    const { stages, heldBack, shadowed, keepsCommandWrites } = plan.work;
    const isIdle =
      stages.length === 0 && !heldBack && !shadowed && (!this.#ledger.commandWrites || keepsCommandWrites);
    if (isIdle && sameValue(documents, Object.fromEntries(this.#ledger.documents))) {
      // This writes nothing, unless a kept document was lost and has been given again.
      await writePrivate(files, new Map(unstoredFiles(files, wanted.documents)));
      await removeForceFile(files, forceFile);
      return undefined;
    }
    // A killed run may have stored a key that is not durable yet, and none may be handed out until it is.
    if (stored.size > 0) await syncGenerated(files);
    if (!this.#isStored) await writeLedger(files, this.#ledger);
    this.#isStored = true;
    await this.#options.parseCache?.save(toKeep);
    const occasion = occasionOf(this.#host, request, plan, decisions);
    const open = await begin(files, this.#ledger, plan.work, wanted, occasion);
    const { listener, tally } = this;
    return finish(this.#host, this.#ledger, open, { listener, redactor: tally.redactor, isResumed: false });
  }
}
