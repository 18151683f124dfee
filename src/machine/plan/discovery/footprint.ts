import { unlessFailure } from "#model/diagnostic.ts";
import { bytesAt, followed, type Disk } from "#model/disk.ts";
import { ancestorsOf, childOf, isWithin, parentOf } from "#model/paths.ts";
import type { Clue } from "./clue.ts";
import {
  holdsConfiguration,
  isConfiguration,
  isNotLoaded,
  isOnlyAvailable,
  isUnread,
} from "./conventions.ts";
import { mentionsIn } from "./mentions.ts";

/** How much of one service's configuration is looked through for links and includes. */
const MAX_ENTRIES = 2000;
const MAX_CONFIGURATION_BYTES = 1024 * 1024;
const MAX_SCRIPT_BYTES = 32 * 1024;

const TOO_WIDE = new Set(["/", "/etc", "/usr/local/etc", "/etc/default", "/etc/sysconfig"]);
const STRENGTHS: Clue["strength"][] = ["given", "seen", "likely"];

export interface Match {
  evidence: string;
  strength: Clue["strength"];
  /** Every reason goes back to a package or a name. */
  isInferred?: boolean;
  /** Every reason goes back to a file that a known program takes at a reload. */
  isReloaded?: boolean;
}

interface Options {
  /** The part of a templated unit's name after the `@`. */
  instance: string;
  /** A known program's document lists its files, so little else that they name is loaded. */
  isKnown: boolean;
}

/** All that one service seems to read: its clues, and where links and includes lead from those. */
export class Footprint {
  readonly #disk: Disk;
  readonly #options: Options;
  readonly #clues = new Map<string, Clue[]>();
  readonly #visited = new Set<string>();
  #entriesLeft = MAX_ENTRIES;

  constructor(disk: Disk, clues: readonly Clue[], options: Options) {
    this.#disk = disk;
    this.#options = options;
    for (const clue of clues) this.#add(clue);
    for (const clue of clues) this.#follow(clue);
  }

  /** The best reason to think that the service reads the file. */
  match(place: string): Match | undefined {
    const exact = this.#clues.get(place) ?? [];
    if (isUnread(place)) return exact.find(({ strength }) => strength === "given");
    const matches = [...exact];
    for (const folder of ancestorsOf(place))
      for (const clue of this.#clues.get(folder) ?? [])
        if (clue.within && this.#covers(clue, place))
          matches.push({ ...clue, evidence: clue.within.evidence });
    const [best] = matches.toSorted((a, b) => STRENGTHS.indexOf(a.strength) - STRENGTHS.indexOf(b.strength));
    return (
      best && {
        evidence: best.evidence,
        strength: best.strength,
        isInferred: matches.every((clue) => (clue.origin ?? clue).strength === "likely"),
        isReloaded: matches.every(isReloaded),
      }
    );
  }

  /** The files that the service was given by a path which goes through the link, as through `current` to a release. */
  through(link: string): Clue[] {
    return [...this.#clues].flatMap(([path, clues]) =>
      path !== link && isWithin(path, link) ? (clues.find(({ strength }) => strength === "given") ?? []) : [],
    );
  }

  /** A reason to think that the service runs from the tree, which is replaced whole, or works in it. */
  inside(tree: string): Clue | undefined {
    const clues = [...this.#clues].flatMap(([path, own]) => (isWithin(path, tree) ? own : []));
    const clue = clues.find(({ strength }) => strength === "given") ?? clues.find(({ within }) => within);
    return (
      clue && {
        ...clue,
        evidence: clue.strength === "given" ? `it was started with ${clue.path}` : clue.evidence,
      }
    );
  }

  #covers({ path, within }: Clue, file: string): boolean {
    if (isNotLoaded(file) || isOnlyAvailable(file.slice(path.length))) return false;
    return within?.accepts(file) === true && !this.#isOfAnotherInstance(path, file);
  }

  /** If `app@a` was given /etc/app/a.conf, then /etc/app/b.conf is not its file. */
  #isOfAnotherInstance(folder: string, file: string): boolean {
    const { instance } = this.#options;
    if (!/^\w/.test(instance)) return false;
    return [...this.#clues].some(([path, clues]) => {
      const start = path.lastIndexOf(instance);
      const [before, after] = [path.slice(0, start), path.slice(start + instance.length)];
      if (start <= folder.length || /[a-z\d]$/i.test(before) || /^[a-z\d]/i.test(after)) return false;
      const ending = after.split("/", 1)[0]!;
      const name = file.startsWith(before) ? file.slice(before.length).split("/", 1)[0]! : undefined;
      const isGiven = clues.some(({ strength }) => strength === "given");
      return isGiven && name !== undefined && name.endsWith(ending) && name !== instance + ending;
    });
  }

  #add(clue: Clue): void {
    if (TOO_WIDE.has(clue.path)) return;
    const known = this.#clues.get(clue.path);
    if (known) known.push(clue);
    else this.#clues.set(clue.path, [clue]);
  }

  #follow(clue: Clue): void {
    if (!TOO_WIDE.has(clue.path) && isWorthALook(clue.path)) this.#visit(clue.path, clue);
  }

  #visit(path: string, clue: Clue): void {
    if (this.#visited.has(path) || isUnread(path) || this.#entriesLeft-- <= 0) return;
    const reached = followed(this.#disk, path);
    const { type, size = 0 } = unlessFailure(() => this.#disk.outline(reached)) ?? {};
    const isFolder = type === "directory";
    if (isFolder ? !clue.within : path !== clue.path && !this.#covers(clue, path)) return;
    if (
      isFolder &&
      path !== clue.path &&
      (!holdsConfiguration(parentOf(path)) || isOnlyAvailable(`${path}/`))
    )
      return;
    // Another clue may accept other files of the same folder, so a folder may be gone through again.
    if (reached !== path || !isFolder) this.#visited.add(path);
    if (reached !== path) {
      const linked = linkedFrom(path, reached, clue, { isFolder });
      this.#add(linked);
      if (!TOO_WIDE.has(reached)) this.#visit(reached, linked);
    } else if (isFolder) for (const name of this.#disk.list(path)) this.#visit(childOf(path, name), clue);
    else if (type === "file") this.#read(path, size, clue.origin ?? clue);
  }

  #read(file: string, size: number, origin: Clue): void {
    const isSettings = file.startsWith("/etc/") || isConfiguration(file);
    if (size === 0 || size > (isSettings ? MAX_CONFIGURATION_BYTES : MAX_SCRIPT_BYTES)) return;
    const text = bytesAt(this.#disk, file) ?? "";
    if (text.includes("\0")) return;
    // A package's script names other programs' files too, and the package already tells which are its own.
    const onlyLoaded =
      this.#options.isKnown || /^\/(?:etc\/init\.d|usr\/(?!local\/)|s?bin\/|lib\/)/.test(file);
    for (const mention of mentionsIn(file, text, { onlyLoaded })) {
      const clue = { ...mention, origin };
      this.#add(clue);
      this.#follow(clue);
    }
  }
}

function linkedFrom(link: string, path: string, clue: Clue, { isFolder }: { isFolder: boolean }): Clue {
  const evidence = `it reads ${link}, which leads there`;
  const accepts = (file: string): boolean => clue.within?.accepts(link + file.slice(path.length)) === true;
  const strength = clue.strength === "given" && link === clue.path ? "given" : "seen";
  return {
    path,
    evidence,
    within: isFolder ? { evidence, accepts } : undefined,
    strength,
    origin: clue.origin ?? clue,
    isIncluded: clue.isIncluded,
  };
}

/** Where the need depends on the key, an included file may have one that a reload does not take. */
function isReloaded({ origin, isIncluded }: Clue): boolean {
  return origin?.read?.onChange === "reload" && !(isIncluded && origin.read.byKey);
}

/** A service's data may be on a network mount that hangs, so only what may be configuration or code is looked at. */
function isWorthALook(path: string): boolean {
  if (/^\/(?:proc|sys|dev)\//.test(path)) return false;
  return /^\/(?:usr|opt|s?bin|lib)\/|\.\w+$/.test(path) || holdsConfiguration(path);
}
