// The operator's view of one ssh connection to one machine.
import type { Hello, Refusal } from "./protocol.ts";

/** How to reach a machine. What is left out is up to ssh's configuration. */
export interface Target {
  /** The Machine's name. */
  name: string;
  /** A host name, an address without brackets, or an alias. */
  host: string;
  user?: string;
  port?: number;
  identityFile?: string;
  /** More arguments for ssh, already split into words. */
  sshArgs?: string[];
  /** Its own password for sudo, which wins over the session's. */
  sudoPassword?: string;
  /** A folder on the host that stands for the machine, as with `--root`. It is used without sudo. */
  root?: string;
  /** Where the host keeps the program and its runtime. */
  cache?: string;
}

export interface SessionOptions {
  /** As `ssh -F`. */
  sshConfig?: string;
  sudoPassword?: string;
  /** With `false`, a machine that lacks this build is `NotInstalled`, and is sent nothing. */
  mayInstall?: boolean;
  /** Logs in afresh, even if ssh's configuration shares connections. */
  isNewLogin?: boolean;
  /** Keeps trying for this long while the machine cannot be reached, or still has the boot ID `afterBoot`. */
  patienceMs?: number;
  afterBoot?: string;
  /** Gives up opening. */
  signal?: AbortSignal;
  /** Wraps each of ssh's own questions at the terminal, which come one at a time, so that a live view can stand aside. */
  whileAsking?: <T>(ask: () => Promise<T>) => Promise<T>;
  progress?: (activity: string) => void;
  /** Something that a person should read, such as that a runtime is being sent. */
  notice?: (message: string) => void;
}

/** No text that comes from the machine holds a control character, other than newlines and tabs. */
export interface Session {
  readonly hello: Hello;
  /** Rejects with a SessionError. The answer is bounded in size and depth, and the caller must check its shape. */
  ask(name: string, given: unknown): Promise<unknown>;
  /** Resolves when the link has gone: with the cause, unless `close` ended it. */
  readonly ended: Promise<SessionError | undefined>;
  /** A change that is under way is finished by the machine. */
  close(): Promise<void>;
}

export type SessionTrouble =
  /** ssh did not log in, or the link went before the session was open. Nothing was done. */
  | "Unreachable"
  | "SudoFailed"
  /** The program or a Node for it could not be put there, or does not start. */
  | "NoRuntime"
  | "NotInstalled"
  /** The link has gone, has stalled or carried nonsense. What became of an open request is not known. */
  | "LinkLost"
  /** The machine's own word. After a refused request, the session goes on. */
  | Refusal;

export class SessionError extends Error {
  readonly reason: SessionTrouble;

  constructor(reason: SessionTrouble, message: string) {
    super(message);
    this.reason = reason;
  }
}
