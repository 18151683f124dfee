// What passes between a machine and whoever runs its pool. A transport decides how it is encoded and carried.
import type { Lineages } from "#model/generated.ts";
import type { Expiry, MachineReport, Orders } from "#model/machine.ts";

/** A machine's revision, as it is sent. */
export interface Payload {
  id: string;
  /** Stands for it in the IDs of plans, where `id` is not known before the machine has a key. */
  salt?: string;
  /** Each in its stored form. */
  modules: string[];
  /** The secret values that stand in them, for the machine to keep out of what it reports. */
  secrets?: string[];
  /** Of the generated values that they were rendered with. */
  lineages?: Lineages;
  certificate?: Expiry;
}

/** What has been sent to a machine. A payload is decoded on request, and throws a Failure if it is damaged. */
export interface Delivery {
  orders?: Orders;
  revision(): Payload;
  /** Unpublished revisions that `pool plan` asks the machine to plan for. */
  previews: { id: string; revision: () => Payload }[];
}

/** The machine's end of a transport. */
export interface Link {
  delivery(): Delivery;
  /** The report that the other end holds, or undefined if that end cannot be reached. */
  storedReport(): Promise<{ report: MachineReport | undefined } | undefined>;
  /** Resolves to true once the other end holds the report. */
  send(report: Omit<MachineReport, "version" | "agentVersion">): Promise<boolean>;
}
