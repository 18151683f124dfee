import type { Host } from "./host/host.ts";
import { managedPaths, placesOf, type ManagedPath } from "./host/watch/places.ts";
import type { Revision } from "#model/claim.ts";
import { recordsOn, type Ledger } from "#model/ledger.ts";
import { FORCE_FILE } from "#model/paths.ts";
import { isInKept, isWritten } from "./primitives/artifact/survey.ts";
import { readListing } from "./store/content.ts";
import { STATE_FILES } from "./store/ledger.ts";

const OWN_PATHS: ManagedPath[] = [FORCE_FILE, ...STATE_FILES].map((path) => ({ path }));

/** A watch costs kernel memory, so a larger tree is watched only near its top. Each pass compares all of it. */
const MAX_WATCHED_IN_TREE = 1000;

/** The paths that modules manage, and what their trees were installed with. What programs add to a tree wakes nobody. */
export function watchedPaths({ files }: Host, revision: Revision, ledger: Ledger): ManagedPath[] {
  const inTrees = recordsOn(ledger, "artifact").flatMap(({ path: top, wrote, sharing }) =>
    [...(readListing(files, wrote.content)?.keys() ?? [])]
      .map((path) => ({ path, depth: path.split("/").length }))
      .toSorted((a, b) => a.depth - b.depth)
      .slice(0, MAX_WATCHED_IN_TREE)
      .flatMap(({ path }) =>
        isInKept(sharing, path) || isWritten(sharing, path) ? [] : { path: top + path },
      ),
  );
  return [...managedPaths(revision, ledger), ...inTrees];
}

/** The places where a change may alter the plan: these paths, our own state and the force file. */
export function placesToWatch({ files, user }: Host, paths: readonly ManagedPath[]): Set<string> {
  return placesOf(files, user.uid, [...OWN_PATHS, ...paths]);
}
