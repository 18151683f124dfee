import type { Host } from "./host/host.ts";
import { placesOf, type ManagedPath } from "./host/watch/places.ts";
import { FORCE_FILE } from "#model/paths.ts";
import { STATE_FILES } from "./store/ledger.ts";

const OWN_PATHS: ManagedPath[] = [FORCE_FILE, ...STATE_FILES].map((path) => ({ path }));

/** The places where a change may alter the plan: these paths, our own state and the force file. */
export function placesToWatch({ files, user }: Host, paths: readonly ManagedPath[]): Set<string> {
  return placesOf(files, user.uid, [...OWN_PATHS, ...paths]);
}
