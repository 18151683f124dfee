import type { Log } from "#os/daemon/log.ts";
import type { GeneratedDescription } from "#secrets/index.ts";
import type { Listener } from "#model/listener.ts";
import type { Outcome } from "#model/outcome.ts";
import type { Step } from "#model/step.ts";
import { troubleOf } from "#os/daemon/trouble.ts";
import { Failure } from "#model/diagnostic.ts";
import { StoreError } from "#machine/store/private-files.ts";

/** Where the agent's modules come from, and what one pass over them does. */
export interface ModuleSource {
  /** `changed` are the paths that changed since the last pass. Throws `Locked` or `Rebooting` if it must wait. */
  pass(changed: readonly string[], listener: PassListener): Promise<AgentPass>;
  /** The places whose change calls for a pass, as far as they are known. Never throws. */
  places(): ReadonlySet<string>;
  /** For a source that learns of changes by other means than files. */
  start?(surroundings: AgentContext): void;
}

export interface AgentContext {
  log: Log;
  /** The agent has stopped. */
  signal: AbortSignal;
  wake: (cause: string) => void;
}

export interface PassListener extends Listener {
  /** Reports drift before the outcome, which may be slow to come. */
  drifted(steps: readonly Step[]): void;
}

export interface AgentPass {
  outcome: Outcome;
  /** What was done for the kept documents, before any grant was carried out. */
  upkeep?: Outcome;
  generated: GeneratedDescription[];
  /** When the next pass is due, even if nothing changes. */
  dueAt?: number;
  /** The cause of the pass counts as news, whatever the outcome shows. */
  isNews?: boolean;
}

export function agentTroubleOf(error: unknown): { reason: string; message: string } {
  return error instanceof StoreError ? { reason: "StateUnusable", message: error.message } : troubleOf(error);
}

export const aboutToReboot = (): Failure => new Failure("Rebooting", "the machine is about to reboot");

/** A pass that ends for such a reason has not failed. */
export function waitsItsTurn(reason: string): boolean {
  return reason === "Locked" || reason === "Rebooting";
}
