import { diagnostic } from "../documents/document.ts";
import { errorCode } from "#os/errors.ts";
import { Failure, type Diagnostic } from "#model/diagnostic.ts";

/** Why a file cannot be used. The message follows the file's name. */
export class Unreadable extends Error {
  readonly hint: string | undefined;
  readonly line: number | undefined;

  constructor(message: string, hint?: string, line?: number) {
    super(message);
    this.hint = hint;
    this.line = line;
  }
}

const SYSTEM_ERRORS = new Map([
  ["ENOENT", "does not exist"],
  ["ENOTDIR", "does not exist"],
  ["EACCES", "cannot be read: permission denied"],
  ["EISDIR", "is a folder"],
  ["ELOOP", "is a loop of symbolic links"],
]);

/** Rethrows an error that is not a failure to read. */
export function asUnreadable(error: unknown): Unreadable {
  if (error instanceof Unreadable) return error;
  if (error instanceof Failure) return new Unreadable(`cannot be read: ${error.message}`);
  const code = errorCode(error);
  if (code === undefined) throw error;
  return new Unreadable(SYSTEM_ERRORS.get(code) ?? `cannot be read (${code})`);
}

export function unreadableFile(file: string, error: unknown): Diagnostic {
  const { message, hint, line } = asUnreadable(error);
  return diagnostic(line ? { file, line } : { file }, `${file} ${message}`, hint);
}
