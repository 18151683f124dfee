import { Failure, InputError } from "#model/diagnostic.ts";

export function errorCode(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

/** Whether the machine refused something. Any other error is a bug, or ends the run on purpose. */
export function isRefusal(error: unknown): boolean {
  return error instanceof Failure || errorCode(error) !== undefined;
}

export function systemError(code: string, message: string): Error {
  return Object.assign(new Error(`${code}: ${message}`), { code });
}

export function badInput(message: string, hint?: string): InputError {
  return new InputError([{ message, hint }]);
}
