// A slot is the hidden folder in which one side of an operation waits while the other is at the path.
import { isTree, type ArtifactOperation, type Listing, type Side } from "#model/artifact.ts";
import { lastEvent } from "#model/intent.ts";
import { nameOf } from "#model/paths.ts";
import { readListing, shelfPath } from "../../../store/content.ts";
import type { Run } from "../../driver/run.ts";
import { compareWith, keptOfFound, type Comparison } from "../compare.ts";
import { NOTHING, surveyTree, type TreeView } from "../survey.ts";
import { viewOf } from "./digests.ts";
import { listingOfFolder } from "./disk.ts";

export function waitingPath({ slot }: ArtifactOperation): string {
  return `${slot}/waiting`;
}

/** A second name for the outgoing file, while the incoming one is renamed over it. */
export function sparePath({ slot }: ArtifactOperation): string {
  return `${slot}/spare`;
}

export function isStaged({ events, host }: Run, { path, slot }: ArtifactOperation): boolean {
  return (
    lastEvent(events, "staged", (event) => event.path === path) !== undefined &&
    host.files.stat(slot) !== undefined
  );
}

/** Whether the incoming side has left the slot. Only we can change the slot, so this holds whatever others do at the path. */
export function isSwapped(run: Run, operation: ArtifactOperation): boolean {
  const { files } = run.host;
  files.refresh();
  if (!isStaged(run, operation)) return false;
  const [waiting, spare] = [waitingPath(operation), sparePath(operation)];
  if (files.stat(spare) && files.stat(waiting)) files.remove(spare);
  else if (files.stat(spare)) files.rename(spare, waiting);
  return (
    files.stat(waiting)?.inode !==
    lastEvent(run.events, "staged", (event) => event.path === operation.path)?.inode
  );
}

/** A link that stands for something which is on its way from the outgoing tree to the incoming one. */
export function isPlaceholder(tree: TreeView, path: string, { slot }: ArtifactOperation): boolean {
  return tree.stat(path)?.target?.includes(`${nameOf(slot)}/waiting/`) === true;
}

/** Undefined for what was found, of which we know nothing. */
export function listingOf({ host: { files } }: Run, side: Side): Listing | undefined {
  if (side.type === "found") return undefined;
  if (side.type === "version") return isTree(side.content) ? readListing(files, side.content) : NOTHING;
  const original = side.type === "original" ? shelfPath("originals", side.name) : undefined;
  return original && files.stat(original)?.type === "directory" ? listingOfFolder(files, original) : NOTHING;
}

/** How the side, which lies at `top`, differs from what it should be, and what of it goes on into the other side. */
export function compareSide(
  run: Run,
  { path, sharing }: ArtifactOperation,
  side: Side,
  top: string,
): Comparison {
  const tree = viewOf(run.host, path, top);
  const listing = listingOf(run, side);
  if (listing === undefined) return { drift: [], carried: keptOfFound(tree, sharing), strays: [] };
  if (side.type !== "original")
    return compareWith(tree, side.type === "version" ? side : undefined, listing, sharing);
  const { drift, extras } = surveyTree(tree, listing, sharing);
  const isOwn = (each: string): boolean =>
    run.host.files.stat(shelfPath("originals", side.name) + each) !== undefined && !listing.has(each);
  return { drift, carried: extras.filter((each) => !isOwn(each)), strays: [] };
}

export function extrasOf(run: Run, operation: ArtifactOperation, side: Side, top: string): string[] {
  return compareSide(run, operation, side, top).carried;
}
