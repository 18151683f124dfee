import { converge } from "../../machine/converge.ts";
import { wishesOf } from "../../machine/preview.ts";
import type { Request } from "../../machine/request.ts";
import { alreadyLocked, withLock } from "../../machine/state.ts";
import { placesToWatch } from "../../machine/watched-places.ts";
import type { Host } from "../../machine/host/host.ts";
import { managedPaths, type ManagedPath } from "../../machine/host/watch/places.ts";
import { describeGenerated, nextDueAt } from "../../secrets/index.ts";
import type { Level } from "../../model/disruption.ts";
import type { GeneratedSpec } from "../../model/generated.ts";
import { lastEvent } from "../../model/intent.ts";
import { SILENT } from "../../model/listener.ts";
import type { Outcome } from "../../model/outcome.ts";
import { Redactor } from "../../model/redaction.ts";
import { FORCE_FILE, STATE_FOLDER } from "../../model/state-folder.ts";
import { readGenerated } from "../../machine/store/generated.ts";
import { intentFiles, readOpenIntent } from "../../machine/store/intent.ts";
import { readLedger, stateMark } from "../../machine/store/ledger.ts";
import { CrashLoops } from "./crash-loops.ts";
import { Glance } from "./glance.ts";
import { Retries } from "./retries.ts";
import type { Pass, PassListener, ModuleSource } from "./source.ts";
import { aboutToReboot } from "./trouble.ts";

/** If the machine is still up after this long, the reboot is not coming, and is asked for again. */
const REBOOT_PATIENCE_MS = 120_000;

/** Past this many places, a glance saves too little. */
const MAX_GLANCED = 50;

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
  glance: Glance | undefined;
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

  async pass(changed: readonly string[], listener: PassListener): Promise<Pass> {
    const host = (this.#host = this.#hostNow());
    const { files } = host;
    if (!files.stat(files.follow(STATE_FOLDER)) && !files.stat(FORCE_FILE)) {
      this.#summary = undefined;
      return { outcome: NOTHING_KEPT, generated: [] };
    }
    await this.#glanceAt(changed, listener);

    return withLock(host, SILENT, 0, () => this.#passLocked(alreadyLocked(host), listener));
  }

  places(): ReadonlySet<string> {
    return placesToWatch(this.#host, this.#summary?.paths ?? []);
  }

  /** Takes no lock. A run opens its intent before it writes, so while the mark stands, no change is a run's. */
  async #glanceAt(changed: readonly string[], listener: PassListener): Promise<void> {
    const summary = this.#summary;
    const isCurrent = (): boolean => summary?.mark === stateMark(this.#host.files);
    if (changed.length === 0 || changed.length > MAX_GLANCED || !isCurrent()) return;
    const steps = await summary?.glance?.at(this.#host, changed);
    if (steps && isCurrent()) listener.drifted(steps);
  }

  async #passLocked(host: Host, listener: PassListener): Promise<Pass> {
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
    const generated = specs.flatMap(({ name }) => stored.get(name) ?? []).map(describeGenerated);
    return { outcome, generated, dueAt: nextDueAt(specs, stored) };
  }

  /** To finish the intent while the machine is going down would fail, and undo a change that is about to succeed. */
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
    const { wishes, rendered, closed, open } = wishesOf(host, request);
    const { revision, specs } = rendered;
    this.#retries.note(closed.modules, performance.now());
    const glance = open ? undefined : new Glance(wishes);
    return (this.#summary = { mark, paths: managedPaths(revision, closed), specs, glance });
  }
}
