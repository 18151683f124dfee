import fs from "node:fs";
import { promisify } from "node:util";
import { bytesOfBuffer, piecesOf, type Bytes, type Contents } from "#model/bytes.ts";
import { Failure } from "#model/diagnostic.ts";
import { parseMountInfo } from "#model/disk.ts";
import { groupBy } from "#model/group-by.ts";
import type { Access } from "#model/node.ts";
import { childOf, isWithin, nameOf, parentOf } from "#model/paths.ts";
import type { Commands } from "./commands.ts";
import type { Files } from "./files.ts";
import { systemError } from "#os/errors.ts";
import { SafePaths } from "#os/safe-paths.ts";

const { O_RDONLY, O_WRONLY, O_CREAT, O_EXCL, O_APPEND, O_DIRECTORY } = fs.constants;

/** Past this many paths, one flush of the file system is cheaper than one for each. */
const MAX_SINGLE_SYNCS = 200;
const MAX_PATHS_A_COMMAND = 500;
const TOOL_TIMEOUT_MS = 300_000;

/**
 * Node has no call for extended attributes. Timestamps are not copied, so that programs which watch them see the
 * change. Without `-R`, cp would block on a pipe that was swapped in for the file.
 */
const COPY_ATTRIBUTES = [
  "cp",
  "-R",
  "--attributes-only",
  "--no-dereference",
  "--preserve=all",
  "--no-preserve=timestamps,links,ownership",
];

export class RealFiles extends SafePaths implements Files {
  readonly #commands: Commands;
  readonly #scratch = Buffer.allocUnsafeSlow(64 * 1024);

  /** `root` is absolute, with no link in it. */
  constructor(root: string, commands: Commands) {
    super(root, process.getuid?.() ?? 0);
    this.#commands = commands;
  }

  place(path: string): string {
    return this.links.place(path);
  }

  follow(path: string): string {
    return this.links.follow(path);
  }

  read(path: string, limit: number): Bytes {
    return this.#withOpen(path, O_RDONLY, (descriptor) => {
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

  list(folder: string): string[] {
    return this.inside(folder, ({ at }) => fs.readdirSync(at)).toSorted();
  }

  mountPoints(): string[] {
    return parseMountInfo(fs.readFileSync("/proc/self/mountinfo", "utf8"))
      .filter(({ point }) => isWithin(point, this.root || "/"))
      .map(({ point }) => point.slice(this.root.length) || "/");
  }

  create(path: string, bytes: Contents, access: Access): void {
    this.#withOpen(path, O_WRONLY | O_CREAT | O_EXCL, (descriptor) => {
      writeAll(descriptor, bytes);
      grant(descriptor, access);
    });
  }

  overwrite(path: string, bytes: Bytes): void {
    this.#withOpen(path, O_WRONLY, (descriptor) => {
      // Truncating first would leave an empty file on a full disk.
      writeAll(descriptor, bytes);
      fs.ftruncateSync(descriptor, bytes.length);
    });
  }

  append(path: string, bytes: Bytes): void {
    this.#withOpen(path, O_WRONLY | O_APPEND, (descriptor) => writeAll(descriptor, bytes));
  }

  makeFolder(path: string, access: Access): void {
    // The mode is set at creation, since nothing would repair an unclaimed folder after a kill between two calls.
    const umask = process.umask(0);
    try {
      const mode = (access.uid ?? access.gid) === undefined ? access.mode & 0o777 : 0o700;
      this.at(path, (at) => fs.mkdirSync(at, mode));
    } finally {
      process.umask(umask);
    }
    this.#withOpen(path, O_RDONLY | O_DIRECTORY, (descriptor) => grant(descriptor, access));
  }

  makeLink(path: string, target: string): void {
    this.at(path, (at) => fs.symlinkSync(target, at));
    this.links.forget();
  }

  setAccess(path: string, access: Access): void {
    this.#withOpen(path, O_RDONLY, (descriptor) => grant(descriptor, access));
    this.changed(path);
  }

  async copyAttributes(paths: string[], folder: string): Promise<void> {
    for (const [parent, siblings] of groupBy(paths, parentOf)) {
      await this.lend(async (lender) => {
        const [from, to] = [lender.folder(parent), lender.folder(folder)];
        const sources = siblings.map((path) => childOf(from.at, nameOf(path)));
        if (to.isShared) for (const source of sources) await this.#copyOntoHeld(source, folder);
        else
          for (const some of batches(sources, MAX_PATHS_A_COMMAND))
            await this.#copy("-t", to.at, "--", ...some);
      });
    }
  }

  /** cp follows a link at its destination, so where a user could plant one, it gets a descriptor instead of a name. */
  #copyOntoHeld(source: string, folder: string): Promise<void> {
    return this.lend((lender) =>
      this.#copy("-T", "--", source, lender.file(childOf(folder, nameOf(source)))),
    );
  }

  async #copy(...words: string[]): Promise<void> {
    const result = await this.#commands.run([...COPY_ATTRIBUTES, ...words], TOOL_TIMEOUT_MS);
    if (!result.ok) throw new Failure("AttributesLost", `cp ${result.ending}`);
  }

  rename(from: string, to: string): void {
    this.atBoth(from, to, fs.renameSync);
    this.changed(from);
    this.changed(to);
    this.links.moved(to);
  }

  hardLink(existing: string, name: string): void {
    this.atBoth(existing, name, fs.linkSync);
  }

  remove(path: string): void {
    this.at(path, (at) => (fs.lstatSync(at).isDirectory() ? fs.rmdirSync(at) : fs.unlinkSync(at)));
    this.changed(path);
    this.links.moved(path);
  }

  async sync(paths: string[]): Promise<void> {
    if (paths.length > MAX_SINGLE_SYNCS && (await this.#syncFileSystems(paths))) return;
    for (const some of batches(paths, MAX_SINGLE_SYNCS))
      await Promise.all(some.map((path) => this.#syncOne(path)));
  }

  async #syncOne(path: string): Promise<void> {
    const descriptor = this.open(path, O_RDONLY);
    try {
      await promisify(fs.fsync)(descriptor);
    } finally {
      fs.closeSync(descriptor);
    }
  }

  #syncFileSystems(paths: string[]): Promise<boolean> {
    const parents = new Set(paths.map(parentOf));
    // A folder among the paths may itself be a mount point; a file is on its parent's file system.
    const folders = [...parents, ...paths.filter((path) => this.links.isFolder(path))];
    const byDevice = new Map(folders.map((folder) => [this.inside(folder, ({ device }) => device), folder]));
    return this.lend(async (lender) => {
      const names = [...byDevice.values()].map((folder) => lender.folder(folder).at);
      return (await this.#commands.run(["sync", "-f", ...names], TOOL_TIMEOUT_MS)).ok;
    });
  }

  #withOpen<T>(path: string, flags: number, use: (descriptor: number) => T): T {
    const descriptor = this.open(path, flags);
    try {
      return use(descriptor);
    } finally {
      fs.closeSync(descriptor);
    }
  }
}

function* batches<T>(items: T[], size: number): Generator<T[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

function writeAll(descriptor: number, bytes: Contents): void {
  for (const piece of piecesOf(bytes))
    for (let done = 0; done < piece.length;)
      done += fs.writeSync(descriptor, piece.slice(done), null, "latin1");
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
