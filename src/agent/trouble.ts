import { troubleOf } from "../daemon/trouble.ts";
import { StoreError } from "../store/private-files.ts";

export function agentTroubleOf(error: unknown): { reason: string; message: string } {
  return error instanceof StoreError ? { reason: "StateUnusable", message: error.message } : troubleOf(error);
}
