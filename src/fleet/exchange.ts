// What an operator's command and a machine tell each other where no API server stands between them. The machine then
// keeps what the server would: its offer, its answer to the last grant, and the operator's memo.
import type { Level } from "#model/disruption.ts";
import type { Facts } from "#model/facts.ts";
import type { GrantAnswer, MachineReport, Orders } from "#model/machine.ts";
import type { PoolSpec } from "#model/pool.ts";
import type { Payload } from "./link.ts";

export type Pace = Pick<PoolSpec, "maxUnavailable" | "canary" | "allow" | "paused" | "rebootTimeout">;

/** A machine that was taken down, and has not been seen since. */
export interface Absence {
  machine: string;
  since: string;
}

/** What a machine remembers for later commands, which may have no documents, or come after a kill. */
export interface Memo {
  /** The Pool that selected it. */
  pool?: { name: string; pace: Pace };
  /** How it halted its pool. */
  halt?: string;
  /** Others of its pool. One that does not answer cannot say itself that it is down. */
  absences?: Absence[];
}

/** The command that offered a revision. By these a rollback finds the machines of the last rollout. */
export interface Change {
  /** Of the documents that hold no secret. */
  digest: string;
  at: number;
}

/** A revision that the machine can go back to. */
export interface EarlierRevision {
  /** Absent where the machine had none before. */
  id?: string;
  replacedBy: Change;
  /** The last entry of the history under it. */
  entry: number;
}

/** What the machine is to have. It makes the revision of this, since only it has the modules that stay. */
export type Offering =
  /** The modules that it keeps stay beside these, unless they are among `declared`, or with `prune`. */
  | { type: "rendered"; payload: Payload; declared: string[]; prune: boolean }
  /** The last offer that it stored, or else what it keeps. */
  | { type: "standing" }
  /** What it keeps, less the modules that the orders release. */
  | { type: "kept" }
  | { type: "earlier"; id: string };

export interface Look {
  /** Takes the lock that keeps other operators out until the session ends. Every request that writes needs it. */
  lock?: { waitMs: number; operator: string };
  withHealth?: boolean;
}

/** Another session has the lock. */
export interface Busy {
  /** Such as `alice@laptop`. */
  holder: string;
}

export interface Sight {
  facts: Partial<Facts>;
  memo: Memo;
  grant?: GrantAnswer;
  unwell?: string;
  /** It still keeps the revision that it would go back to. */
  isOnTrial: boolean;
  /** The modules that it keeps or has been offered. */
  modules: string[];
  /** The generated values that it holds: `NAME.KEY` for a password, and `NAME` for a certificate. */
  generated: string[];
  /** The rollout whose offer it has not taken up. */
  awaited?: Change;
  /** The latest first. */
  earlier: EarlierRevision[];
}

export interface TextOptions {
  verbose: boolean;
  /** The JSON has the diffs of new and deleted files too. */
  hasEveryDiff?: boolean;
}

export interface Order {
  machine: string;
  /** Only `apply` writes. */
  mode: "plan" | "status" | "apply";
  /** Their revision is the one that the machine makes of the offering. */
  orders: Omit<Orders, "revision">;
  offering: Offering;
  change: Change;
  memo: Memo;
  /** The level above which a module is shown as awaiting an approval. */
  allow: Level;
  lockWaitMs: number;
  text: TextOptions;
}

/** One machine's report, as its own `--json` would give it, and as text that names no clients. */
export interface Shown<Report> {
  report: Report;
  text: Span[];
}

/** A machine names its colours, since nothing that it sends may reach a terminal as a control code. */
export interface Span {
  text: string;
  paint?: (typeof PAINTS)[number];
}

export const PAINTS = ["bold", "dim", "red", "green", "yellow", "cyan", "magenta"] as const;

export interface OrderAnswer<Report> {
  /** The revision that it made of the offering. */
  target: string;
  report: MachineReport;
  /** What was done for this order. */
  done: Shown<Report>[];
  /** What is left to do, or how the machine stands. */
  shown: Shown<Report>;
}
