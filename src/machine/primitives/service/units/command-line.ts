import { unlessFailure } from "#model/diagnostic.ts";
import { bytesAt, type Disk } from "#model/disk.ts";
import { keyAt, openFile } from "../../disk/shared-edit.ts";
import { environmentFilesOf } from "./environment.ts";
import { settingOf, unitFilesOf } from "./files.ts";
import { expandSpecifiers } from "./specifiers.ts";

/** A service's `ExecStart` with its specifiers and variables filled in, since distributions keep a daemon's flags in those. */
export function commandLineOf(disk: Disk, unit: string): string {
  const variables = variablesOf(disk, unit);
  return settingOf(unitFilesOf(disk, unit).sections, "Service", "ExecStart")
    .map((line) => expandSpecifiers(line, unit))
    .join(" ")
    .replaceAll(/\$\{?(\w+)\}?/g, (_, name: string) => variables.get(name) ?? "");
}

/** What a service's `Environment` and `EnvironmentFile` give it. `files` are the ones to read. */
export function variablesOf(
  disk: Disk,
  unit: string,
  files = environmentFilesOf(disk, unit),
): Map<string, string> {
  const assigned = settingOf(unitFilesOf(disk, unit).sections, "Service", "Environment")
    .flatMap((line) => line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [])
    .map((word) => word.replaceAll(/["']/g, "").split(/=(.*)/s));
  const inFiles = files.flatMap((path) => {
    const file = unlessFailure(() => openFile(path, "env", bytesAt(disk, path)));
    return (file?.topKeys() ?? []).map((name) => [name, keyAt(disk, path, "env", [name])]);
  });
  return new Map(
    [...assigned, ...inFiles].flatMap(([name, value]) =>
      typeof name === "string" && typeof value === "string" ? [[name, value]] : [],
    ),
  );
}

/** A command line for a unit, in which every argument stays exactly the text that it is. */
export function execStartOf(argv: readonly string[]): string {
  return argv.map(quoted).join(" ");
}

function quoted(word: string): string {
  if (/^[\w./=:@,+-]+$/.test(word)) return word;
  const escaped = word
    .replaceAll(/["\\]/g, "\\$&")
    .replaceAll(/[%$]/g, "$&$&")
    .replaceAll(/\p{Cc}/gu, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return `"${escaped}"`;
}
