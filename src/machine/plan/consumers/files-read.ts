// The files that a read covers.
import { covers, type ProgramRead } from "#config/programs/program.ts";
import { MAX_FILE_BYTES } from "#model/bytes.ts";
import { followed, typeAt, type Disk } from "#model/disk.ts";
import { childOf, isWithin, nameOf } from "#model/paths.ts";

/** In a larger folder, only the files that we manage are looked at. */
const MAX_ENTRIES = 20_000;
const MAX_BYTES = 256 * 1024 * 1024;
const MAX_DEPTH = 32;

interface Covered {
  /** By the path that the consumer opens: the place that it reaches. */
  files: Map<string, string>;
  /** The folder that it reaches, where that was not looked through. */
  unlisted?: string;
  /** The links that were met in it. */
  links?: string[];
}

/** `ours` are the places that we manage. */
export function filesRead(disk: Disk, read: ProgramRead, ours: Iterable<string>): Covered {
  const { path, mounted, names } = read;
  const reached = followed(disk, path);
  const type = typeAt(disk, reached);
  if (names !== undefined) {
    const inside = (type === "directory" ? disk.list(reached) : []).map((name) => childOf(path, name));
    const matching = inside.filter((file) => covers(read, file) && !nameOf(file).startsWith("."));
    const links = matching.filter((file) => typeAt(disk, file) === "link");
    return { files: new Map(matching.map((file) => [file, followed(disk, file)])), links };
  }
  if (type !== "directory" && type !== "absent") return { files: new Map([[path, reached]]) };
  const files = new Map<string, string>();
  const links: string[] = [];
  if (
    type === "absent" ||
    (!mounted && walk(disk, path, reached, { files, links }, { entries: MAX_ENTRIES, bytes: MAX_BYTES }, []))
  )
    return { files, links };
  files.clear();
  for (const place of ours) {
    if (!isWithin(place, reached) || place === reached) continue;
    const inside = place.slice(reached === "/" ? 1 : reached.length + 1);
    files.set(childOf(path, inside), followed(disk, place));
  }
  return { files, unlisted: reached };
}

/** Collects the files under a folder. Returns false if there are too many, or they are too large. */
function walk(
  disk: Disk,
  path: string,
  folder: string,
  found: { files: Map<string, string>; links: string[] },
  budget: { entries: number; bytes: number },
  above: readonly string[],
): boolean {
  if (above.includes(folder) || above.length > MAX_DEPTH) return true;
  const names = disk.list(folder);
  if ((budget.entries -= names.length) < 0) return false;
  for (const name of names) {
    const reached = followed(disk, childOf(folder, name));
    const type = nameOf(reached).startsWith(".lightfoot-") ? "absent" : typeAt(disk, reached);
    if (reached !== childOf(folder, name)) found.links.push(childOf(path, name));
    if (type === "file") {
      found.files.set(childOf(path, name), reached);
      const { size = 0 } = disk.outline(reached);
      // A file past the limit on one is never read.
      if (size <= MAX_FILE_BYTES && (budget.bytes -= size) < 0) return false;
    }
    if (type === "directory" && !walk(disk, childOf(path, name), reached, found, budget, [...above, folder]))
      return false;
  }
  return true;
}
