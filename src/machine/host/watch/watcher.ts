import { groupBy } from "../../../model/group-by.ts";
import { nameOf, parentOf } from "../../../model/paths.ts";
import { FolderWatch, type FolderListener } from "./folder-watch.ts";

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

  /** True if any of the places is new. It is watched from the next `arm` on. */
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

  /** Call it before each pass: every change is then either seen by the pass, or told of. */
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
