// Remembers the digest of each installed file, so that a run with nothing to do reads none of them.
import type { Stat } from "#model/disk.ts";
import { oncePer } from "#model/once.ts";
import { isRefusal } from "#os/errors.ts";
import type { Files } from "../../../host/files.ts";
import type { Host } from "../../../host/host.ts";
import { shelfPath, writeContentJson } from "../../../store/content.ts";
import { unseal } from "../../../store/envelope.ts";
import { readPrivate } from "../../../store/private-files.ts";
import { nameOfPlace } from "../places.ts";
import { SMALL_BYTES } from "../seen.ts";
import type { TreeView } from "../survey.ts";
import { hashFile } from "./disk.ts";

/** The kernel's clock for files ticks slowly, so a file that was just changed may change again with the same time. */
const TICK_MS = 50;

/** No program can set a change time, so a file with the same stamp has the same contents. */
function stampOf({ inode, size, modifiedMs, changedMs }: Stat): string {
  return `${inode} ${size} ${modifiedMs} ${changedMs}`;
}

export function digestsPath(place: string): string {
  return shelfPath("digests", `${nameOfPlace(place)}.json`);
}

/** Those of one artifact. It is only a cache: what it lacks is read again. */
export class Digests {
  readonly #host: Host;
  readonly #place: string;
  readonly #stored: Map<string, string>;
  readonly #used = new Map<string, string>();
  #hasNews = false;

  constructor(host: Host, place: string) {
    this.#host = host;
    this.#place = place;
    this.#stored = new Map(
      unseal(readPrivate(host.files, digestsPath(place)) ?? "") as [string, string][] | undefined,
    );
  }

  of(path: string): string | undefined {
    const { files, clock } = this.#host;
    const stat = files.stat(path);
    if (stat?.type !== "file") return undefined;
    const stamp = stampOf(stat);
    const known = this.#used.get(stamp) ?? this.#stored.get(stamp);
    if (known !== undefined) this.#used.set(stamp, known);
    const isSettled = clock.now() - stat.changedMs > TICK_MS;
    const digest = known ?? hashFile(files, path);
    if (known === undefined && digest !== undefined && isSettled) this.note(stat, digest);
    return digest;
  }

  note(stat: Stat, digest: string): void {
    this.#used.set(stampOf(stat), digest);
    this.#hasNews = true;
  }

  /** Only a run that holds the lock may call this. What was not asked for since it began is forgotten. */
  async save(): Promise<void> {
    if (this.#hasNews) await writeContentJson(this.#host.files, digestsPath(this.#place), [...this.#used]);
    this.#hasNews = false;
  }
}

const digestsOn = oncePer<Files, Map<string, Digests>>(() => new Map());

export function digestsOf(host: Host, place: string): Digests {
  const all = digestsOn(host.files);
  const digests = all.get(place) ?? new Digests(host, place);
  all.set(place, digests);
  return digests;
}

/** The artifact of the place, which for now may lie somewhere else. What cannot be read counts as changed. */
export function viewOf(host: Host, place: string, top = place): TreeView {
  const { files } = host;
  const isReached = (path: string): boolean => files.place(top + path) === top + path;
  const stat = (path: string): Stat | undefined =>
    unlessRefused(() => (isReached(path) ? files.stat(top + path) : undefined));
  return {
    stat,
    list: (folder) =>
      (stat(folder)?.type === "directory" && unlessRefused(() => files.list(top + folder))) || [],
    digest: (path) => unlessRefused(() => digestsOf(host, place).of(top + path)),
    bytes: (path) =>
      stat(path)?.type === "file" ? unlessRefused(() => files.read(top + path, 64 * SMALL_BYTES)) : undefined,
  };
}

function unlessRefused<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return undefined;
  }
}
