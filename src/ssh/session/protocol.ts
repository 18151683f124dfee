// What passes over the ssh connection once Lightfoot runs at both ends. Both ends are always the same build.
import type { Payload } from "#fleet/link.ts";
import type { Diagnostic } from "#model/diagnostic.ts";
import type { Level } from "#model/disruption.ts";
import type { Facts } from "#model/facts.ts";
import type { Lineages } from "#model/generated.ts";
import type { MachineReport, Orders } from "#model/machine.ts";
import type { HistoryEntry } from "#model/outcome.ts";
import type { PlanReport } from "#report/plan-report.ts";

/** What a machine says of itself as the session opens. Finding it out writes nothing. */
export interface Hello {
  hostname: string;
  bootId: string;
  facts: Partial<Facts>;
  /** The last report of an earlier session. Its grant may be `Applying` still: the next `deliver` settles that. */
  report?: MachineReport;
  /** The orders that the machine last acted on, so that a soak or a halt outlives the operator's process. */
  orders?: Orders;
  /** What an operator last asked it to `remember`. */
  memo?: string;
  /** The revision that it keeps. */
  revision?: string;
  /** Of the generated values in that revision. */
  lineages?: Lineages;
  /** The names of the secrets that were generated on the machine itself. */
  generated: string[];
}

/** Who holds a machine's lease. */
export interface Holder {
  /** Such as `alice@laptop`. It is also the user in the machine's history. */
  operator: string;
  command: string;
  since: string;
}

/** The one-machine report, as `--json` gives it and as text, with the exit code that it has on one machine. */
export interface Shown {
  report: PlanReport;
  text: string;
  exitCode: number;
}

export interface TextOptions {
  verbose?: boolean;
  isColoured?: boolean;
  /** The JSON has the diffs of new and deleted files too. */
  hasEveryDiff?: boolean;
}

export interface Offer extends TextOptions {
  /** Without orders, the machine reports on the revision that it keeps. */
  orders?: Orders;
  /** It may be left out once this session has been sent the revision that the orders name. */
  revision?: Payload;
}

export interface ChangeOptions extends TextOptions {
  allow?: Level;
  approve?: string;
  reason?: string;
  dryRun?: boolean;
}

/** Each request, by name. A machine answers them one at a time, in order. */
export interface Requests {
  /**
   * Takes the machine's lease, or says who has it. The kernel frees it when the machine's end exits, which is once the
   * link has gone and the change under way has ended. Every request that writes needs it. It gives a new `hello`, since
   * the last holder may have changed things.
   */
  lease: {
    given: Omit<Holder, "since"> & { waitMs?: number };
    answer: { isHeld: true; hello: Hello } | { isHeld: false; holder?: Holder };
  };
  /** Writes nothing, and ignores a grant. `report` is what `deliver` would report, with the same plan ID. */
  plan: { given: Offer; answer: { report: MachineReport; shown: Shown } };
  /** One pass of the fleet's agent, which carries out a grant. Afterwards the machine reports any change of health. */
  deliver: { given: Offer; answer: { report: MachineReport; shown: Shown } };
  /** Stores a text of the operator's, such as a rollout's record. Later sessions find it in `hello`. */
  remember: { given: { memo: string }; answer: object };
  status: { given: TextOptions; answer: Shown };
  history: { given: object; answer: { entries: HistoryEntry[] } };
  release: { given: ChangeOptions & { modules: string[]; keep?: boolean }; answer: Shown };
  rollback: { given: ChangeOptions & { entry?: number }; answer: Shown };
  init: {
    given: { name: string; paths: string[]; units: string[]; containers: string[] };
    answer: { spec: Record<string, unknown>; warnings: Diagnostic[]; confidential: string[] };
  };
}

export type RequestName = keyof Requests;
export type Given<Name extends RequestName> = Requests[Name]["given"];
export type Answer<Name extends RequestName> = Requests[Name]["answer"];
