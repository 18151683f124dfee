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
  /** One word in CamelCase, which becomes a module's `reason`. */
  readonly reason: string;

  constructor(reason: string, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** Undefined where the work throws a Failure. */
export function unlessFailure<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (error instanceof Failure) return undefined;
    throw error;
  }
}
