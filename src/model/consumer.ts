import { addressOf, type Target } from "./address.ts";
import type { Argv } from "./claim.ts";
import type { Dialect, FormatName, KeySpelling } from "./part.ts";
import { unitName } from "./unit.ts";

/** What a consumer needs when an input changes, mildest first. */
export const REACTIONS = ["none", "reload", "restart", "recreate", "reboot"] as const;

export type Reaction = (typeof REACTIONS)[number];

export interface Read {
  /** A file, or a folder and all the files under it. */
  path: string;
  onChange: Reaction;
  /** Only these keys count. */
  keys?: KeySpelling[];
  /** Given where neither the path nor an edit of it tells. */
  format?: FormatName;
  dialect?: Dialect;
  /** A container's bind mount. A folder of this sort may hold any amount of data that is not configuration. */
  mounted?: boolean;
  /** The container's `reads` name that mount too. */
  isNamed?: boolean;
}

export type Probe = { http: string } | { tcp: { host: string; port: number } } | { command: Argv };

export interface Health {
  probe: Probe;
  timeoutMs: number;
  /** Declared in an entry that read a secret. */
  sensitive?: boolean;
}

export interface ServiceCommands {
  restart?: Argv;
  reload?: Argv;
  start?: Argv;
  stop?: Argv;
  /** Exits 0 while the service runs. */
  status?: Argv;
}

/** An entry of a module's `commands`. */
export interface Task {
  run: Argv;
  environment: Record<string, string>;
  stdin?: string;
  user?: string;
  cwd?: string;
  check?: Argv;
  found?: Argv;
  onRelease?: Argv;
  /** An account whose authorized keys count among what it reads. */
  keysOf?: string;
  writes?: string[];
  /** The name of the service or container that must be up first. */
  after?: string;
  live?: boolean;
  /** In an action only: `run` is what the entry gave as `onRelease`. */
  isRelease?: boolean;
}

/** Whether it is the service or container that a command names in `after`. */
export function isNamed({ type, name }: Consumer, after: string): boolean {
  return type !== "task" && name === (type === "unit" ? unitName(after) : after);
}

/** Something that runs and reads files. Several modules may describe one; their entries are merged. */
export interface Consumer {
  /** `commands` is a service under another supervisor, and `task` an entry of a module's `commands`. */
  type: "unit" | "commands" | "container" | "task";
  /** A unit's name has its suffix. */
  name: string;
  /** The modules that describe it. Empty for one that we only know from the machine. */
  modules: string[];
  reads: Read[];
  commands?: ServiceCommands;
  task?: Task;
  validate: Argv[];
  health: Health[];
  /** In an action only: the TCP ports that it must listen on once it has loaded the change. */
  ports?: number[];
  /** For each command that we run, and each job that we give to systemd. */
  timeoutMs?: number;
  sensitive: boolean;
}

/** Whether we cannot tell if it runs. A service with no status command always looks as if it does. */
export function isBlind({ type, commands }: Consumer): boolean {
  return type === "task" || (type === "commands" && !commands?.status);
}

export function targetOf({ type, name }: Pick<Consumer, "type" | "name">): Target {
  return addressOf(type === "task" ? "command" : type === "container" ? type : "service", name);
}
