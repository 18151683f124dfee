// The files that a service's `EnvironmentFile` settings lead to.
import { posix } from "node:path";
import { unlessFailure } from "#model/diagnostic.ts";
import type { Disk } from "#model/disk.ts";
import { expandGlob } from "#model/glob.ts";
import type { Unit } from "#model/unit.ts";
import { settingOf, unitFilesOf } from "./files.ts";
import { expandSpecifiers } from "./specifiers.ts";

/**
 * The paths as systemd holds them, which may have wildcards. It is asked where it has `loaded` the unit, since only it
 * knows each specifier. The unit's files add what it has yet to load.
 */
export function environmentPatternsOf(disk: Disk, unit: string, loaded?: Unit): string[] {
  const written = settingOf(unitFilesOf(disk, unit).sections, "Service", "EnvironmentFile").map((value) =>
    expandSpecifiers(value.replace(/^-/, ""), unit, loaded?.loadState === "loaded" ? undefined : disk),
  );
  const patterns = [...written, ...(loaded?.environmentFiles ?? [])].filter((path) => path.startsWith("/"));
  return [...new Set(patterns.map((path) => posix.normalize(path)))];
}

/** In the order in which they are read, so a later one wins. */
export function environmentFilesOf(disk: Disk, unit: string, loaded?: Unit): string[] {
  return filesMatching(disk, environmentPatternsOf(disk, unit, loaded));
}

export function filesMatching(disk: Disk, patterns: readonly string[]): string[] {
  const list = (folder: string): string[] => unlessFailure(() => disk.list(folder)) ?? [];
  return patterns.flatMap((pattern) => expandGlob(pattern, list));
}
