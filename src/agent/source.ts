import type { Listener } from "../engine/listener.ts";
import type { GeneratedDescription } from "../mint/index.ts";
import type { Outcome } from "../model/outcome.ts";
import type { Step } from "../model/step.ts";

/** Where the agent's modules come from, and what one pass over them does. The rest of the agent knows no more. */
export interface Source {
  /** Throws a Failure with the reason `Locked` or `Rebooting` where the pass must wait its turn. */
  pass(listener: PassListener): Promise<Pass>;
  /** The places whose change calls for a pass, as far as they are known. Never throws. */
  places(): ReadonlySet<string>;
}

export interface PassListener extends Listener {
  /** Tells of the steps before they are taken, which may be slow. */
  planned(steps: readonly Step[]): void;
}

export interface Pass {
  outcome: Outcome;
  generated: GeneratedDescription[];
  /** When time alone next brings work. */
  dueAt?: number;
}
