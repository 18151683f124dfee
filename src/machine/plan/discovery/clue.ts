import type { ProgramRead } from "#config/programs/program.ts";
import { holdsConfiguration, isConfiguration } from "./conventions.ts";

/** A reason to think that a service reads a file, or files in a folder. */
export interface Clue {
  path: string;
  /** For people. It never quotes a command line or a file, which may hold secrets. */
  evidence: string;
  /** The same for a file under the path. Absent where the clue says nothing of those. */
  within?: { evidence: string; accepts: (file: string) => boolean };
  /** `given` is what the service was started with, and `likely` follows only from packages and names. */
  strength: "given" | "seen" | "likely";
  /** The clue from which links and includes led to this one. */
  origin?: Clue;
  /** A file includes it, as opposed to only naming it. */
  isIncluded?: boolean;
  /** The read of a known program that it stands for. */
  read?: ProgramRead;
}

/** In a folder that may hold data, only what is named like configuration counts, and only at the top. */
export function configurationIn(folder: string): (file: string) => boolean {
  return holdsConfiguration(folder)
    ? () => true
    : (file) => isConfiguration(file) && !file.includes("/", folder.length + 1);
}
