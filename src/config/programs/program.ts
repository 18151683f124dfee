import type { Argv } from "#model/claim.ts";
import type { Reaction, Read } from "#model/consumer.ts";

/** What we know of a program, so that nobody has to declare it. */
export interface Program {
  name: string;
  /** The names that distributions give its unit. */
  units: string[];
  /** For each file, the most specific read that covers it counts. */
  reads: ProgramRead[];
  /** Matches a command line that names its main file, and captures the path. */
  configFlag?: RegExp;
  /** Checks the files in place. It is skipped if the machine does not have the command. */
  validate?: Argv;
  /** Matches the validator's output if this version of the program cannot validate. */
  noValidator?: RegExp;
  /** A folder that the validator needs, and that the unit makes only while it runs. */
  runtimeFolder?: string;
  /** The unit counts as this program only if this systemd generator exists, which builds it from the files. */
  generator?: string;
  /** The TCP ports that one of its files makes it listen on. */
  portsIn?: (text: string) => number[];
  /** While one of these units runs, a reload may end it, so it is restarted. */
  reloadFailsUnder?: string[];
  /** A command to run instead of the unit's own reload. */
  reload?: Argv;
}

export interface ProgramRead extends Read {
  /** Each top-level key counts on its own, and needs this. */
  byKey?: (key: string) => Reaction;
}
