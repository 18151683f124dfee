// Turns an archive into a listing, and into files. Nothing in it can name a place outside its folder.
import { createHash } from "node:crypto";
import fs from "node:fs";
import { inUnits, type Listing, type TreeEntry } from "#model/artifact.ts";
import { Failure } from "#model/diagnostic.ts";
import { ancestorsOf } from "#model/paths.ts";
import { counted } from "#model/wording.ts";
import { noteSpent } from "#os/spent-buffers.ts";
import { membersOf, refused, type Limits, type Member } from "./archive-formats.ts";

const { O_WRONLY, O_CREAT, O_TRUNC, O_NOFOLLOW } = fs.constants;

/** These leave room for the folder that it is unpacked in. */
const MAX_PATH_BYTES = 3000;
const MAX_NAME_BYTES = 255;
const MAX_TARGET_BYTES = 4095;
/** What a tar may spend on each entry's headers and padding. */
const HEADER_BYTES = 4096;

export interface Unpacking {
  strip: number;
  maxBytes: number;
  maxEntries: number;
  /** An empty folder that nobody else can reach. Without it, nothing is written. */
  into?: string;
  onProgress: (bytes: number) => void;
}

/** Links are only listed. They are made once all else is written, so that nothing can be written through one. */
export async function unpack(archive: string, options: Unpacking): Promise<Listing> {
  const unpacker = new Unpacker(options);
  try {
    for await (const member of membersOf(archive, unpacker)) await unpacker.add(member);
  } catch (error) {
    // The system's errors name a call. The libraries' do not, and may quote the archive.
    if (error instanceof Failure || !(error instanceof Error) || "syscall" in error) throw error;
    throw refused(`it is damaged, encrypted, or no tar inside (${error.message.slice(0, 80)})`);
  }
  const { listing } = unpacker;
  if ([...listing.values()].some(({ type }) => type !== "directory")) return listing;
  throw refused(options.strip > 0 ? `strip: ${options.strip} leaves none of its files` : "it holds no file");
}

class Unpacker implements Limits {
  readonly listing = new Map<string, TreeEntry>();
  readonly #options: Unpacking;
  #members = 0;
  #bytes = 0;
  #done = 0;

  constructor(options: Unpacking) {
    this.#options = options;
  }

  announced(entries: number, bytes: number): void {
    const { maxBytes, maxEntries } = this.#options;
    if (entries > maxEntries)
      throw refused(
        `it holds more than ${counted(maxEntries, "file")} and folders; raise extract.maxEntries if that is right`,
      );
    if (bytes > maxBytes)
      throw refused(`it unpacks to more than ${inUnits(maxBytes)}; raise maxSize if that is right`);
  }

  streamed(bytes: number): void {
    // The slack covers what is read ahead of the member at hand.
    this.announced(0, bytes - HEADER_BYTES * (this.#members + 1024));
  }

  async add(member: Member): Promise<void> {
    this.#members++;
    this.#count(member.type === "directory" ? 0 : member.size);
    const shown = JSON.stringify(member.name.slice(0, 200));
    const path = this.#pathOf(member.name);
    if (member.type === "other") throw refused(`${shown} is a device, a pipe or a sparse file`);
    if (path === undefined) return;
    for (const folder of [...ancestorsOf(path)].toReversed()) {
      if (!this.listing.has(folder)) this.#addFolder(folder, 0o755);
      else if (this.listing.get(folder)?.type !== "directory")
        throw refused(`${shown} lies under a link or a file`);
    }
    const type = member.type === "hardLink" ? "file" : member.type;
    if ((this.listing.get(path)?.type ?? type) !== type)
      throw refused(`${shown} is in it twice, as two sorts of thing`);
    // No setuid, setgid or sticky bit, and only the owner may write.
    const mode = member.mode & 0o755;
    const { target = "" } = member;
    if (member.type === "directory") this.#addFolder(path, mode | 0o700);
    else if (member.type === "file") await this.#addFile(path, mode | 0o400, member.data);
    else if (member.type === "hardLink") this.#addCopy(path, this.#pathOf(target), shown);
    else if (!/^[^\0\ufffd]+$/.test(target) || Buffer.byteLength(target) > MAX_TARGET_BYTES)
      throw refused(`${shown} is a link with no valid target`);
    else this.listing.set(path, { type: "link", target });
    this.#count(0);
  }

  #count(bytes: number): void {
    this.announced(Math.max(this.#members, this.listing.size), (this.#bytes += bytes));
  }

  /** Undefined where nothing is left of the name. A leading `.` counts for `strip`, as it does in GNU tar. */
  #pathOf(name: string): string | undefined {
    const names = name.split("/").filter((each) => each !== "");
    const shown = JSON.stringify(name.slice(0, 200));
    if (name.startsWith("/") || names.includes("..")) throw refused(`${shown} would lead outside its folder`);
    if (/[\0\ufffd]/.test(name)) throw refused(`${shown} is no name in UTF-8`);
    if (
      Buffer.byteLength(name) > MAX_PATH_BYTES ||
      names.some((each) => Buffer.byteLength(each) > MAX_NAME_BYTES)
    )
      throw refused(`${shown} is too long a name`);
    const left = names.slice(this.#options.strip).filter((each) => each !== ".");
    return left.length > 0 ? `/${left.join("/")}` : undefined;
  }

  #addFolder(path: string, mode: number): void {
    const { into } = this.#options;
    if (into !== undefined && !this.listing.has(path)) fs.mkdirSync(into + path);
    this.listing.set(path, { type: "directory", mode });
    this.#count(0);
  }

  async #addFile(path: string, mode: number, data: Member["data"]): Promise<void> {
    const { into, onProgress } = this.#options;
    const hash = createHash("sha256");
    const descriptor =
      into === undefined
        ? undefined
        : fs.openSync(into + path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0o600);
    let size = 0;
    try {
      for await (const chunk of data) {
        hash.update(chunk);
        noteSpent(chunk);
        size += chunk.length;
        if (descriptor !== undefined) fs.writeFileSync(descriptor, chunk);
        onProgress((this.#done += chunk.length));
      }
    } finally {
      if (descriptor !== undefined) fs.closeSync(descriptor);
    }
    this.listing.set(path, { type: "file", mode, size, digest: hash.digest("hex") });
  }

  /** A hard link becomes a copy, so that a change to one name is a change to one file. */
  #addCopy(path: string, source: string | undefined, shown: string): void {
    const entry = source === undefined ? undefined : this.listing.get(source);
    if (entry?.type !== "file")
      throw refused(`${shown} is a hard link to something that is no file in its folder`);
    this.#count(entry.size);
    const { into } = this.#options;
    if (into !== undefined && source !== path) fs.copyFileSync(into + source, into + path);
    this.listing.set(path, entry);
  }
}
