import { followed, typeAt, type Disk } from "#model/disk.ts";
import { once } from "#model/once.ts";
import { childOf } from "#model/paths.ts";
import type { Process } from "#model/process.ts";
import type { Host } from "./host/host.ts";
import { withClients } from "./observe/clients.ts";
import { observe, type DesiredState } from "./observe/index.ts";
import { askingAbout } from "./observe/programs.ts";
import { observeUsage } from "./observe/usage.ts";
import { explain, type Explanation } from "./plan/explain.ts";
import { desiredStateOf } from "./preview.ts";
import type { PlanInput } from "./primitives/input.ts";
import type { Request } from "./request.ts";

/** In a larger folder, readers are discovered only for the files that are nearest its top. */
const MAX_ENTRIES = 2000;

/** Stands for a file that may be added to a folder later. Whoever would read it reads the whole folder. */
export const NEW_FILE = "new.conf";

export async function explainPath(host: Host, request: Request, path: string): Promise<Explanation> {
  const { desired } = desiredStateOf(host, request);
  const processes = once(() => host.system?.processes() ?? []);
  const input = await observeReaders(host, desired, (disk) => placesIn(disk, path), processes);
  const { readers, ...rest } = explain(await askingAbout(host, input, path), path);
  const { live } = input.observation;
  const { machineNames } = desired;
  for (const reader of live ? readers : [])
    reader.disruptions = await withClients(
      host.commands,
      { live: live!, processes, machineNames },
      reader.disruptions,
    );
  return desired.redactor.report({ ...rest, readers });
}

/** The machine, with all that is needed to tell who reads some places although no step writes them. */
export async function observeReaders(
  host: Host,
  desired: DesiredState,
  placesOn: (disk: Disk) => string[],
  processes = (): readonly Process[] => host.system?.processes() ?? [],
): Promise<PlanInput> {
  const { seen, surveyed } = await observe(host, desired);
  const sources = { commands: host.commands, disk: seen.disk, surveying: surveyed(), processes };
  const { live, usage, failure } = await observeUsage(sources, placesOn(seen.disk));
  if (failure) throw failure;
  return { ...desired, observation: { ...seen, live, usage } };
}

/** Where the path leads, and all that is under that. */
function placesIn(disk: Disk, path: string): string[] {
  const reached = followed(disk, path);
  const places = new Set([
    reached,
    ...(typeAt(disk, reached) === "directory" ? [childOf(reached, NEW_FILE)] : []),
  ]);
  for (const place of places) {
    if (places.size >= MAX_ENTRIES) break;
    if (typeAt(disk, place) === "directory")
      for (const name of disk.list(place)) places.add(childOf(place, name));
  }
  return [...places].slice(0, MAX_ENTRIES);
}
