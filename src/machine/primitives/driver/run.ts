import { Failure, type Diagnostic } from "#model/diagnostic.ts";
import { fingerprinter, type Fingerprinter } from "#model/fingerprint.ts";
import { lastEvent, nameOfGroup, type Group, type Intent, type Progress } from "#model/intent.ts";
import type { Ledger } from "#model/ledger.ts";
import type { Listener } from "#model/listener.ts";
import type { Reason } from "#model/reason.ts";
import type { Redactor } from "#model/redaction.ts";
import { errorCode } from "#os/errors.ts";
import { ProgramFailure } from "../../host/demand.ts";
import type { Host } from "../../host/host.ts";
import type { OpenIntent } from "../../store/intent.ts";
import type { Live } from "../input.ts";
import { shownOutput, writtenSecrets } from "./conceal.ts";

/** The machine is not as it was planned for, which is no fault of the module's. */
export class Stale extends Failure {
  constructor(message: string) {
    super("MachineChanged", message);
  }
}

/** Something outside must change before the module can be applied. */
export class Impeded extends Failure {}

/** One process's attempt at an open intent. All that outlasts the process is in the intent's events. */
export class Run {
  readonly host: Host;
  /** As it was when the intent opened. */
  readonly ledger: Ledger;
  readonly fingerprint: Fingerprinter;
  readonly listener: Listener;
  readonly warnings: Diagnostic[] = [];
  /** The last survey, while it can be relied on. */
  survey: { live: Live; at: number } | undefined;
  readonly #open: OpenIntent;
  readonly #redactor: Redactor;
  readonly #failed = new Set<string>();
  readonly #failedEarlier: ReadonlySet<string>;
  #unrecorded: Progress[] = [];

  constructor(host: Host, ledger: Ledger, open: OpenIntent, listener: Listener, redactor: Redactor) {
    this.host = host;
    this.ledger = ledger;
    this.fingerprint = fingerprinter(ledger.key);
    this.listener = {
      progress: (activity) => listener.progress(redactor.sentence(activity)),
      measure: (amount) => listener.measure?.(amount),
      notice: (message) => listener.notice(redactor.sentence(message)),
    };
    this.#open = open;
    this.#redactor = redactor;
    for (const event of open.events) if (event.event === "failed") this.#failed.add(event.group);
    this.#failedEarlier = new Set(this.#failed);
  }

  get intent(): Intent {
    return this.#open.intent;
  }

  get events(): readonly Progress[] {
    return this.#open.events;
  }

  /** Makes the events durable, after any failure that is not yet. */
  async record(...events: Progress[]): Promise<void> {
    const all = [...this.#unrecorded, ...events];
    this.#unrecorded = [];
    await this.#open.record(...all);
  }

  hasFailed(group: Group): boolean {
    return this.#failed.has(nameOfGroup(group));
  }

  /** Whether an earlier process saw it fail, and so may have begun to undo it. */
  hadFailed(group: Group): boolean {
    return this.#failedEarlier.has(nameOfGroup(group));
  }

  /** Whether the machine has booted since the plan. */
  hasBooted(): boolean {
    return this.host.system?.bootId() !== this.intent.occasion.boot;
  }

  isClosed(group: Group): boolean {
    return lastEvent(this.events, "closed", (event) => event.group === nameOfGroup(group)) !== undefined;
  }

  /** Throws the error again unless it is the machine's doing. `path` is what was being written. */
  fail(group: Group, error: unknown, path?: string): void {
    const message = this.describe(group, error, path);
    if (this.hasFailed(group)) return;
    const reason = error instanceof Failure ? error.reason : "WriteFailed";
    const failure = { state: error instanceof Impeded ? "Blocked" : "Failed", reason, message } as const;
    this.#failed.add(nameOfGroup(group));
    this.#unrecorded.push({
      event: "failed",
      group: nameOfGroup(group),
      failure,
      stale: error instanceof Stale || undefined,
    });
  }

  /** The error in words that hold no secret. */
  describe(group: Group, error: unknown, path = "a file"): string {
    const redactor = this.#redactor;
    if (error instanceof Failure) {
      const quote = (text: string, more: string[] = []): string =>
        redactor.sentence(redactor.quote(text, [...more, ...writtenSecrets(this.host.files, this.ledger)]));
      const output = error instanceof ProgramFailure ? shownOutput(error, group, quote) : "";
      const quotesOthers = QUOTING.includes(error.reason);
      const message = quotesOthers ? quote(error.message) : redactor.sentence(error.message);
      return output ? `${message}:\n${output}` : message;
    }
    const code = errorCode(error);
    if (code === undefined) throw error;
    return `cannot write ${redactor.sentence(path)}: ${CAUSES[code] ?? "the system refused"} (${code})`;
  }
}

/** The failures whose messages may quote Docker or systemd, and so a secret. */
// prettier-ignore
const QUOTING: Reason[] = [
  "DockerUnavailable", "DockerRefused", "DockerConflict", "UnitNotFound", "UnitMasked", "UnitFailed", "RestoreFailed",
];

const CAUSES: Record<string, string> = {
  EACCES: "permission denied",
  EPERM: "the operation is not permitted",
  ENOSPC: "the disk is full",
  EDQUOT: "the disk quota is used up",
  EROFS: "the file system is read-only",
  ENOTEMPTY: "the folder has contents",
  EBUSY: "it is a mount point",
  EFBIG: "it is larger than this process may write",
  EIO: "the disk failed",
};
