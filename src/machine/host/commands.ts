import type { Argv } from "../../model/claim.ts";

export interface CommandResult {
  /** It ran and exited 0. */
  ok: boolean;
  /** Undefined where it could not start, timed out or was killed. */
  exitCode: number | undefined;
  /** How it ended, to follow the program's name: "exited 1", "timed out after 30s", "was not found". */
  ending: string;
  stdout: string;
  stderr: string;
}

export interface CommandOptions {
  /** Added to our own. */
  environment?: Record<string, string>;
  input?: string;
  /** It, or what it runs, is in an sbin folder, which the PATH of cron or of a plain `su` lacks. */
  needsSbin?: boolean;
  /** It must be able to go on printing if we are killed. All that it prints is then given as `stdout`. */
  outlivesUs?: boolean;
  /** It starts only once this process, as `onStart` named it, has ended. One that outlasts the timeout is killed. */
  after?: { process: string; onWait: (pid: number) => void };
  /** Is given a name for its process that no other will ever have. */
  onStart?: (process: string) => void;
}

export interface Commands {
  /** Never rejects, and never takes longer than the timeout. */
  run(argv: Argv, timeoutMs: number, options?: CommandOptions): Promise<CommandResult>;
}
