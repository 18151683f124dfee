// Compares a tree on disk with its listing, and sorts out what others have put in it.
import type { Listing, Sharing, TreeEntry, Version } from "#model/artifact.ts";
import type { Bytes } from "#model/bytes.ts";
import type { Stat } from "#model/disk.ts";
import { matchesGlob } from "#model/glob.ts";
import { ancestorsOf, isWithin } from "#model/paths.ts";

/** One file or tree on disk. The paths are as in a listing, and the empty one is its top. No link is followed. */
export interface TreeView {
  stat(path: string): Stat | undefined;
  list(folder: string): string[];
  /** Reads the file only if it has changed since it was last read. */
  digest(path: string): string | undefined;
  /** Undefined for anything but a small file. */
  bytes(path: string): Bytes | undefined;
}

export interface Survey {
  /** The version's own paths that are not as it has them, and how. */
  drift: [path: string, how: "changed" | "removed" | "mode or owner changed"][];
  /** The outermost paths that are not the version's own. */
  extras: string[];
}

export const GIT_FOLDER = "/.git";
export const NOTHING: Listing = new Map();

export function isOurTemporary(name: string): boolean {
  return name.startsWith(".lightfoot-");
}

/** Whether what is on the machine at this very path wins over a version's own copy. */
export function isKept({ claimed, keep }: Sharing, path: string): boolean {
  return claimed.includes(path) || keep.some((pattern) => matchesPattern(path, pattern));
}

export function isInKept(sharing: Sharing, path: string): boolean {
  if (sharing.claimed.length + sharing.keep.length === 0) return false;
  return [path, ...ancestorsOf(path)].some((each) => isKept(sharing, each));
}

export function isWritten({ written }: Sharing, path: string): boolean {
  return written.some((each) => isWithin(path, each));
}

function matchesPattern(path: string, pattern: string): boolean {
  if (!pattern.startsWith("/**/")) return matchesGlob(path, pattern);
  const tail = pattern.slice("/**/".length);
  return matchesGlob(path.split("/").slice(-tail.split("/").length).join("/"), tail);
}

/** `adopted` asks only for the modes that matter, since another tool unpacked it under another umask. */
export function surveyTree(
  tree: TreeView,
  listing: Listing,
  sharing: Sharing,
  version?: Version & { adopted?: boolean },
): Survey {
  const survey: Survey = { drift: [], extras: [] };
  const isCheckout = version?.content.type === "checkout";
  const folders = new Map<string, Set<string>>();
  const visit = (folder: string): void => {
    const names = new Set(tree.list(folder).map((name) => `${folder}/${name}`));
    folders.set(folder, names);
    for (const path of names) {
      if (isCheckout && path === GIT_FOLDER) continue;
      const entry = isKept(sharing, path) ? undefined : listing.get(path);
      const stat = entry && tree.stat(path);
      if (entry === undefined) survey.extras.push(path);
      else if (stat === undefined) names.delete(path);
      else if (!holds(tree, path, stat, entry)) survey.drift.push([path, "changed"]);
      else {
        if (!hasAccess(stat, entry, version) && !sharing.accessClaimed.includes(path))
          survey.drift.push([path, "mode or owner changed"]);
        if (entry.type === "directory") visit(path);
      }
    }
  };
  visit("");
  for (const path of listing.keys())
    if (folders.get(path.slice(0, path.lastIndexOf("/")))?.has(path) === false && !isKept(sharing, path))
      survey.drift.push([path, "removed"]);
  return { ...survey, drift: survey.drift.filter(([path]) => !isWritten(sharing, path)) };
}

function holds(tree: TreeView, path: string, stat: Stat, entry: TreeEntry): boolean {
  if (stat.type !== entry.type) return false;
  if (entry.type === "file") return stat.size === entry.size && tree.digest(path) === entry.digest;
  return entry.type === "directory" || stat.target === entry.target;
}

function hasAccess(stat: Stat, entry: TreeEntry, version?: Version & { adopted?: boolean }): boolean {
  if (entry.type === "link") return true;
  // A folder inherits the setgid bit from the one that it is made in.
  const bits = version?.adopted ? 0o100 : entry.type === "directory" ? 0o5777 : 0o7777;
  return ((stat.mode ^ entry.mode) & bits) === 0 && hasOwner(stat, version);
}

export function hasOwner(stat: Stat, { uid, gid }: Partial<Version> = {}): boolean {
  return (uid ?? stat.uid) === stat.uid && (gid ?? stat.gid) === stat.gid;
}

/** Splits extras into those that a document accounts for, and the strays. */
export function sortExtras(
  tree: TreeView,
  extras: readonly string[],
  sharing: Sharing,
): { known: string[]; strays: string[] } {
  const { claimed, accessClaimed, written, keep } = sharing;
  const named = [...claimed, ...accessClaimed, ...written];
  const sort = (path: string): { known: string[]; strays: string[] } => {
    if (isKept(sharing, path) || isWritten(sharing, path) || accessClaimed.includes(path))
      return { known: [path], strays: [] };
    if (isOurTemporary(path.slice(path.lastIndexOf("/") + 1))) return { known: [], strays: [] };
    const leadsOn = named.some((each) => isWithin(each, path));
    const mayHoldKept = keep.some((pattern) => pattern.lastIndexOf("/") > 0);
    const isEntered = (leadsOn || mayHoldKept) && tree.stat(path)?.type === "directory";
    const inside = isEntered ? tree.list(path).map((name) => sort(`${path}/${name}`)) : [];
    const [known, strays] = [inside.flatMap((each) => each.known), inside.flatMap((each) => each.strays)];
    if (known.length === 0 && !(leadsOn && isEntered)) return { known, strays: [path] };
    return strays.length === 0 ? { known: [path], strays } : { known, strays };
  };
  const sorted = extras.map(sort);
  return { known: sorted.flatMap(({ known }) => known), strays: sorted.flatMap(({ strays }) => strays) };
}

/** Which extras can go on into the next tree, and which cannot, since that has something else in their place. */
export function carriedOver(
  tree: TreeView,
  extras: readonly string[],
  sharing: Sharing,
  typeInNext: (path: string) => Stat["type"] | undefined,
): { moves: string[]; clashes: string[] } {
  const moves: string[] = [];
  const clashes: string[] = [];
  const visit = (path: string): void => {
    const above = [...ancestorsOf(path)].toReversed().find((folder) => typeInNext(folder) !== "directory");
    const there = typeInNext(above ?? path);
    if (there === undefined || (above === undefined && isKept(sharing, path))) moves.push(path);
    else if (there === "directory" && tree.stat(path)?.type === "directory")
      for (const name of tree.list(path)) visit(`${path}/${name}`);
    else if (!isWritten(sharing, path)) clashes.push(path);
  };
  for (const path of extras) visit(path);
  return { moves, clashes };
}
