import { troubleOf } from "../../os/daemon/trouble.ts";
import { InputError } from "../../model/diagnostic.ts";
import { StoreError } from "../../machine/store/private-files.ts";
import type { Errors, OrErrors, Snapshot } from "./snapshot.ts";

const MAX_ERRORS = 100;

/** What the dashboard looks at. It changes nothing. */
export interface Source {
  look(): Promise<Snapshot>;
  /** Not every change is told of, so it is looked at this often too. */
  intervalMs: number;
  explain?(path: string): Promise<object>;
  close(): void;
}

/** A source calls `changed` when it may have something new to show. */
export type OpenSource = (changed: () => void) => Promise<Source>;

export async function orErrors<T>(work: () => T | Promise<T>): Promise<OrErrors<T>> {
  try {
    return await work();
  } catch (error) {
    return errorsOf(error);
  }
}

export function errorsOf(error: unknown): Errors {
  if (error instanceof InputError) return { errors: error.diagnostics.slice(0, MAX_ERRORS) };
  if (error instanceof StoreError) return { errors: [{ message: error.message }] };
  const { reason, message } = troubleOf(error);
  if (reason !== "Bug") return { errors: [{ message }] };
  // With LIGHTFOOT_DEBUG, the lines after the first may hold secrets.
  process.stderr.write(`${message}\n`);
  return { errors: [{ message: message.replace(/\n[^]*/, "") }] };
}
