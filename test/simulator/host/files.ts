import { systemError } from "../../../src/os/errors.ts";
import { LinkResolver } from "../../../src/model/links.ts";
import { childOf, nameOf } from "../../../src/model/paths.ts";

/** `Files` on a simulated disk. Each call is as many effects as a kill could come between. */
export class SimulatedFiles {
  root = "";
  #process;
  #world;
  #disk;
  #links;

  constructor(process) {
    this.#process = process;
    this.#world = process.world;
    this.#disk = process.world.disk;
    this.#links = new LinkResolver((place) => {
      const inode = this.#disk.at(place);
      return inode && { uid: inode.uid, target: inode.type === "link" ? inode.bytes : undefined };
    }, 0);
  }

  place = (path) => this.#links.place(path);
  follow = (path) => this.#links.follow(path);
  refresh = () => this.#links.forget();

  stat(path) {
    const inode = this.#disk.at(this.place(path));
    if (inode === undefined) return undefined;
    const { type, mode, uid, gid, modifiedMs, changedMs } = inode;
    const target = type === "link" ? inode.bytes : undefined;
    return { type, mode, uid, gid, size: inode.bytes.length, modifiedMs, changedMs, target };
  }

  read(path, limit) {
    const { bytes } = this.#disk.inodes[this.#openFile(path)];
    if (bytes.length > limit) throw systemError("EFBIG", path);
    return bytes;
  }

  list(folder) {
    const { entries } = this.#disk.inodes[this.#find(this.follow(folder))];
    if (!entries) throw systemError("ENOTDIR", folder);
    return [...entries.keys()].toSorted();
  }

  create(path, contents, access) {
    const bytes = [contents].flat().join("");
    const number = this.#make("create", path, { type: "file", mode: 0o600 });
    this.#disk.change(number, { bytes: bytes.slice(0, bytes.length >> 1) }, this.#world.now);
    this.#allocating("fill", path);
    this.#disk.change(number, { bytes }, this.#world.now);
    this.#grant(number, access);
    this.#world.witness.sawWritten(path, bytes);
  }

  overwrite(path, bytes) {
    const number = this.#openFile(path);
    const old = this.#disk.inodes[number].bytes;
    const half = Math.min(bytes.length, old.length) >> 1;
    this.#process.effect("overwrite", path);
    this.#altering(path, () =>
      this.#disk.change(number, { bytes: bytes.slice(0, half) + old.slice(half) }, this.#world.now),
    );
    if (bytes.length > old.length) this.#allocating("fill", path);
    else this.#process.effect("fill", path);
    this.#altering(path, () => this.#disk.change(number, { bytes }, this.#world.now));
  }

  append(path, bytes) {
    const number = this.#openFile(path);
    const old = this.#disk.inodes[number].bytes;
    this.#allocating("append to", path);
    this.#disk.change(number, { bytes: old + bytes.slice(0, bytes.length >> 1) }, this.#world.now);
    this.#allocating("fill", path);
    this.#disk.change(number, { bytes: old + bytes }, this.#world.now);
    this.#world.note(bytes);
  }

  makeFolder(path, access) {
    const isGivenAway = (access.uid ?? access.gid) !== undefined;
    const mode = isGivenAway ? 0o700 : access.mode & 0o777;
    this.#make("make the folder", path, { type: "directory", mode });
    if (isGivenAway || mode !== access.mode) this.setAccess(path, access);
  }

  makeLink(path, target) {
    this.#make("make the link", path, { type: "link", mode: 0o777, bytes: target });
    this.refresh();
  }

  setAccess(path, access) {
    const number = this.#open(path);
    this.#process.effect("set the access of", path);
    this.#grant(number, access);
  }

  async copyAttributes(paths, folder) {
    this.#process.wait();
    for (const path of paths) {
      const source = this.stat(path);
      if (source === undefined) throw systemError("ENOENT", path);
      this.setAccess(childOf(folder, nameOf(path)), { mode: source.mode });
    }
  }

  rename(from, to) {
    const [number, place] = [this.#find(from), this.place(to)];
    const [moved, replaced] = [this.#disk.inodes[number], this.#disk.at(place)];
    this.#disk.folderOf(place);
    if (replaced?.mounted) throw systemError("EBUSY", to);
    if (replaced && !replaced.entries !== !moved.entries)
      throw systemError(replaced.entries ? "EISDIR" : "ENOTDIR", to);
    if (replaced?.entries?.size > 0) throw systemError("ENOTEMPTY", to);
    if (replaced) this.#process.effect("rename to", to);
    else this.#allocating("rename to", to);
    this.#disk.setEntry(this.place(from), undefined, this.#world.now);
    this.#altering(place, () => this.#disk.setEntry(place, number, this.#world.now));
    this.#links.moved(to);
  }

  remove(path) {
    const { mounted, entries } = this.#disk.inodes[this.#find(path)];
    if (mounted) throw systemError("EBUSY", path);
    if (entries?.size > 0) throw systemError("ENOTEMPTY", path);
    this.#process.effect("remove", path);
    this.#altering(path, () => this.#disk.setEntry(this.place(path), undefined, this.#world.now));
    this.#links.moved(path);
  }

  async sync(paths) {
    for (const path of paths) {
      const number = this.#open(path);
      if (!this.#disk.isDirty(number)) continue;
      this.#process.effect("sync", path);
      this.#disk.sync(number);
    }
    this.#process.wait();
  }

  #find(path) {
    const number = this.#disk.numberAt(this.place(path));
    if (number !== undefined) return number;
    this.#disk.folderOf(this.place(path));
    throw systemError("ENOENT", path);
  }

  #open(path) {
    const number = this.#find(path);
    if (this.#disk.inodes[number].type === "link") throw systemError("ELOOP", path);
    return number;
  }

  #openFile(path) {
    const number = this.#open(path);
    if (this.#disk.inodes[number].entries) throw systemError("EISDIR", path);
    return number;
  }

  #make(verb, path, node) {
    const place = this.place(path);
    this.#disk.folderOf(place);
    if (this.#disk.at(place)) throw systemError("EEXIST", path);
    this.#allocating(verb, path);
    const number = this.#disk.allocate(node, this.#world.now);
    this.#disk.setEntry(place, number, this.#world.now);
    return number;
  }

  #grant(number, { mode, uid, gid }) {
    const inode = this.#disk.inodes[number];
    this.#disk.change(number, { mode, uid: uid ?? inode.uid, gid: gid ?? inode.gid }, this.#world.now);
  }

  #allocating(verb, path) {
    this.#process.effect(verb, path);
    if (this.#process.isFull(path)) throw systemError("ENOSPC", path);
  }

  #altering(path, alter) {
    this.#world.witness.watchChange(this.#world, path, alter);
  }
}
