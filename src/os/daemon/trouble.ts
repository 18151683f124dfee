import { describeBug } from "#model/bug.ts";
import { Failure, InputError } from "#model/diagnostic.ts";

/** What may be logged of an error. */
export function troubleOf(error: unknown): { reason: string; message: string } {
  if (error instanceof Failure) {
    // What follows the semicolon tells a person to try again.
    return {
      reason: error.reason,
      message: error.reason === "Locked" ? error.message.replace(/;.*/, "") : error.message,
    };
  }
  if (error instanceof InputError) return { reason: "BadInput", message: error.message };
  if (error instanceof Error && "syscall" in error)
    return { reason: (error as NodeJS.ErrnoException).code ?? "SystemError", message: error.message };
  return { reason: "Bug", message: describeBug(error, Boolean(process.env.LIGHTFOOT_DEBUG)) };
}
