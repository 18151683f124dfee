import type { Log } from "../../os/daemon/log.ts";
import type { GeneratedDescription } from "../../secrets/index.ts";
import type { Listener } from "../../model/listener.ts";
import type { Outcome } from "../../model/outcome.ts";
import type { Step } from "../../model/step.ts";

/** Where the agent's modules come from, and what one pass over them does. The rest of the agent knows no more. */
export interface ModuleSource {
  /**
   * `changed` are the places that were heard of since the last pass. Throws a Failure with the reason `Locked` or
   * `Rebooting` where the pass must wait its turn.
   */
  pass(changed: readonly string[], listener: PassListener): Promise<Pass>;
  /** The places whose change calls for a pass, as far as they are known. Never throws. */
  places(): ReadonlySet<string>;
  /** For one that hears of changes by other means than files. */
  start?(surroundings: Surroundings): void;
}

export interface Surroundings {
  log: Log;
  /** The agent has stopped. */
  signal: AbortSignal;
  wake: (cause: string) => void;
}

export interface PassListener extends Listener {
  /** Tells of drift ahead of the outcome, which may be slow to come. */
  drifted(steps: readonly Step[]): void;
}

export interface Pass {
  outcome: Outcome;
  generated: GeneratedDescription[];
  /** When time alone next brings work. */
  dueAt?: number;
  /** What woke it was worth a pass, whatever the outcome shows. */
  isNews?: boolean;
}
