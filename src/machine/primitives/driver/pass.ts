import { decidedGroup } from "#model/decided.ts";
import {
  lastEvent,
  nameOfGroup,
  progressOn,
  undoScopeOf,
  type Group,
  type Progress,
  type Restorable,
} from "#model/intent.ts";
import type { Step } from "#model/step.ts";
import { errorCode } from "#os/errors.ts";
import { StoreError } from "../../store/private-files.ts";
import type { Job } from "../inverse.ts";
import { Stale, type Run } from "./run.ts";

/** A start exits 0 for a process that dies a moment later, so nothing counts as up until it has lasted this long. */
export const SETTLE_MS = 1000;

/** One group going in one direction: forward as it was planned, or back by its inverse. */
export class Pass {
  readonly run: Run;
  readonly stage: number;
  readonly group: Group;
  readonly undoing: boolean;
  readonly steps: readonly Step[];
  /** What went wrong in an undo. */
  readonly troubles = new Set<string>();
  /** When what it started will have lasted long enough to count as up. */
  settledAt = 0;
  readonly #inverseJobs: readonly Job[] | undefined;

  constructor(run: Run, stage: number, group: Group, inverse?: { steps: Step[]; jobs: Job[] }) {
    this.run = run;
    this.stage = stage;
    this.group = group;
    this.undoing = inverse !== undefined;
    this.steps = inverse?.steps ?? group.steps;
    this.#inverseJobs = inverse?.jobs;
  }

  /** The actions that come with packages are taken by their scripts, and `--root` takes none that needs the real machine. */
  get jobs(): readonly Job[] {
    const { group, run } = this;
    const jobs = this.#inverseJobs ?? (group.handover ? [] : decidedGroup(group, run.events).actions);
    return jobs.filter(({ skipped }) => !skipped);
  }

  /** Names its writes in the journal. Those of a stage end together, and those of an undo alone. */
  get scope(): string {
    return this.undoing ? undoScopeOf(this.group) : String(this.stage);
  }

  /** By target, the instances that were running when its writes ended. Undefined until they have. */
  get written(): Readonly<Record<string, string>> | undefined {
    return lastEvent(this.run.events, "written", ({ scope }) => scope === this.scope)?.instances;
  }

  /** Whether it is an undo that found no write to take back, so that nothing can have loaded one. */
  get isIdle(): boolean {
    return this.undoing && this.undone.some(({ idle }) => idle);
  }

  /** The outcome of each try at taking the group's writes back. */
  get undone(): (Progress & { event: "undone" })[] {
    const name = nameOfGroup(this.group);
    return this.run.events.flatMap((event) =>
      event.event === "undone" && event.group === name ? event : [],
    );
  }

  /** Going forward, the first error ends the pass. An undo goes on with all that it still can do. */
  get isLive(): boolean {
    return this.undoing || !this.run.hasFailed(this.group);
  }

  /** Gives whether the work was done. */
  async attempt(work: () => Promise<void>): Promise<boolean> {
    if (!this.isLive) return false;
    try {
      await work();
      return true;
    } catch (error) {
      this.fail(error);
      return false;
    }
  }

  /** `path` is what was being written. An undo leaves alone what others have changed, which is no trouble. */
  fail(error: unknown, path?: string): void {
    if (!this.undoing) return this.run.fail(this.group, error, path);
    // Space can be freed, so the intent stays open and the next run finishes the undo.
    if (path !== undefined && errorCode(error) === "ENOSPC")
      throw new StoreError(
        `cannot take back the change to ${path}: the disk is full; free some space and run again`,
      );
    if (!(error instanceof Stale)) this.troubles.add(this.run.describe(this.group, error, path));
  }

  progressOn({ target }: Job): { begun: boolean; done: boolean } {
    return progressOn(this.run.events, target, this);
  }

  /** Whether we have begun a job on the target, going either way. */
  hasTouched({ target }: Job): boolean {
    return lastEvent(this.run.events, "acting", (event) => event.target === target) !== undefined;
  }

  /** Before a job, with what it is about to take down, so that a later run can start that again. */
  recordActing({ target }: Job, restore: Restorable = { units: [], containers: [] }): Promise<void> {
    return this.run.record({ event: "acting", target, undoing: this.undoing, restore });
  }

  recordActed({ target }: Job, instance: string | undefined): Promise<void> {
    return this.run.record({ event: "acted", target, undoing: this.undoing, instance });
  }
}
