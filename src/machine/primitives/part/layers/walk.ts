import type { Setting } from "#formats/index.ts";
import { Failure } from "#model/diagnostic.ts";
import { bytesAt, followed, type Disk } from "#model/disk.ts";
import { expandGlob } from "#model/glob.ts";
import type { Syntax } from "#model/part.ts";
import { childOf, parentOf } from "#model/paths.ts";
import { openFile } from "../../disk/shared-edit.ts";
import type { Layering } from "./layerings.ts";

const MAX_DEPTH = 16;
const MAX_FILES = 10_000;

/** A setting where its reader meets it. */
export interface Met extends Setting {
  /** The path that the reader opens, and where that leads. */
  file: string;
  place: string;
  line(): number;
}

export interface Reading {
  /** By place, the path of each file that is read. */
  files: Map<string, string>;
  settings: Met[];
}

export function namesIn(disk: Disk, folder: string): string[] {
  return disk.outline(disk.follow(folder)).type === "directory" ? disk.list(folder) : [];
}

/** Reads the files that the patterns name, and all that they include, in the order in which their reader does. */
export function readLayers(
  disk: Disk,
  syntax: Syntax,
  layering: Layering,
  patterns: readonly string[],
): Reading {
  const reading: Reading = { files: new Map(), settings: [] };
  let count = 0;
  const visit = (pattern: string, depth: number, section: string[]): void => {
    for (const file of expandGlob(pattern, (folder) => namesIn(disk, folder))) {
      const [place, bytes] = [followed(disk, file), bytesAt(disk, file)];
      if (bytes === undefined) continue;
      if (depth > MAX_DEPTH || ++count > MAX_FILES)
        throw new Failure("Unparsable", `${file} includes itself, or there are too many includes`);
      reading.files.set(place, file);
      const document = openFile(file, syntax, bytes);
      let current = section;
      for (const setting of document.settings()) {
        const { value, start, end } = setting;
        if (layering.sharesSection && setting.path.length > 1) current = setting.path.slice(0, 1);
        const path = setting.path.length === 1 ? [...section, ...setting.path] : setting.path;
        const included = layering.includes?.(path.at(-1) ?? "", typeof value === "string" ? value : "", path);
        if (included)
          visit(included.startsWith("/") ? included : childOf(parentOf(file), included), depth + 1, current);
        else
          reading.settings.push({
            path,
            value,
            start,
            end,
            file,
            place,
            line: () => document.lineOf(setting),
          });
      }
    }
  };
  for (const pattern of patterns) visit(pattern, 0, []);
  const last = layering.last?.(patterns, reading.settings);
  if (last !== undefined && !reading.files.has(followed(disk, last))) visit(last, 0, []);
  return reading;
}
