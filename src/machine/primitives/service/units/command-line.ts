import type { Disk } from "#model/disk.ts";
import { keyAt } from "../../disk/shared-edit.ts";
import { environmentFilesOf } from "./environment.ts";
import { settingOf, unitFilesOf } from "./files.ts";

/** A service's `ExecStart` with its variables filled in, since distributions keep a daemon's flags in those. */
export function commandLineOf(disk: Disk, unit: string): string {
  const files = unitFilesOf(disk, unit);
  const assignments = settingOf(files.sections, "Service", "Environment")
    .flatMap((line) => line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [])
    .map((word) => word.replaceAll(/["']/g, ""));
  const valueOf = (name: string): string | undefined =>
    environmentFilesOf(disk, unit)
      .map((path) => keyAt(disk, path, "env", [name]))
      .findLast((value) => typeof value === "string") ??
    assignments.findLast((each) => each.startsWith(`${name}=`))?.slice(name.length + 1);
  return settingOf(files.sections, "Service", "ExecStart")
    .join(" ")
    .replaceAll(/\$\{?(\w+)\}?/g, (_, name: string) => valueOf(name) ?? "");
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
