import type { Bytes } from "./bytes.ts";
import { unlessFailure } from "./diagnostic.ts";
import { LinkResolver } from "./links.ts";
import { ABSENT, bytesOf, type Access, type Node } from "./node.ts";
import { childOf, nameOf, parentOf } from "./paths.ts";

export interface Times {
  modifiedMs: number;
  changedMs: number;
}

/**
 * The machine's files as one plan sees them. Each path is read at most once, when first asked for, so the
 * planner needs no list of the paths that links and folders will lead it to.
 */
export interface Disk {
  /**
   * Follows no link at the end of the path. Like the other methods, it throws a Failure at an unsafe link. If the
   * file's contents equal `likely`, that string is reused, which saves memory.
   */
  node(path: string, likely?: Bytes): Node;
  /** As `node`, without the contents. */
  outline(path: string): Outline;
  list(folder: string): string[];
  times(path: string): Times | undefined;
  /** The path with the links among its folders resolved. */
  place(path: string): string;
  /** The path with every link resolved. */
  follow(path: string): string;
  self: number;
}

export interface Outline extends Partial<Access> {
  type: Node["type"];
  target?: string;
  size?: number;
}

/** What a program that opens the path would read. */
export function bytesAt(disk: Disk, path: string): Bytes | undefined {
  return bytesOf(disk.node(disk.follow(path)));
}

/** The disk as it will be once each place holds its node. */
export function overlay(disk: Disk, nodes: ReadonlyMap<string, Node>): Disk {
  if (nodes.size === 0) return disk;
  const folders = foldersOf(nodes);
  const outlineAt = (place: string): Outline => {
    const outline: Outline = nodes.get(place) ?? (isReplaced(place) ? ABSENT : disk.outline(place));
    return outline.type === "absent" && folders.has(place) && !nodes.has(place)
      ? { type: "directory" }
      : outline;
  };
  // When a folder replaces a link, the files that the link led to are not in that folder.
  const isReplaced = (place: string): boolean => disk.place(place) !== place;
  const links = new LinkResolver(outlineAt, disk.self);
  return {
    self: disk.self,
    place: (path) => links.place(path),
    follow: (path) => links.follow(path),
    times: (path) => disk.times(path),
    outline: (path) => outlineAt(links.place(path)),
    node(path) {
      const place = links.place(path);
      return nodes.get(place) ?? (isReplaced(place) ? ABSENT : disk.node(place));
    },
    list(path) {
      const folder = links.follow(path);
      const there = disk.outline(folder).type === "directory" ? disk.list(folder) : [];
      const names = new Set([...there, ...(folders.get(folder) ?? [])]);
      return [...names].filter((name) => outlineAt(childOf(folder, name)).type !== "absent").toSorted();
    },
  };
}

/** Each folder that the nodes imply, with the names in it. */
function foldersOf(nodes: ReadonlyMap<string, Node>): Map<string, Set<string>> {
  const folders = new Map<string, Set<string>>();
  for (const [place, node] of nodes) {
    if (node.type === "absent") continue;
    for (let path = place; path !== "/"; path = parentOf(path)) {
      const known = folders.get(parentOf(path));
      folders.set(parentOf(path), (known ?? new Set<string>()).add(nameOf(path)));
      if (known) break;
    }
  }
  return folders;
}

export interface Stat extends Required<Access>, Times {
  type: "file" | "directory" | "link" | "other";
  size: number;
  inode: number;
  /** Present for a link. */
  target?: string;
  /** Why it counts as `other`, where it is no pipe, socket or device. */
  what?: string;
}

export interface MountEntry {
  device: string;
  /** What is mounted, by its path inside the device's file system. */
  root: string;
  point: string;
  type: string;
}

/** Reads /proc/PID/mountinfo, as proc(5) describes it. A space in a field is written as `\040`. */
export function parseMountInfo(text: string): MountEntry[] {
  return Array.from(text.matchAll(/^\d+ \d+ ([^ ]+) ([^ ]+) ([^ ]+) [^\n]*? - ([^ ]+)/gm), (fields) => {
    const [, device = "", root = "", point = "", type = ""] = fields.map((field) =>
      field.replaceAll(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8))),
    );
    return { device, root, point, type };
  });
}

/** Resolves links, but leaves a path with an unsafe link as it is: we never write behind such a link. */
export function followed(disk: Disk, path: string): string {
  return unlessFailure(() => disk.follow(path)) ?? path;
}

/** What lies behind a link that we will not follow counts as `other`. */
export function typeAt(disk: Disk, place: string): Outline["type"] {
  return unlessFailure(() => disk.outline(place).type) ?? "other";
}
