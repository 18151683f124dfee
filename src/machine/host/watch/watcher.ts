import { groupBy } from "#model/group-by.ts";
import { childOf, nameOf, parentOf } from "#model/paths.ts";
import { errorCode } from "#os/errors.ts";
import fs from "node:fs";

/** Polling looks at about a thousand names a second, and at none more often than this. */
const SHORTEST_POLL_MS = 100;
const POLL_MS_A_NAME = 1;

/** Watches places through their folders, so that a file which is replaced, or not there yet, is still seen. */
export class Watcher {
  readonly #root: string;
  readonly #listener: FolderListener;
  readonly #folders = new Map<string, FolderWatch>();
  #timer: NodeJS.Timeout | undefined;

  /** `root` goes before a place to name it outside the managed root. */
  constructor(root: string, listener: FolderListener) {
    this.#root = root;
    this.#listener = {
      changed: (place) => listener.changed(place),
      polling: (folder, because) => {
        listener.polling(folder, because);
        this.#timer ??= setTimeout(() => this.#poll(), SHORTEST_POLL_MS);
      },
    };
  }

  /** Sets the places to watch from the next `arm` on. Returns true if any of them is new. */
  follow(places: ReadonlySet<string>): boolean {
    const byFolder = groupBy(places, parentOf);
    for (const [folder, watch] of this.#folders) {
      if (byFolder.has(folder)) continue;
      watch.close();
      this.#folders.delete(folder);
    }
    let hasNew = false;
    for (const [folder, own] of byFolder) {
      const watch = this.#folders.get(folder) ?? new FolderWatch(this.#root, folder, this.#listener);
      const names = own.map(nameOf);
      hasNew ||= names.some((name) => !watch.names.has(name));
      watch.names = new Set(names);
      this.#folders.set(folder, watch);
    }
    return hasNew;
  }

  /** Call this before each pass, so that every change is either seen by the pass or raises an event. */
  arm(): void {
    for (const watch of this.#folders.values()) watch.arm();
  }

  count(mode: FolderWatch["mode"]): number {
    return this.#inMode(mode).length;
  }

  close(): void {
    clearTimeout(this.#timer);
    this.follow(new Set());
  }

  #inMode(mode: FolderWatch["mode"]): FolderWatch[] {
    return [...this.#folders.values()].filter((watch) => watch.mode === mode);
  }

  #poll(): void {
    for (const watch of this.#inMode("polling")) watch.poll();
    const names = this.#inMode("polling").reduce((sum, watch) => sum + watch.names.size, 0);
    const waitMs = Math.max(SHORTEST_POLL_MS, names * POLL_MS_A_NAME);
    this.#timer = names === 0 ? undefined : setTimeout(() => this.#poll(), waitMs);
  }
}

/** Beyond this many irrelevant events a second, polling is cheaper. */
const MAX_NOISE_A_SECOND = 500;
const POLL_FOR_MS = 30_000;

interface FolderListener {
  changed(place: string): void;
  /** Called when a folder falls back from events to polling. */
  polling(folder: string, because: string): void;
}

/** Tells when certain names in one folder change: by inotify where that works, and otherwise when it is polled. */
class FolderWatch {
  names: ReadonlySet<string> = new Set();
  readonly #root: string;
  readonly #folder: string;
  readonly #listener: FolderListener;
  #watcher: fs.FSWatcher | undefined;
  #polled: { signatures: Map<string, string>; until: number } | undefined;
  #noise = { count: 0, since: 0, lastName: "" };

  constructor(root: string, folder: string, listener: FolderListener) {
    this.#root = root;
    this.#folder = folder;
    this.#listener = listener;
  }

  get mode(): "events" | "polling" | "absent" {
    return this.#watcher ? "events" : this.#polled ? "polling" : "absent";
  }

  /** A watch follows the inode, so it is opened again before each pass in case the folder was replaced. */
  arm(): void {
    if (this.#polled) this.#polled.signatures = this.#signatures();
    else this.#open();
  }

  poll(): void {
    const polled = this.#polled;
    if (polled === undefined) return;
    const before = polled.signatures;
    // The watch comes first, so that no change falls between the two.
    if (performance.now() >= polled.until) this.#open();
    polled.signatures = this.#signatures();
    for (const [name, signature] of polled.signatures)
      if (before.get(name) !== signature) this.#listener.changed(childOf(this.#folder, name));
  }

  close(): void {
    this.#watcher?.close();
    this.#watcher = this.#polled = undefined;
  }

  #open(): void {
    try {
      const watcher = fs.watch(this.#root + this.#folder, (_, name) => this.#onEvent(name ?? ""));
      this.close();
      this.#watcher = watcher.on("error", (error) => this.#lose(refusalOf(error)));
    } catch (error) {
      // The parent folder's watch reports when this folder comes back.
      if (errorCode(error) === "ENOENT" || errorCode(error) === "ENOTDIR") this.close();
      else this.#fallBack(refusalOf(error));
    }
  }

  #onEvent(name: string): void {
    const isOurs = this.names.has(name);
    if (isOurs) this.#listener.changed(childOf(this.#folder, name));
    const isRepeat = name === this.#noise.lastName;
    this.#noise.lastName = name;
    if (isOurs && !isRepeat) return;
    const now = performance.now();
    if (now - this.#noise.since > 1000) this.#noise = { count: 0, since: now, lastName: name };
    if (++this.#noise.count > MAX_NOISE_A_SECOND) this.#lose("it is too busy");
  }

  /** Events may have been dropped, this folder's or, if the kernel's queue ran over, any other's. */
  #lose(because: string): void {
    this.#fallBack(because);
    this.#listener.changed(this.#folder);
  }

  #fallBack(because: string): void {
    this.close();
    this.#polled = { signatures: this.#signatures(), until: performance.now() + POLL_FOR_MS };
    this.#listener.polling(this.#folder, because);
  }

  #signatures(): Map<string, string> {
    return new Map(
      [...this.names].map((name) => [name, signatureOf(this.#root + childOf(this.#folder, name))]),
    );
  }
}

function signatureOf(outside: string): string {
  try {
    const stats = fs.lstatSync(outside, { throwIfNoEntry: false });
    if (stats === undefined) return "";
    const { ino, birthtimeMs, mode, uid, gid, size, ctimeMs } = stats;
    // A folder's ctime changes whenever anything is created in it, so its birth time is used instead.
    return [ino, mode, uid, gid, ...(stats.isDirectory() ? [birthtimeMs] : [size, ctimeMs])].join();
  } catch (error) {
    return errorCode(error) ?? "";
  }
}

function refusalOf(error: unknown): string {
  const code = errorCode(error);
  if (code === "ENOSPC") return "no inotify watch is left; raise fs.inotify.max_user_watches";
  if (code === "EMFILE") return "no inotify instance is left; raise fs.inotify.max_user_instances";
  return `it cannot be watched (${code})`;
}
