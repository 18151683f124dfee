import type { Argv } from "./claim.ts";
import type { Read } from "./consumer.ts";

/** What is known of a program, so that no module has to declare it. docs/programs.md explains each field. */
export interface ProgramSpec {
  description?: string;
  units?: (string | { name: string; vars?: Record<string, string> })[];
  ifExists?: string;
  configFlags?: string[];
  stateful?: boolean;
  noSecrets?: boolean;
  reads?: ProgramReadSpec[];
  ignores?: string[];
  askKeys?: Argv;
  destroys?: Argv;
  validate?: Argv;
  cannotValidate?: string;
  runtimeFolder?: string;
  reload?: Argv;
  log?: string;
  readBack?: ReadBack;
  listens?: { port: string; address?: string; sockets?: string[] };
}

export interface ProgramReadSpec extends Omit<Read, "onChange" | "mounted"> {
  onChange?: "none" | "reload" | "restart";
  shared?: boolean;
}

export interface ReadBack {
  command?: Argv;
  newWorkers?: boolean;
  accepted?: string;
  refused?: string;
  timeout?: string;
}

export interface NamedProgram {
  name: string;
  spec: ProgramSpec;
}

/** The known program that an action's consumer runs. */
export interface ProgramUse {
  name: string;
  /** A user's own, so that an intent can be finished without its documents. Absent for one of the catalogue. */
  spec?: ProgramSpec;
  /** The keys of its configuration that change. */
  keys: string[];
  /** The files that are written, for its validator. */
  files?: string[];
}

/** What a running program has told the plan. */
export interface Answers {
  /** What a change of each key needs, by the key's name in lower case with `_` for `-`. */
  keys?: ReadonlyMap<string, "reload" | "restart">;
  /** What the action would destroy, in the words of the `destroys` command. */
  destroys?: { start?: string; reload?: string; restart?: string };
  /** Why it gave no answer. */
  trouble?: string;
}

/** Programs differ in how they spell a key in a file and in an answer. */
export function plainKey(key: string): string {
  return key.toLowerCase().replaceAll("-", "_");
}
