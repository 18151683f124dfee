import type { ClaimId } from "#model/address.ts";
import { claimsOn, type Claim, type ClaimOn, type LoweredModule, type Origin } from "#model/claim.ts";
import { Failure, type Diagnostic } from "#model/diagnostic.ts";
import type { Times } from "#model/disk.ts";
import type { ClaimRecord, Holding, RecordOn } from "#model/ledger.ts";
import { once } from "#model/once.ts";
import type { Obstacle, Reason } from "#model/reason.ts";
import type { Prerequisite } from "#model/setting.ts";
import type { Step } from "#model/step.ts";
import { sameValue } from "#model/value.ts";
import { diskAfter } from "./disk/after.ts";
import { applyHandover, awaitedOf, type AwaitedPhases } from "./handover.ts";
import type { PlanInput } from "./input.ts";
import { isContested, overrideOfDrift, overrideOfFound, verdictOf, type Facts } from "./ownership.ts";

/** A primitive's judgement of one claim. The operation is used only if the verdict calls for one. */
export interface Proposal extends Pick<Step, "id" | "resource" | "operation" | "with" | "down"> {
  facts: Facts;
  record: ClaimRecord;
  driftedAt?: () => Times | undefined;
}

/** A holding that no module claims any longer. */
export interface Lapsed<Record extends ClaimRecord> {
  id: ClaimId;
  record: Record;
  owners: string[];
  /** Its owners are released with `--keep`, so it stays as it is. */
  stays: boolean;
  /** A person asked to release all its owners. Only then does access that was there first stay. */
  isReleased: boolean;
}

/** Every module's steps, before we know which modules can go ahead. */
export class PlanDraft {
  readonly input: PlanInput;
  /** Only those that change the machine or the ledger. */
  readonly steps: Step[] = [];
  readonly obstacles = new Map<string, Obstacle>();
  readonly warnings: Diagnostic[] = [];
  /** By module: the folders that its steps need and that are not there, or that they give up. */
  readonly folders = new Map<string, Set<string>>();
  /** For each claim that is overridden, the file with the value that wins. */
  readonly shadowed = new Map<ClaimId, string>();
  /** Some claims cannot be judged until the steps have been taken. */
  partial = false;
  /** By module: the prerequisites that may yet bring a unit or an account which it names. */
  readonly awaited: ReadonlyMap<string, ReadonlySet<Prerequisite>>;
  readonly accountMakers: AwaitedPhases["makers"];
  readonly #modules: Map<string, LoweredModule>;
  readonly #claimants = new Map<ClaimId, string[]>();
  readonly #addedClaims: Claim[] = [];
  /** The disk with our files in place. It is computed once, so ask for it only after the files have been judged. */
  readonly declaredDisk = once(() =>
    diskAfter(this.input.observation.disk, this.input.ledger.shared, this.steps),
  );

  constructor(input: PlanInput) {
    this.input = input;
    ({ phases: this.awaited, makers: this.accountMakers } = awaitedOf(input));
    this.#modules = new Map(input.revision.modules.map((module) => [module.name, module]));
    for (const { name, blocked } of input.revision.modules) if (blocked) this.obstacles.set(name, blocked);
  }

  claimsOn<P extends Claim["primitive"]>(primitive: P): ClaimOn<P>[] {
    const added = this.#addedClaims.filter((claim): claim is ClaimOn<P> => claim.primitive === primitive);
    return [...claimsOn(this.input.revision, primitive), ...added];
  }

  /** For a primitive whose claims turn into those of another, as an authorized key turns into a line of a file. */
  addClaims(claims: readonly Claim[]): void {
    for (const claim of claims) this.#addedClaims.push(claim);
  }

  block(module: string, reason: Reason, message: string): void {
    if (!this.obstacles.has(module)) this.obstacles.set(module, { reason, message });
  }

  /** Runs the work. If it throws a Failure, only these modules are blocked. */
  attempt<T>(modules: readonly string[], work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      for (const module of modules) this.block(module, error.reason, error.message);
      return undefined;
    }
  }

  warn(message: string, hint?: string): void {
    if (!this.warnings.some((warning) => warning.message === message)) this.warnings.push({ message, hint });
  }

  awaitsPackages(module: string): boolean {
    return this.awaited.get(module)?.has("packages") === true;
  }

  addFolder(module: string, folder: string): void {
    this.folders.set(module, (this.folders.get(module) ?? new Set<string>()).add(folder));
  }

  /** Registers a claim. Returns false if the module has already claimed the same thing under another spelling. */
  claim(id: ClaimId, module: string): boolean {
    const claimants = this.#claimants.get(id);
    if (claimants?.includes(module)) return false;
    if (claimants) claimants.push(module);
    else this.#claimants.set(id, [module]);
    return true;
  }

  claimantsOf(id: ClaimId): readonly string[] {
    return this.#claimants.get(id) ?? [];
  }

  /** Applies the ownership table. Gives the step, unless there is nothing to do or to record. */
  propose(origin: Origin, proposal: Proposal): Step | undefined {
    const { ledger, decisions } = this.input;
    const holding = ledger.claims.get(proposal.id);
    const verdict = verdictOf(proposal.facts);
    const recorded = holding?.owners.includes(origin.module) && sameValue(holding.record, proposal.record);
    if (verdict === "keep" && !proposal.operation && recorded) return undefined;

    const { facts: _, driftedAt, ...fields } = proposal;
    const step: Step = { ...fields, module: origin.module, verdict };
    const module = this.#modules.get(origin.module);
    if (origin.sensitive || (holding && "sensitive" in holding.record)) step.sensitive = true;
    if (origin.knownAfterApply) step.knownAfterApply = true;
    applyHandover(this.input, step);
    if (module && step.verdict === "found") step.override ??= overrideOfFound(module, decisions);
    if (module && step.verdict === "drift") {
      step.override ??= overrideOfDrift(module, decisions, holding, decisions.forceBefore && driftedAt?.());
      if (!step.override && isContested(holding)) step.contested = true;
    }
    this.steps.push(step);
    return step;
  }

  /**
   * The holdings that nobody claims any longer. Call it after every claim on the primitive has been registered. A
   * holding that other modules still claim passes to them here.
   */
  lapsed<P extends ClaimRecord["primitive"]>(primitive: P): Lapsed<RecordOn<P>>[] {
    const lapsed: Lapsed<RecordOn<P>>[] = [];
    for (const [id, holding] of this.input.ledger.claims) {
      if (holding.record.primitive !== primitive || this.#passOn(id, holding)) continue;
      const stays = holding.owners.some((owner) => this.input.decisions.keep.includes(owner));
      const record = holding.record as RecordOn<P>;
      const isReleased = holding.owners.every((owner) => this.input.decisions.released?.includes(owner));
      lapsed.push({ id, record, owners: holding.owners, stays, isReleased });
    }
    return lapsed;
  }

  /** Adds the same step for each owner. */
  letGo({ id, owners, record }: Lapsed<ClaimRecord>, step: Omit<Step, "id" | "module">): Step[] {
    const sensitive = "sensitive" in record || undefined;
    const steps = owners.map((module) => ({ ...step, id, module, sensitive }));
    this.steps.push(...steps);
    return steps;
  }

  #passOn(id: ClaimId, { owners }: Holding): boolean {
    const claimants = this.claimantsOf(id);
    const leaving = owners.filter((owner) => !claimants.includes(owner));
    if (leaving.length === 0) return true;
    // A blocked module's claims are not all known, so it gives nothing up.
    const heirs = [...claimants, ...leaving.filter((owner) => this.obstacles.has(owner))];
    if (heirs.length === 0) return false;
    for (const module of leaving.filter((owner) => !heirs.includes(owner))) {
      this.steps.push({ id, resource: id, module, verdict: "leave", heirs });
    }
    return true;
  }
}
