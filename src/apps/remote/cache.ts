// Looks after the cache that this program runs from. docs/stored-formats.md shows its layout.
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { readOrNothing, unlessGone } from "#machine/host/proc.ts";
import { UNIT_FOLDER } from "#machine/primitives/service/units/names.ts";
import { DAY_MS } from "#model/duration.ts";
import { codeCaches } from "#model/library.ts";
import { isRefusal } from "#os/errors.ts";

/** Long enough for two operators with different versions not to keep sending theirs. */
const KEEP_UNUSED_MS = 7 * DAY_MS;

const program = dirname(process.argv[1] ?? "");
const cache = dirname(dirname(program));

/** The folder's time says when it was last used. */
export function markUsed(): void {
  ifPossible(() => fs.utimesSync(program, new Date(), new Date()));
}

export function tidyCache(root: string | undefined, asked: ReadonlySet<string>): void {
  ifPossible(() => saveCodeCaches(asked));
  ifPossible(() => prune(root));
}

/** A full or read-only disk must not spoil a session whose work is done. */
function ifPossible(work: () => void): void {
  if (basename(dirname(program)) !== "programs") return;
  try {
    work();
  } catch (error) {
    if (!isRefusal(error)) throw error;
  }
}

/** V8 compiles a function when it first runs, so the caches are made again after each new sort of request. */
function saveCodeCaches(asked: ReadonlySet<string>): void {
  const noted = readOrNothing(join(program, "warmed")).split("\n");
  const known = noted[0] === process.version ? noted.slice(1) : [];
  if ([...asked].every((name) => known.includes(name))) return;
  const note = Buffer.from([process.version, ...new Set([...known, ...asked])].join("\n"));
  for (const [name, bytes] of [...codeCaches(), ["warmed", note] as const]) {
    const draft = join(cache, "tmp", `${process.pid}.cache`);
    // V8 does not check a cache for damage, so it is on the disk before it has its name.
    fs.writeFileSync(draft, bytes, { flush: true });
    fs.renameSync(draft, join(program, name));
  }
}

/** Spares what a unit of ours names, such as the one that finishes a change after a boot. */
function prune(root = ""): void {
  const pathsIn = (folder: string): string[] =>
    (unlessGone(() => fs.readdirSync(folder)) ?? []).map((name) => join(folder, name));
  const isOld = (path: string): boolean => Date.now() - fs.lstatSync(path).mtimeMs > KEEP_UNUSED_MS;
  const removeOld = (folder: string, users: () => string[]): void => {
    const old = pathsIn(join(cache, folder)).filter((path) => path !== program && isOld(path));
    const named = old.length > 0 ? users().map(readOrNothing).join() : "";
    for (const path of old.filter((each) => !named.includes(basename(each)))) {
      // Without this file a program does not start, so no half of one ever does.
      if (folder === "programs") fs.rmSync(join(path, "node"), { force: true });
      fs.rmSync(path, { recursive: true, force: true });
    }
  };
  const units = (): string[] =>
    pathsIn(root + UNIT_FOLDER).filter((path) => /^lightfoot.*\.service$/.test(basename(path)));
  removeOld("programs", units);
  removeOld("runtimes", () => [
    ...units(),
    ...pathsIn(join(cache, "programs")).map((path) => join(path, "node")),
  ]);
  removeOld("tmp", () => []);
}
