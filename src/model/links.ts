import { Failure } from "./diagnostic.ts";
import { ancestorsOf, childOf, nameOf, parentOf } from "./paths.ts";

/** The kernel's own limit. */
const MAX_LINKS = 40;

export interface PathInfo {
  uid?: number;
  /** Present for a link. */
  target?: string;
}

/** Follows links as the kernel would if the managed root were `/`, so that none leads out of it. */
export class LinkResolver {
  readonly #look: (realPath: string) => PathInfo | undefined;
  readonly #self: number;
  readonly #folders = new Map<string, string>();
  #followed = false;

  /** `self` is the user we run as, whose links are trusted like root's. */
  constructor(look: (realPath: string) => PathInfo | undefined, self: number) {
    this.#look = look;
    this.#self = self;
  }

  /** Where the path itself lives: links among its folders are followed, but not one at its end. */
  place(path: string): string {
    if (path === "/") return path;
    const parent = parentOf(path);
    let folder = this.#folders.get(parent);
    if (folder === undefined) this.#folders.set(parent, (folder = this.follow(parent)));
    return folder === parent ? path : childOf(folder, nameOf(path));
  }

  /** What opening the path would reach. It need not exist. */
  follow(path: string): string {
    return path === "/" ? path : this.#enter(this.place(path), { links: 0 });
  }

  /** Whether a path inside this one has been resolved. */
  isFolder(path: string): boolean {
    return this.#folders.has(path);
  }

  /** Call this when something is put at the path or removed. Cached answers may then be wrong, and are dropped. */
  moved(path: string): void {
    if (this.#followed || this.#folders.has(path)) this.forget();
  }

  forget(): void {
    this.#folders.clear();
    this.#followed = false;
  }

  #enter(place: string, followed: { links: number }): string {
    const entry = this.#look(place);
    if (entry?.target === undefined) return place;
    this.#followed = true;
    if (++followed.links > MAX_LINKS) throw new Failure("UnsafeLink", `${place} is part of a loop of links`);
    let reached = entry.target.startsWith("/") ? "/" : parentOf(place);
    for (const name of entry.target.split("/")) {
      if (name === "..") reached = parentOf(reached);
      else if (name !== "" && name !== ".") reached = this.#enter(childOf(reached, name), followed);
    }
    this.#refusePlanted(place, entry.uid ?? 0, reached);
    return reached;
  }

  /** A user's link may lead only to what that user owns, or it would lend them our rights. */
  #refusePlanted(link: string, owner: number, reached: string): void {
    if (owner === 0 || owner === this.#self) return;
    const nearest = [reached, ...ancestorsOf(reached), "/"]
      .map(this.#look)
      .find((entry) => entry !== undefined);
    if (nearest?.uid === owner) return;
    throw new Failure(
      "UnsafeLink",
      `${link} is a link that user ${owner} owns, to ${reached}, which they do not; remove it, or make root its owner`,
    );
  }
}
