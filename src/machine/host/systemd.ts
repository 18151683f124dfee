import type { Unit, UnitAction } from "#model/unit.ts";

/**
 * The running systemd. Names have their suffix and may be aliases. Each method throws a Failure in systemd's own
 * words, with the reason `SystemdUnavailable` where systemd is absent, is not PID 1 or does not answer.
 */
export interface Systemd {
  /** The active state of each name, cheaply. A unit that does not exist is `inactive`. */
  states(names: readonly string[]): Promise<Map<string, string>>;
  /** Has an entry for each name, under the name that was given. */
  show(names: readonly string[]): Promise<Map<string, Unit>>;
  /** Every loaded unit, the named ones and what they would pull in, each under its name and its aliases. */
  survey(names: readonly string[]): Promise<Map<string, Unit>>;
  daemonReload(): Promise<void>;
  /** Waits for the job. Success does not prove that the unit stays up. */
  act(verb: UnitAction, name: string, timeoutMs: number): Promise<void>;
  /** Also clears the count towards the start limit. Units that are not loaded have nothing to clear. */
  resetFailed(names: readonly string[]): Promise<void>;
  /** The last lines, of those that match, that the unit's latest run logged. Never throws. They may hold secrets. */
  lastWords(name: string, matching?: RegExp): Promise<string>;
  /** Returns once the reboot is under way. */
  reboot(): Promise<void>;
}
