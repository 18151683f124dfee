import { unlessFailure } from "../../../../model/diagnostic.ts";
import { bytesAt, type Disk } from "../../../../model/disk.ts";
import { openFile } from "../../disk/shared-edit.ts";
import { environmentFilesOf, settingOf, unitFilesOf } from "./files.ts";

/** A service's `ExecStart` with its variables filled in, since distributions keep a daemon's flags in those. */
export function commandLineOf(disk: Disk, unit: string): string {
  const files = unitFilesOf(disk, unit);
  const assignments = settingOf(files.sections, "Service", "Environment")
    .flatMap((line) => line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [])
    .map((word) => word.replaceAll(/["']/g, ""));
  const valueOf = (name: string): string | undefined =>
    environmentFilesOf(files, unit)
      .map((path) => variableIn(disk, path, name))
      .findLast((value) => value !== undefined) ??
    assignments.findLast((each) => each.startsWith(`${name}=`))?.slice(name.length + 1);
  return settingOf(files.sections, "Service", "ExecStart")
    .join(" ")
    .replaceAll(/\$\{?(\w+)\}?/g, (_, name: string) => valueOf(name) ?? "");
}

function variableIn(disk: Disk, path: string, name: string): string | undefined {
  const value = unlessFailure(() =>
    openFile(path, "env", bytesAt(disk, path)).read({ type: "key", path: [name] }),
  );
  return typeof value === "string" ? value : undefined;
}
