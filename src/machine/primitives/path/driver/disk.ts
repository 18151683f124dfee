import type { Files } from "../../../host/files.ts";
import type { Stat } from "#model/disk.ts";
import { errorCode } from "#os/errors.ts";
import { inMebibytes, MAX_FILE_BYTES, type Bytes } from "#model/bytes.ts";
import type { Disk, Outline } from "#model/disk.ts";
import { LinkResolver } from "#model/links.ts";
import { ABSENT, type Node } from "#model/node.ts";
import { parentOf } from "#model/paths.ts";

/** What is at a place now. */
export function readNode(files: Files, place: string): Node {
  try {
    return nodeOf(files, place, files.stat(place));
  } catch (error) {
    return unreadable(error);
  }
}

/** A view in which each path is read once, so that one plan sees one machine. */
export function observeDisk(files: Files, self: number): Disk {
  files.refresh();
  const entries = new Map<string, { stat?: Stat; outline: Outline; node?: Node }>();
  const listings = new Map<string, string[]>();
  const entryAt = (place: string): { stat?: Stat; outline: Outline; node?: Node } => {
    let entry = entries.get(place);
    if (entry !== undefined) return entry;
    try {
      const stat = entries.get(parentOf(place))?.outline === ABSENT ? undefined : files.stat(place);
      entry = { stat, outline: stat ?? ABSENT };
    } catch (error) {
      const node = unreadable(error);
      entry = { outline: node, node };
    }
    entries.set(place, entry);
    return entry;
  };
  const links = new LinkResolver((place) => {
    const { outline } = entryAt(place);
    return outline.type === "absent" ? undefined : outline;
  }, self);
  return {
    self,
    place: (path) => links.place(path),
    follow: (path) => links.follow(path),
    outline: (path) => entryAt(links.place(path)).outline,
    times: (path) => entryAt(links.place(path)).stat,
    node(path, likely) {
      const place = links.place(path);
      const entry = entryAt(place);
      try {
        return (entry.node ??= nodeOf(files, place, entry.stat, likely));
      } catch (error) {
        return (entry.node = unreadable(error));
      }
    },
    list(path) {
      const folder = links.follow(path);
      const names = listings.get(folder) ?? listOrNothing(files, folder);
      listings.set(folder, names);
      return names;
    },
  };
}

function nodeOf(files: Files, place: string, stat: Stat | undefined, likely?: Bytes): Node {
  if (stat === undefined) return ABSENT;
  const { type, mode, uid, gid, size } = stat;
  if (type === "link") return { type, target: stat.target!, uid };
  if (type === "directory") return { type, mode, uid, gid };
  if (type === "other") return { type, what: stat.what ?? "a pipe, a socket or a device" };
  if (size > MAX_FILE_BYTES)
    return { type: "other", what: `larger than the limit of ${inMebibytes(MAX_FILE_BYTES)}` };
  const bytes = files.read(place, MAX_FILE_BYTES);
  return { type, bytes: bytes === likely ? likely : bytes, mode, uid, gid };
}

function unreadable(error: unknown): Node {
  const code = errorCode(error);
  if (code === undefined) throw error;
  if (code === "ENOENT") return ABSENT;
  return { type: "other", what: code === "EACCES" ? "not readable by this user" : `unreadable (${code})` };
}

function listOrNothing(files: Files, folder: string): string[] {
  try {
    return files.list(folder);
  } catch (error) {
    if (errorCode(error) === undefined) throw error;
    return [];
  }
}
