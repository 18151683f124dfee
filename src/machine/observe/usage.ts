import { setImmediate } from "node:timers/promises";
import { Failure } from "#model/diagnostic.ts";
import type { Disk } from "#model/disk.ts";
import { groupBy } from "#model/group-by.ts";
import type { Process } from "#model/process.ts";
import type { Commands } from "../host/commands.ts";
import { entryOf, isUnread } from "../plan/discovery/conventions.ts";
import { Footprint } from "../plan/discovery/footprint.ts";
import { commandLineClues } from "../plan/discovery/process-clues.ts";
import { runningServices, unitFileNameOf } from "../plan/discovery/services.ts";
import type { Live, Usage } from "../primitives/input.ts";
import { beginPackageQuery } from "./package-owners.ts";

/** A command line has a limit to its length. */
const MAX_PLACES_ASKED = 1000;

interface Sources {
  commands: Commands;
  disk: Disk;
  /** The survey, which is under way. */
  surveying: Promise<Live | undefined>;
  processes: () => readonly Process[];
}

/** What discovery needs to find the readers of these places. With a `failure`, the packages are missing from it. */
export async function observeUsage(
  { commands, disk, surveying, processes }: Sources,
  places: readonly string[],
): Promise<{ live?: Live; usage?: Usage; failure?: Failure }> {
  if (places.length === 0) return { live: await surveying };
  const inUnits = processes().filter(({ unit, container }) => unit && !container);
  const packagesOf =
    inUnits.length > 0 && !places.every(isUnread) ? beginPackageQuery(commands, disk) : undefined;
  const [live] = await Promise.all([surveying, readAhead(disk, inUnits)]);
  if (live === undefined) return {};
  const services = runningServices(live, processes());
  const usage = { places, services, packages: [] };
  if (packagesOf === undefined) return { live, usage };
  const configuration = places.filter((place) => entryOf(place) && !isUnread(place));
  try {
    const packages = await packagesOf({
      programs: [...new Set(services.flatMap(({ programs }) => programs))],
      others: [
        ...services.map(({ name }) => `/usr/lib/systemd/system/${unitFileNameOf(name)}`),
        ...configuration.flatMap((place) => entryOf(place) ?? []),
        ...configuration.slice(0, MAX_PLACES_ASKED),
      ],
    });
    return { live, usage: { ...usage, packages } };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return { live, usage, failure: error };
  }
}

/** Processes and the disk remember what is read. The planner will want all this, and we would only wait for systemd. */
async function readAhead(disk: Disk, processes: readonly Process[]): Promise<void> {
  for (const [, own] of groupBy(processes, ({ unit }) => unit)) {
    // This lets the survey take its next step.
    await setImmediate();
    const [first] = own.filter((process) => process.sharesRoot());
    for (const process of own) {
      process.executable();
      process.openFiles();
    }
    first?.environment();
    if (first) new Footprint(disk, commandLineClues(first), { instance: "", isKnown: false });
  }
}
