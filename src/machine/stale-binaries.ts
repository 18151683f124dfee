// The services that run a program or a library which has been replaced, as by an upgrade of its package.
import { unlessFailure } from "#model/diagnostic.ts";
import { followed, type Disk } from "#model/disk.ts";
import { groupBy } from "#model/group-by.ts";
import type { Process } from "#model/process.ts";
import type { Unit } from "#model/unit.ts";

/** Programs unpack or compile code into these places, and delete it at once. */
const SCRATCH = /^\/(memfd:|SYSV|\[|anon_hugepage|(dev|run|tmp|var\/tmp|var\/cache|proc)\/)/;

/** By unit, the replaced files, sorted. A unit that has none is left out. A restart of the unit loads the new ones. */
export function staleBinariesOf(
  units: readonly Unit[],
  processes: readonly Process[],
  disk: Disk,
): Map<string, string[]> {
  const byUnit = groupBy(processes, ({ unit }) => unit);
  const stale = units.map((unit): [string, string[]] => {
    const own = ofThisRun(unit, byUnit.get(unit.name) ?? []);
    const deleted = own.flatMap((each) => each.deletedCode()).filter((path) => !SCRATCH.test(path));
    const paths = own.length > 0 ? [...deleted, ...rewrittenProgram(unit, disk)] : [];
    return [unit.name, [...new Set(paths)].toSorted()];
  });
  return new Map(stale.filter(([, paths]) => paths.length > 0));
}

/** The main process and its descendants. What a restart leaves running, as containerd's shims, no restart would renew. */
function ofThisRun({ mainPid }: Unit, processes: readonly Process[]): readonly Process[] {
  if (mainPid === undefined) return processes;
  const family = processes.filter(({ pid }) => pid === mainPid);
  for (const parent of family) family.push(...processes.filter((each) => each.parent() === parent.pid));
  return family;
}

/** No process maps a script, nor a program that was moved aside or whose link now leads elsewhere. */
function rewrittenProgram({ execStart, startedMs = Infinity }: Unit, disk: Disk): string[] {
  const path = /^\/\S+/.exec(execStart.at(-1) ?? "")?.[0];
  if (path === undefined) return [];
  const place = followed(disk, path);
  const isNewer = [path, place].some((each) => {
    const { modifiedMs = 0, changedMs = 0 } = unlessFailure(() => disk.times(each)) ?? {};
    return Math.min(modifiedMs, changedMs) > startedMs;
  });
  return isNewer ? [place] : [];
}
