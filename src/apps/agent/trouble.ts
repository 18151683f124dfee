import { troubleOf } from "../../os/daemon/trouble.ts";
import { Failure } from "../../model/diagnostic.ts";
import { StoreError } from "../../machine/store/private-files.ts";

export function agentTroubleOf(error: unknown): { reason: string; message: string } {
  return error instanceof StoreError ? { reason: "StateUnusable", message: error.message } : troubleOf(error);
}

export const aboutToReboot = (): Failure => new Failure("Rebooting", "the machine is about to reboot");

/** A pass that ends for such a reason has not failed. */
export function waitsItsTurn(reason: string): boolean {
  return reason === "Locked" || reason === "Rebooting";
}
