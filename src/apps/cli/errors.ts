import { StoreError } from "#machine/store/private-files.ts";
import { describeBug } from "#model/bug.ts";
import { Failure, InputError, type Diagnostic } from "#model/diagnostic.ts";
import { diagnosticLines } from "#report/diagnostics.ts";
import { EXIT } from "./exit-codes.ts";
import { printJson, styleFor } from "./terminal.ts";

// Prints the errors that end a command. A stack trace is shown only with LIGHTFOOT_DEBUG.

const MAX_ERRORS_SHOWN = 100;

/** These mean that the pipe's reader or the terminal has gone, which is not a failure. */
const NOBODY_READS = new Set(["EPIPE", "EIO", "ECONNRESET"]);

/** Gives the exit code. */
export function reportError(error: unknown, { isJson = false } = {}): number {
  const errors = error instanceof InputError ? error.diagnostics : [diagnosticOf(error)];
  printErrors(errors);
  if (isJson)
    printJson({ version: 1, errors: errors.map(({ at, message, hint }) => ({ ...at, message, hint })) });
  return error instanceof InputError ? EXIT.badInput : EXIT.failed;
}

/** Covers what no command can catch: an error in a timer or a listener, and output that cannot be written. */
export function guardProcess(): void {
  // Exiting here is as safe as being killed, while going on in an unknown state is not.
  process.on("uncaughtException", (error) => {
    reportError(error);
    process.exit(EXIT.failed);
  });
  // A change is finished even if its output cannot be written, but the exit code must show that output was lost.
  let lost: string | undefined;
  process.stderr.on("error", () => undefined);
  process.stdout.on("error", ({ code = "" }: NodeJS.ErrnoException) => {
    if (!NOBODY_READS.has(code)) lost = code;
  });
  process.on("exit", () => {
    if (lost === undefined) return;
    printErrors([
      { message: `cannot write the output${lost === "ENOSPC" ? ": the disk is full" : ` (${lost})`}` },
    ]);
    process.exitCode ||= EXIT.failed;
  });
}

function diagnosticOf(error: unknown): Diagnostic {
  if (error instanceof Failure || error instanceof StoreError) return { message: error.message };
  // The system's own errors name a call and a path, and no contents.
  if (error instanceof Error && "syscall" in error) return { message: error.message };
  return {
    message: describeBug(error, Boolean(process.env.LIGHTFOOT_DEBUG)),
    hint: "The next apply finishes what was begun. LIGHTFOOT_DEBUG=1 prints where it happened.",
  };
}

function printErrors(errors: readonly Diagnostic[]): void {
  const lines = errors
    .slice(0, MAX_ERRORS_SHOWN)
    .flatMap((error) => diagnosticLines(error, "error", styleFor(process.stderr)));
  if (errors.length > MAX_ERRORS_SHOWN) lines.push(`... and ${errors.length - MAX_ERRORS_SHOWN} more errors`);
  process.stderr.write(`${lines.join("\n")}\n`);
}
