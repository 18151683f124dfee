import { systemError } from "../../../src/os/errors.ts";
import { childOf, nameOf, parentOf } from "../../../src/model/paths.ts";

const ROOT = 0;
const NEVER_WRITTEN = { bytes: "", mode: 0o600, uid: 0, gid: 0 };

/** Every inode has every field, which keeps V8 on its fast path. */
function inodeLike(inode, fields) {
  return {
    type: inode.type,
    /** A file's contents, or a link's target. */
    bytes: inode.bytes,
    mode: inode.mode,
    uid: inode.uid,
    gid: inode.gid,
    modifiedMs: inode.modifiedMs,
    changedMs: inode.changedMs,
    mounted: inode.mounted,
    entries: inode.entries,
    /** Its contents and access as of its last sync, where they have changed since. */
    synced: inode.synced,
    /** By name: the inodes, or nothing, that an entry has led to since the folder's last sync. */
    earlier: inode.earlier,
    ...fields,
  };
}

/**
 * A file system that promises no more than POSIX does: a file's contents last once the file is synced, and
 * a name lasts once its folder is. Inodes never change in place, so a fork is a copy of one array.
 */
export class Disk {
  inodes;

  constructor(inodes) {
    this.inodes = inodes ?? [];
    if (!inodes) this.allocate({ type: "directory", mode: 0o755 }, 0);
  }

  fork() {
    return new Disk(this.inodes.slice());
  }

  /** Follows the links among the folders, and with `follow` one at the end too. */
  numberAt(path, follow = false) {
    let number = ROOT;
    for (let start = 1; start < path.length && number !== undefined;) {
      const slash = path.indexOf("/", start);
      const end = slash < 0 ? path.length : slash;
      number = this.inodes[number].entries?.get(path.slice(start, end));
      if (number !== undefined && this.inodes[number].type === "link" && (follow || slash >= 0)) {
        const target = this.inodes[number].bytes;
        number = this.numberAt(target.startsWith("/") ? target : path.slice(0, start) + target, true);
      }
      start = end + 1;
    }
    return number;
  }

  at(path, follow = false) {
    const number = this.numberAt(path, follow);
    return number === undefined ? undefined : this.inodes[number];
  }

  /** The contents of the file that the path leads to. */
  text(path) {
    const inode = this.at(path, true);
    return inode?.type === "file" ? inode.bytes : undefined;
  }

  /** Calls `visit` for all that is under the folder, in order. It returns false to stay out of a folder. */
  walk(folder, visit, inode = this.at(folder)) {
    for (const name of inode?.entries ? [...inode.entries.keys()].toSorted() : []) {
      const [path, child] = [childOf(folder, name), this.inodes[inode.entries.get(name)]];
      if (visit(path, child) !== false && child.entries) this.walk(path, visit, child);
    }
  }

  allocate({ type, mode, bytes = "" }, now) {
    const entries = type === "directory" ? new Map() : undefined;
    const synced = type === "file" ? NEVER_WRITTEN : undefined;
    const times = { modifiedMs: now, changedMs: now };
    return this.inodes.push(inodeLike({ type, bytes, mode, uid: 0, gid: 0, entries, synced, ...times })) - 1;
  }

  /** Changes contents or access. */
  change(number, fields, now) {
    const inode = this.inodes[number];
    const modifiedMs = "bytes" in fields ? now : inode.modifiedMs;
    const synced = inode.synced ?? inode;
    this.inodes[number] = inodeLike(inode, { synced, modifiedMs, changedMs: now, ...fields });
  }

  folderOf(path) {
    const folder = this.numberAt(parentOf(path), true);
    if (folder === undefined) throw systemError("ENOENT", path);
    if (!this.inodes[folder].entries) throw systemError("ENOTDIR", path);
    return folder;
  }

  /** Makes the name lead to the inode, or with none, removes it. */
  setEntry(path, number, now) {
    const [folder, name] = [this.folderOf(path), nameOf(path)];
    const inode = this.inodes[folder];
    const entries = new Map(inode.entries);
    const earlier = new Map(inode.earlier).set(name, [
      ...(inode.earlier?.get(name) ?? []),
      entries.get(name),
    ]);
    if (number === undefined) entries.delete(name);
    else entries.set(name, number);
    this.inodes[folder] = inodeLike(inode, { entries, earlier, modifiedMs: now, changedMs: now });
  }

  isDirty(number) {
    return (this.inodes[number].synced ?? this.inodes[number].earlier) !== undefined;
  }

  sync(number) {
    if (this.isDirty(number))
      this.inodes[number] = inodeLike(this.inodes[number], { synced: undefined, earlier: undefined });
  }

  syncAll() {
    for (let number = 0; number < this.inodes.length; number++) this.sync(number);
  }

  /** Another program's write, which lasts at once, and makes nothing last but the way to it. */
  put(path, node, now) {
    if (this.at(parentOf(path), true) === undefined)
      this.put(parentOf(path), { type: "directory", mode: 0o755 }, now);
    const there = this.numberAt(path);
    const inPlace = node?.type === "file" && this.inodes[there]?.type === "file";
    const number = inPlace
      ? there
      : node && this.allocate({ mode: node.type === "link" ? 0o777 : 0o644, ...node }, now);
    if (inPlace) this.change(number, node, now);
    else this.setEntry(path, number, now);
    if (number !== undefined) this.sync(number);
    for (let each = path; each !== "/"; each = parentOf(each)) this.#syncEntry(each);
  }

  #syncEntry(path) {
    const folder = this.folderOf(path);
    const earlier = new Map(this.inodes[folder].earlier);
    if (earlier.delete(nameOf(path))) this.inodes[folder] = inodeLike(this.inodes[folder], { earlier });
  }

  mount(path) {
    const number = this.numberAt(path);
    this.inodes[number] = inodeLike(this.inodes[number], { mounted: true });
  }

  /** Each thing that was not synced is lost with the same chance, which is sometimes certain. */
  losePower(random) {
    const chance = random.pick([1, 0.5, 0.5, 0.2]);
    const isLost = () => random.chance(chance);
    for (const [number, inode] of this.inodes.entries()) {
      if (!this.isDirty(number)) continue;
      const { mode, uid, gid } = inode.synced && isLost() ? inode.synced : inode;
      const bytes = inode.synced && isLost() ? torn(inode.synced.bytes, inode.bytes, random) : inode.bytes;
      const entries = inode.earlier ? new Map(inode.entries) : inode.entries;
      for (const [name, numbers] of inode.earlier ?? []) {
        const kept = isLost() ? random.pick([numbers[0], random.pick(numbers)]) : entries.get(name);
        if (kept === undefined) entries.delete(name);
        else entries.set(name, kept);
      }
      const lasting = { mode, uid, gid, bytes, entries, synced: undefined, earlier: undefined };
      this.inodes[number] = inodeLike(inode, lasting);
    }
    this.#leaveEachFolderOneName();
  }

  /** A renamed file may be left with both names, but no file system gives a folder two. The one nearer the root stays. */
  #leaveEachFolderOneName() {
    const reached = new Set([ROOT]);
    for (const folder of reached) {
      for (const [name, number] of this.inodes[folder].entries) {
        if (!this.inodes[number].entries) continue;
        if (reached.has(number)) {
          const entries = new Map(this.inodes[folder].entries);
          entries.delete(name);
          this.inodes[folder] = inodeLike(this.inodes[folder], { entries });
        }
        reached.add(number);
      }
    }
  }
}

/** The old contents, or the new ones up to some byte. A size can last without its data, which reads as zeros. */
function torn(old, written, random) {
  if (old === written || random.chance(0.5)) return old;
  const from = written.startsWith(old) ? old.length : 0;
  const cut = from + random.below(written.length - from);
  const mixed = written.slice(0, cut) + old.slice(cut);
  return random.chance(0.5) ? mixed : mixed.padEnd(written.length, "\0");
}
