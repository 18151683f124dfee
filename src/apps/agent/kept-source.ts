import { converge } from "#machine/converge.ts";
import type { Host } from "#machine/host/host.ts";
import type { ManagedPath } from "#machine/host/watch/places.ts";
import { observe, type DesiredState } from "#machine/observe/index.ts";
import { judgeClaims } from "#machine/plan/claims.ts";
import { desiredStateOf } from "#machine/preview.ts";
import type { Request } from "#machine/request.ts";
import { alreadyLocked, withLock } from "#machine/state.ts";
import { intentFiles, readOpenIntent } from "#machine/store/intent.ts";
import { readLedger, stateMark } from "#machine/store/ledger.ts";
import { readGenerated } from "#machine/store/secrets.ts";
import { placesToWatch, watchedPaths } from "#machine/watched-places.ts";
import type { Claim, LoweredModule } from "#model/claim.ts";
import type { Level } from "#model/disruption.ts";
import type { GeneratedSpec } from "#model/generated.ts";
import { lastEvent } from "#model/intent.ts";
import type { Ledger } from "#model/ledger.ts";
import { SILENT } from "#model/listener.ts";
import type { Outcome } from "#model/outcome.ts";
import { FORCE_FILE, isWithin, STATE_FOLDER } from "#model/paths.ts";
import { Redactor } from "#model/redaction.ts";
import type { Step } from "#model/step.ts";
import { nextDueAt } from "#secrets/index.ts";
import { CrashLoops, Retries } from "./retries.ts";
import { aboutToReboot, type AgentPass, type ModuleSource, type PassListener } from "./source.ts";
import { describedInUse } from "#machine/certificates-in-use.ts";

/** If the machine is still up after this long, the reboot is not coming, and is asked for again. */
const REBOOT_PATIENCE_MS = 120_000;

/** With more changed paths than this, the quick drift check saves too little. */
const MAX_CHECKED = 50;

const NOTHING_KEPT: Outcome = {
  modules: [],
  steps: [],
  disruptions: [],
  minted: [],
  level: "none",
  warnings: [],
  redactor: new Redactor(),
};

/** What we remember of the kept documents, which holds until the state folder's mark changes. */
interface Summary {
  mark: string;
  paths: ManagedPath[];
  specs: GeneratedSpec[];
  /** None while an intent is open, since a write that is half done is not drift. */
  driftCheck: DriftCheck | undefined;
}

/** Maintains the documents that `apply` left on this machine. */
export class KeptSource implements ModuleSource {
  readonly crashLoops = new CrashLoops();
  readonly #hostNow: () => Host;
  readonly #allow: Level;
  readonly #retries: Retries;
  #host: Host;
  #summary: Summary | undefined;
  #reboot: { sequence: number; seenAt: number } | undefined;

  /** Each pass gets a new host, as each `apply` does: after a change of host name, the two must render alike. */
  constructor(hostNow: () => Host, allow: Level, intervalMs: number) {
    this.#hostNow = hostNow;
    this.#host = hostNow();
    this.#allow = allow;
    this.#retries = new Retries(intervalMs);
  }

  async pass(changed: readonly string[], listener: PassListener): Promise<AgentPass> {
    const host = (this.#host = this.#hostNow());
    const { files } = host;
    if (!files.stat(files.follow(STATE_FOLDER)) && !files.stat(FORCE_FILE)) {
      this.#summary = undefined;
      return { outcome: NOTHING_KEPT, generated: [] };
    }
    await this.#checkDrift(changed, listener);

    return withLock(host, SILENT, 0, () => this.#passLocked(alreadyLocked(host), listener));
  }

  places(): ReadonlySet<string> {
    return placesToWatch(this.#host, this.#summary?.paths ?? []);
  }

  /** Needs no lock: a run opens its intent before it writes, so an unchanged mark means that no run wrote. */
  async #checkDrift(changed: readonly string[], listener: PassListener): Promise<void> {
    const summary = this.#summary;
    const isCurrent = (): boolean => summary?.mark === stateMark(this.#host.files);
    if (changed.length === 0 || changed.length > MAX_CHECKED || !isCurrent()) return;
    const steps = await summary?.driftCheck?.at(this.#host, changed);
    if (steps && isCurrent()) listener.drifted(steps);
  }

  async #passLocked(host: Host, listener: PassListener): Promise<AgentPass> {
    this.#yieldToReboot(host);
    const request: Request = {
      command: "agent",
      allow: this.#allow,
      forceFile: true,
      retry: this.#retries.takeDue(performance.now()),
      leaveDown: this.crashLoops.leaveDown(),
    };
    const outcome = await converge(host, request, { listener });
    this.crashLoops.note(outcome, performance.now());
    const { specs } = this.#summarise(host, request);
    const stored = readGenerated(host.files);
    const declared = new Set(specs.map(({ name }) => name));
    const generated = describedInUse(stored, outcome).filter(({ name }) => declared.has(name));
    return { outcome, generated, dueAt: nextDueAt(specs, stored) };
  }

  /** Finishing the intent while the machine shuts down would fail, and undo a change that is about to succeed. */
  #yieldToReboot({ files, system }: Host): void {
    if (system === undefined || intentFiles(files).length === 0) return;
    const open = readOpenIntent(files, readLedger(files)?.sequence ?? 0);
    if (!open || !lastEvent(open.events, "acting", ({ boot }) => boot === system.bootId())) return;
    const { sequence } = open.intent;
    if (this.#reboot?.sequence !== sequence) this.#reboot = { sequence, seenAt: performance.now() };
    if (performance.now() - this.#reboot.seenAt < REBOOT_PATIENCE_MS) throw aboutToReboot();
    this.#reboot = undefined;
  }

  #summarise(host: Host, request: Request): Summary {
    const mark = stateMark(host.files);
    if (this.#summary?.mark === mark) return this.#summary;
    const { desired, rendered, closed, open } = desiredStateOf(host, request);
    const { revision, specs } = rendered;
    this.#retries.note(closed.modules, performance.now());
    const driftCheck = open ? undefined : new DriftCheck(desired);
    return (this.#summary = { mark, paths: watchedPaths(host, revision, closed), specs, driftCheck });
  }
}

/** Larger contents are not kept in memory between passes. The pass itself finds their drift. */
const MAX_CACHED_BYTES = 64 * 1024;

/**
 * Finds drift in a few paths at once, by giving the planner only the claims on those. A whole pass takes longer
 * the more is managed, and may wait for systemd, Docker and a repair.
 */
class DriftCheck {
  readonly #desired: DesiredState;

  constructor(desired: DesiredState) {
    const modules = desired.revision.modules.map((module) => ({
      ...withClaims(module, (claim) => "path" in claim && sizeOf(claim) <= MAX_CACHED_BYTES),
      readings: {},
    }));
    this.#desired = {
      ...desired,
      revision: { modules, consumers: [], warnings: [] },
      ledger: { ...desired.ledger, consumers: new Map() },
      givenInputs: () => "",
    };
  }

  /** The drift at these places, and under them. */
  async at(host: Host, places: readonly string[]): Promise<Step[]> {
    const { revision, ledger } = this.#desired;
    const isThere = (thing: object): boolean =>
      "path" in thing && places.some((place) => isWithin(thing.path as string, place));
    const modules = revision.modules.map((module) => withClaims(module, isThere));
    const claims: Ledger["claims"] = new Map([...ledger.claims].filter(([, { record }]) => isThere(record)));
    if (claims.size === 0) return [];
    const desired = { ...this.#desired, revision: { ...revision, modules }, ledger: { ...ledger, claims } };
    const { seen } = await observe({ ...host, system: undefined }, desired);
    return judgeClaims({ ...desired, observation: seen }).steps.filter(({ verdict }) => verdict === "drift");
  }
}

function withClaims(module: LoweredModule, isWanted: (claim: Claim) => boolean): LoweredModule {
  return { ...module, claims: module.claims.filter(isWanted) };
}

function sizeOf(claim: Claim): number {
  return claim.primitive === "path" && claim.desired.type === "file" ? claim.desired.bytes.length : 0;
}
