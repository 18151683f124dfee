// What consumers read of artifacts. A tree may be far too large to read, so its listing stands for it.
import { covers, type ProgramRead } from "#config/programs/program.ts";
import {
  isTree,
  keyOf,
  type ArtifactOperation,
  type ArtifactRecord,
  type Listing,
  type Sharing,
  type Side,
} from "#model/artifact.ts";
import { unlessFailure } from "#model/diagnostic.ts";
import type { Disk } from "#model/disk.ts";
import { recordsOn } from "#model/ledger.ts";
import { LinkResolver } from "#model/links.ts";
import { ABSENT } from "#model/node.ts";
import { childOf, isWithin } from "#model/paths.ts";
import type { Step } from "#model/step.ts";
import { nodeOfArtifact } from "../../primitives/artifact/seen.ts";
import { isInKept } from "../../primitives/artifact/survey.ts";
import type { PlanInput } from "../../primitives/input.ts";

/** One side's tree at a place. */
export interface Tree {
  place: string;
  /** Tells its content from any other. */
  key: string;
  /** Undefined where only the key is known, as before a fetch. */
  listing: Listing | undefined;
  sharing: Sharing;
  /** The paths that are not as the listing has them. */
  drifted: string[];
  /** Differs once the folder itself has been replaced, even by the same content. */
  installed: number;
}

/** The artifacts before some steps, or after them. */
export class Artifacts {
  readonly trees: Tree[] = [];
  /** The places of the single files. */
  readonly files = new Set<string>();
  /** The disk with a stand-in for each large file, and without the files of trees. */
  readonly disk: Disk;
  readonly #boundary: LinkResolver;

  /** `others` are the trees that are on the disk, where they are not this side's. */
  constructor(
    input: PlanInput,
    steps: readonly Step[],
    side: "before" | "after",
    disk: Disk,
    others: readonly Tree[] = [],
  ) {
    const records = new Map(recordsOn(input.ledger, "artifact").map((record) => [record.path, record]));
    const operations = new Map<string, ArtifactOperation>();
    for (const { record, operation } of steps) {
      if (operation?.type === "artifact") operations.set(operation.path, operation);
      if (record?.primitive === "artifact" && (side === "after" || !operation))
        records.set(record.path, record);
    }
    for (const place of new Set([...records.keys(), ...operations.keys()]))
      this.#add(input, place, side, records.get(place), operations.get(place));
    const trees = [...this.trees, ...others];
    const isInTree = (place: string): boolean =>
      trees.some((tree) => tree.place !== place && owns(tree, place));
    this.disk = trees.length + this.files.size === 0 ? disk : viewOf(input, disk, this.files, isInTree);
    this.#boundary = new LinkResolver(
      (place) => (isInTree(place) ? undefined : disk.outline(place)),
      disk.self,
    );
  }

  /** Where the path leads, with no link inside a tree followed: only the listing knows those of the next version. */
  reach(path: string): string {
    return unlessFailure(() => this.#boundary.follow(path)) ?? path;
  }

  #add(
    input: PlanInput,
    place: string,
    side: "before" | "after",
    record?: ArtifactRecord,
    operation?: ArtifactOperation,
  ): void {
    const what: Side | undefined = operation
      ? operation[side]
      : record && { type: "version", ...record.wrote };
    const sharing = operation?.sharing ?? record?.sharing;
    if (what === undefined || sharing === undefined || what.type === "absent") return;
    const content = what.type === "version" ? what.content : undefined;
    const type = side === "after" ? operation?.node.type : input.observation.disk.outline(place).type;
    if (content ? !isTree(content) : type !== "directory") return void this.files.add(place);
    this.trees.push({
      place,
      key: (content && keyOf(content)) ?? `unknown ${side}`,
      listing: content && input.observation.artifacts?.listing(content),
      sharing,
      drifted:
        side === "before"
          ? (operation?.drift ?? []).flatMap(([path, how]) => (how.startsWith("mode") ? [] : path))
          : [],
      installed: content ? (record?.installed ?? 0) : -1,
    });
  }
}

/** Whether what is at the place comes with the tree, as opposed to being someone else's in it. */
export function owns({ place: top, listing, sharing }: Tree, place: string): boolean {
  if (!isWithin(place, top)) return false;
  const path = place.slice(top.length);
  if (path === "" || isWithin(path, "/.git")) return true;
  return (listing?.has(path) ?? true) && !isInKept(sharing, path);
}

function viewOf(
  { observation }: PlanInput,
  disk: Disk,
  singles: ReadonlySet<string>,
  isInTree: (place: string) => boolean,
): Disk {
  const isHidden = (place: string): boolean => isInTree(place) && disk.outline(place).type === "file";
  return {
    self: disk.self,
    place: (path) => disk.place(path),
    follow: (path) => disk.follow(path),
    times: (path) => disk.times(path),
    outline(path) {
      if (isHidden(path)) return ABSENT;
      return singles.has(path) ? { ...disk.outline(path), size: 0 } : disk.outline(path);
    },
    node(path) {
      if (isHidden(path)) return ABSENT;
      return singles.has(path) ? nodeOfArtifact(disk, observation.artifacts, path) : disk.node(path);
    },
    list: (folder) => disk.list(folder).filter((name) => !isHidden(childOf(folder, name))),
  };
}

/** The part of the tree that a read covers, if it leads to `reached`. */
export function partRead(tree: Tree, read: ProgramRead, reached: string): string | undefined {
  if (!isWithin(reached, tree.place)) return covers(read, tree.place, reached) ? "" : undefined;
  const part = reached.slice(tree.place.length);
  return part !== "" && isInKept(tree.sharing, part) ? undefined : part;
}

/** All that a program would find at that part of the tree, also through its links. Modes do not count, as for a file. */
export function contentsAt(tree: Tree, part: string, without: readonly string[]): unknown {
  const { listing, place, sharing } = tree;
  if (listing === undefined) return tree.key;
  const links = new LinkResolver((each) => {
    const entry = isWithin(each, place) ? listing.get(each.slice(place.length)) : undefined;
    return entry?.type === "link" ? entry : undefined;
  }, 0);
  const parts = new Set<string>();
  const outside: string[] = [];
  const reach = (path: string): void => {
    const reached = unlessFailure(() => links.follow(place + path)) ?? "";
    if (!isWithin(reached, place)) outside.push(reached);
    else if (![...parts].some((each) => isWithin(reached, place + each)))
      parts.add(reached.slice(place.length));
  };
  reach(part);
  const found: string[] = [];
  for (const each of parts) {
    const counts = (path: string): boolean =>
      isWithin(path, each) && !without.some((other) => isWithin(path, other)) && !isInKept(sharing, path);
    for (const [path, entry] of listing) {
      if (entry.type === "directory" || !counts(path)) continue;
      found.push(`${path.slice(each.length)}\0${entry.type === "file" ? entry.digest : entry.target}`);
      if (entry.type === "link") reach(path);
    }
    const drifted = tree.drifted.filter((path) => path !== "/.git" && (counts(path) || isWithin(each, path)));
    for (const path of drifted) found.push(`${path}\0drifted`);
  }
  return found.length + outside.length === 0 ? undefined : [...found, ...outside].toSorted();
}
