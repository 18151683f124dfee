import fs from "node:fs";
import { errorCode } from "../../../os/errors.ts";
import { childOf } from "../../../model/paths.ts";

/** Past this many events a second that tell nothing new, it is cheaper to poll. */
const MAX_NOISE_A_SECOND = 500;
const POLL_FOR_MS = 30_000;

export interface FolderListener {
  changed(place: string): void;
  /** Events have given way to polling. */
  polling(folder: string, because: string): void;
}

/** Tells when certain names in one folder change: by inotify where that works, and otherwise when it is polled. */
export class FolderWatch {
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

  /** A watch stays with its inode, so each pass begins by watching whatever folder is there now. */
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
      const watcher = fs.watch(this.#root + this.#folder, (_, name) => this.#heard(name ?? ""));
      this.close();
      this.#watcher = watcher.on("error", (error) => this.#lose(refusalOf(error)));
    } catch (error) {
      // The folder above tells when this one comes back.
      if (errorCode(error) === "ENOENT" || errorCode(error) === "ENOTDIR") this.close();
      else this.#fallBack(refusalOf(error));
    }
  }

  #heard(name: string): void {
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
    // A folder's change time moves with whatever anyone makes in it.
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
