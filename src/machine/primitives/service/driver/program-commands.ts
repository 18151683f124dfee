// How the commands of a Program are run.
import type { Program } from "#config/programs/program.ts";
import type { Argv } from "#model/claim.ts";
import type { Unit } from "#model/unit.ts";
import { NOT_FOUND, type CommandResult } from "../../../host/commands.ts";
import type { Host } from "../../../host/host.ts";
import { observeDisk } from "../../path/driver/disk.ts";
import { variablesOf } from "../units/command-line.ts";
import { environmentFilesOf } from "../units/environment.ts";

/** A shell's code for a missing command. A script gives it too where it cannot reach the program. */
const UNAVAILABLE = 127;
const MAX_SHOWN_LENGTH = 80;

interface Occasion {
  unit: Unit | undefined;
  /** What is, or would be, done to the program. */
  action?: string;
  keys?: readonly string[];
  /** When the reload began. */
  sinceMs?: number;
}

export function environmentOf({
  unit,
  action = "",
  keys = [],
  sinceMs = 0,
}: Occasion): Record<string, string> {
  return {
    MAINPID: String(unit?.mainPid ?? ""),
    LIGHTFOOT_UNIT: unit?.name ?? "",
    LIGHTFOOT_ACTION: action,
    LIGHTFOOT_KEYS: keys.join(" "),
    LIGHTFOOT_SINCE: (sinceMs / 1000).toFixed(3),
  };
}

/** Whether the command could not look, as opposed to having found a fault. */
export function isUnavailable({ ending, exitCode }: CommandResult): boolean {
  return ending === NOT_FOUND || exitCode === UNAVAILABLE;
}

/** The command line, unless it is a script, which would drown the message. */
export function nameOfCommand(argv: Argv, role: string, { name }: Program): string {
  const line = argv.join(" ");
  return line.length <= MAX_SHOWN_LENGTH && !line.includes("\n") ? line : `the ${role} of ${name}`;
}

/** A program's files may name its unit's variables. A file that the service can write must not steer a command of root's. */
export function trustedVariablesOf({ files, user }: Host, { name }: Unit): Record<string, string> {
  const disk = observeDisk(files, user.uid);
  const ours = environmentFilesOf(disk, name).filter((path) => files.stat(path)?.uid === user.uid);
  const { PATH: _, ...variables } = Object.fromEntries(variablesOf(disk, name, ours));
  return variables;
}
