/** Receives the progress of a long run. No message holds a secret. */
export interface Listener {
  progress(activity: string): void;
  /** How far that activity has got, such as "3 MiB of 20 MiB". It may be called very often. */
  measure?(amount: string): void;
  /** Something that a person should read now, such as who holds the lock. */
  notice(message: string): void;
}

export const SILENT: Listener = { progress: () => undefined, notice: () => undefined };
