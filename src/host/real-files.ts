import fs from "node:fs";
import { promisify } from "node:util";
import { bytesOfBuffer, type Bytes } from "../model/bytes.ts";
import { Failure } from "../model/diagnostic.ts";
import { LinkResolver, type Entry } from "../model/links.ts";
import type { Access } from "../model/node.ts";
import { parentOf } from "../model/paths.ts";
import type { Commands } from "./commands.ts";
import { errorCode, systemError, type Files, type Stat } from "./files.ts";

const { O_RDONLY, O_WRONLY, O_CREAT, O_EXCL, O_APPEND, O_NOFOLLOW, O_NONBLOCK } = fs.constants;

/** A link or a pipe swapped in for a file must neither lead us elsewhere nor hang us. */
const WARILY = O_NOFOLLOW | O_NONBLOCK;

/** Past this many paths, one flush of the file system is cheaper than one for each. */
const MAX_SINGLE_SYNCS = 200;
const MAX_PATHS_A_COMMAND = 500;
const TOOL_TIMEOUT_MS = 300_000;

export class RealFiles implements Files {
  readonly root: string;
  readonly #commands: Commands;
  readonly #links: LinkResolver;
  readonly #scratch = Buffer.allocUnsafeSlow(64 * 1024);

  /** `root` is absolute, with no link in it. */
  constructor(root: string, commands: Commands) {
    this.root = root === "/" ? "" : root;
    this.#commands = commands;
    this.#links = new LinkResolver((place) => entryAt(this.root + place), process.getuid?.() ?? 0);
  }

  outside(path: string): string {
    return this.root + this.#links.place(path);
  }

  follow(path: string): string {
    return this.#links.follow(path);
  }

  refresh(): void {
    this.#links.forget();
  }

  stat(path: string): Stat | undefined {
    const stats = lstat(this.outside(path));
    if (!stats) return undefined;
    const type = stats.isFile()
      ? "file"
      : stats.isDirectory()
        ? "directory"
        : stats.isSymbolicLink()
          ? "link"
          : "other";
    const { uid, gid, size, mtimeMs: modifiedMs, ctimeMs: changedMs } = stats;
    return { type, mode: stats.mode & 0o7777, uid, gid, size, modifiedMs, changedMs };
  }

  read(path: string, limit: number): Bytes {
    return withOpen(this.outside(path), O_RDONLY | WARILY, (descriptor) => {
      // Reading at an offset fails on a pipe, and most files end within the first read.
      const length = fs.readSync(descriptor, this.#scratch, 0, this.#scratch.length, 0);
      if (length < this.#scratch.length && length <= limit)
        return this.#scratch.toString("latin1", 0, length) as Bytes;
      const stats = fs.fstatSync(descriptor);
      if (!stats.isFile() || stats.size > limit)
        throw systemError("EFBIG", `not a file of at most ${limit} bytes`);
      return bytesOfBuffer(fs.readFileSync(descriptor));
    });
  }

  readLink(path: string): string {
    return fs.readlinkSync(this.outside(path));
  }

  list(folder: string): string[] {
    return fs.readdirSync(this.root + this.#links.follow(folder)).toSorted();
  }

  create(path: string, bytes: Bytes, access: Access): void {
    withOpen(this.outside(path), O_WRONLY | O_CREAT | O_EXCL, (descriptor) => {
      writeAll(descriptor, bytes);
      grant(descriptor, access);
    });
  }

  overwrite(path: string, bytes: Bytes): void {
    withOpen(this.outside(path), O_WRONLY | WARILY, (descriptor) => {
      // Truncating first would leave an empty file on a full disk.
      writeAll(descriptor, bytes);
      fs.ftruncateSync(descriptor, bytes.length);
    });
  }

  append(path: string, bytes: Bytes): void {
    withOpen(this.outside(path), O_WRONLY | O_APPEND | WARILY, (descriptor) => writeAll(descriptor, bytes));
  }

  makeFolder(path: string, access: Access): void {
    // With its mode from the start, since nothing would mend an unclaimed folder after a kill between two calls.
    const umask = process.umask(0);
    try {
      fs.mkdirSync(
        this.outside(path),
        (access.uid ?? access.gid) === undefined ? access.mode & 0o777 : 0o700,
      );
    } finally {
      process.umask(umask);
    }
    this.setAccess(path, access);
  }

  makeLink(path: string, target: string): void {
    fs.symlinkSync(target, this.outside(path));
    this.refresh();
  }

  setAccess(path: string, access: Access): void {
    withOpen(this.outside(path), O_RDONLY | WARILY, (descriptor) => grant(descriptor, access));
  }

  async copyAttributes(paths: string[], folder: string): Promise<void> {
    // Node has no call for extended attributes. New times tell programs that watch them of the change.
    const copy = ["cp", "--attributes-only", "--no-dereference", "--preserve=all"];
    const options = ["--no-preserve=timestamps,links,ownership", "-t", this.outside(folder), "--"];
    for (let start = 0; start < paths.length; start += MAX_PATHS_A_COMMAND) {
      const sources = paths.slice(start, start + MAX_PATHS_A_COMMAND).map((path) => this.outside(path));
      const result = await this.#commands.run([...copy, ...options, ...sources], TOOL_TIMEOUT_MS);
      if (!result.ok) throw new Failure("AttributesLost", `cp ${result.ending}`);
    }
  }

  rename(from: string, to: string): void {
    fs.renameSync(this.outside(from), this.outside(to));
    this.#links.moved(to);
  }

  remove(path: string): void {
    const outside = this.outside(path);
    if (fs.lstatSync(outside).isDirectory()) fs.rmdirSync(outside);
    else fs.unlinkSync(outside);
    this.#links.moved(path);
  }

  async sync(paths: string[]): Promise<void> {
    if (paths.length > MAX_SINGLE_SYNCS && (await this.#syncFileSystems(paths))) return;
    for (let start = 0; start < paths.length; start += MAX_SINGLE_SYNCS) {
      await Promise.all(
        paths.slice(start, start + MAX_SINGLE_SYNCS).map((path) => syncOne(this.outside(path))),
      );
    }
  }

  async #syncFileSystems(paths: string[]): Promise<boolean> {
    const parents = new Set(paths.map(parentOf));
    // A folder among the paths may itself be a mount point; a file is on its parent's file system.
    const folders = [...parents, ...paths.filter((path) => this.#links.isFolder(path))];
    const byDevice = new Map(folders.map((folder) => this.root + this.#links.follow(folder)).map(withDevice));
    return (await this.#commands.run(["sync", "-f", ...byDevice.values()], TOOL_TIMEOUT_MS)).ok;
  }
}

function withDevice(outside: string): [number, string] {
  return [fs.statSync(outside).dev, outside];
}

function lstat(outside: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(outside, { throwIfNoEntry: false });
  } catch (error) {
    if (errorCode(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

function entryAt(outside: string): Entry | undefined {
  const stats = lstat(outside);
  return stats && { uid: stats.uid, target: stats.isSymbolicLink() ? fs.readlinkSync(outside) : undefined };
}

function withOpen<T>(outside: string, flags: number, use: (descriptor: number) => T): T {
  const descriptor = fs.openSync(outside, flags, 0o600);
  try {
    return use(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

function writeAll(descriptor: number, bytes: Bytes): void {
  for (let done = 0; done < bytes.length;)
    done += fs.writeSync(descriptor, bytes.slice(done), null, "latin1");
}

function grant(descriptor: number, { mode, uid, gid }: Access): void {
  if (uid !== undefined || gid !== undefined) {
    // A chown drops capabilities even when it changes nothing, and clears set-id bits, so it comes first.
    const now = fs.fstatSync(descriptor);
    if ((uid ?? now.uid) !== now.uid || (gid ?? now.gid) !== now.gid)
      fs.fchownSync(descriptor, uid ?? -1, gid ?? -1);
  }
  fs.fchmodSync(descriptor, mode);
}

async function syncOne(outside: string): Promise<void> {
  const descriptor = fs.openSync(outside, O_RDONLY | WARILY);
  try {
    await promisify(fs.fsync)(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}
