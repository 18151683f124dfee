/** Receives the progress of a long run. No message holds a secret. */
export interface Listener {
  progress(activity: string): void;
  /** Something that a person should read now, such as who holds the lock. */
  notice(message: string): void;
}

export const SILENT: Listener = { progress: () => undefined, notice: () => undefined };
