import type { Argv } from "#model/claim.ts";

/** The `ending` of a program that does not exist. */
export const NOT_FOUND = "was not found";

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

export interface Login {
  name: string;
  uid: number;
  gid: number;
  /** Without them, the system is asked for the user's groups. */
  groups?: number[];
  home: string;
  shell: string;
}

export interface CommandOptions {
  /** Runs it as this account, with none of our own environment. */
  login?: Login;
  /** The working folder, as a path inside the root. */
  cwd?: string;
  /** Variables to add to our own environment. One that is undefined is taken out. */
  environment?: Record<string, string | undefined>;
  input?: string;
  /** Adds the sbin folders to PATH, since cron and a plain `su` leave them out. */
  needsSbin?: boolean;
  /** Lets it go on printing if we are killed. Both of its streams are then returned as `stdout`. */
  outlivesUs?: boolean;
  /** Waits first for an earlier process, as named by `onStart`, and kills that one if it outlasts the timeout. */
  after?: { process: string; onWait: (pid: number) => void };
  /** Called with an id for the process that, unlike a pid, is never reused. */
  onStart?: (process: string) => void;
}

export interface Commands {
  /** Never rejects, and never takes longer than the timeout. */
  run(argv: Argv, timeoutMs: number, options?: CommandOptions): Promise<CommandResult>;
}
