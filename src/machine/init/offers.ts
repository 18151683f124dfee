import type { Diagnostic } from "#model/diagnostic.ts";
import { followed, typeAt, type Disk } from "#model/disk.ts";
import { childOf, outermost } from "#model/paths.ts";
import { listed } from "#model/wording.ts";
import { NEW_FILE, observeReaders } from "../explain.ts";
import type { Host } from "../host/host.ts";
import { NAMING_FOLDERS } from "../plan/discovery/conventions.ts";
import { forecastAt } from "../plan/explain.ts";
import { desiredStateOf } from "../preview.ts";

/** Names the files that each unit reads. They are not declared unasked, since a module owns them whole. */
export async function offersOfFiles(host: Host, units: readonly string[]): Promise<Diagnostic[]> {
  const { desired } = desiredStateOf(host, { command: "init", allow: "none" });
  const input = await observeReaders(host, desired, (disk) => [...candidatesOn(disk).keys()]);
  const { disk } = input.observation;
  const candidates = candidatesOn(disk);
  const { readers } = forecastAt(input, [...candidates.keys()]);
  return readers.flatMap(({ consumer, unit, program, discovered = [] }) => {
    if (![consumer.name, ...(unit?.aliases ?? [])].some((name) => units.includes(name))) return [];
    const known = program?.reads.filter(({ ignored, shared }) => !ignored && !shared) ?? [];
    const paths = outermost([
      ...known.map(({ path }) => path).filter((path) => typeAt(disk, path) !== "absent"),
      ...discovered.flatMap(({ path }) => candidates.get(path) ?? []),
    ]);
    if (paths.length === 0) return [];
    return {
      message: `${consumer.name} ${program ? "reads" : "seems to read"} ${listed(paths)}, which --unit does not declare`,
      hint: "To have them in the module, name each with --path.",
    };
  });
}

/** By the place to ask about: each entry of /etc and the like. */
function candidatesOn(disk: Disk): Map<string, string> {
  const entries = NAMING_FOLDERS.flatMap((folder) => disk.list(folder).map((name) => childOf(folder, name)));
  return new Map(
    entries.flatMap((path): [string, string][] => {
      const type = typeAt(disk, path);
      if (NAMING_FOLDERS.includes(path) || (type !== "file" && type !== "directory")) return [];
      return [[followed(disk, type === "file" ? path : childOf(path, NEW_FILE)), path]];
    }),
  );
}
