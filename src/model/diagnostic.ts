import type { Reason } from "./reason.ts";

export interface Position {
  file: string;
  /** From 1. Absent where there is no text to point into, as in a kept document. */
  line?: number;
  column?: number;
}

export interface Diagnostic {
  message: string;
  /** What to do about it. May run over several lines. */
  hint?: string;
  at?: Position;
}

/** Bad input or usage, found before anything was touched. */
export class InputError extends Error {
  readonly diagnostics: Diagnostic[];

  constructor(diagnostics: Diagnostic[]) {
    super(diagnostics.map((diagnostic) => diagnostic.message).join("\n"));
    this.diagnostics = diagnostics;
  }
}

/** A failure whose message may be shown: it names the cause and holds no secret. */
export class Failure extends Error {
  readonly reason: Reason;

  constructor(reason: Reason, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** Something runs but did not answer in time, as opposed to not being there. */
export class Timeout extends Failure {}

export function unlessFailure<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof Failure) return undefined;
    throw error;
  }
}
