import type { Mapping } from "../../config/documents/document.ts";
import { compact, readableText } from "../../config/documents/write.ts";
import type { Disk } from "../../model/disk.ts";
import { childOf, isWithin, nameOf, parentOf } from "../../model/paths.ts";
import type { Unit } from "../../model/unit.ts";
import { settingOf, UNIT_FOLDER, unitFilesOf } from "../primitives/service/units/files.ts";
import { linksTo } from "../primitives/service/units/links.ts";
import { isHidden, type PathEntries } from "./paths.ts";

/** The unit's files in /etc, each with its text if the unit's own entry can hold that. */
function localFilesOf(disk: Disk, name: string): [path: string, text: string | undefined][] {
  const { masked, paths } = unitFilesOf(disk, name);
  const own = childOf(UNIT_FOLDER, name);
  return paths
    .filter((path) => !masked && isWithin(path, UNIT_FOLDER))
    .map((path) => {
      const node = disk.node(path);
      const isOwn = path === own || parentOf(path) === `${own}.d`;
      return [path, isOwn && node.type === "file" ? readableText(node.bytes) : undefined];
    });
}

/** The unit's files that must be declared as paths of their own, such as the template of an instance. */
export function loosePathsOf(disk: Disk, name: string): string[] {
  return localFilesOf(disk, name).flatMap(([path, text]) => (text === undefined ? path : []));
}

/** Undefined if there is no such unit. A package's own unit file, and what `paths` declares, are left out. */
export function serviceOf(
  disk: Disk,
  name: string,
  live: Unit | undefined,
  paths: PathEntries,
): Mapping | undefined {
  const { fragment, masked, sections } = unitFilesOf(disk, name);
  const own = childOf(UNIT_FOLDER, name);
  if (masked) return paths.has(own) ? { name } : { name, masked };
  if (fragment === undefined) return undefined;
  const texts = new Map(localFilesOf(disk, name).filter(([path]) => !paths.has(path)));
  const dropins = [...texts].filter(([path]) => path !== own).map(([path, text]) => [nameOf(path), text]);
  const words = settingOf(sections, "Service", "ExecStart").flatMap(
    (line) => line.match(/\/[^\s"';=]+/g) ?? [],
  );
  const declared = [...paths.lists.directories, ...paths.lists.files].map(({ path }) => String(path));
  return compact({
    name,
    enabled: sections.some((file) => "Install" in file) ? linksTo(disk, name).length > 0 : undefined,
    state: live?.activeState === "active" ? "running" : undefined,
    reads: declared.filter((path) => words.includes(path)).map((path) => ({ path })),
    sensitive: [...texts.keys()].some((path) => isHidden(disk, path)) || undefined,
    unit: texts.get(own),
    dropins: dropins.length > 0 ? Object.fromEntries(dropins) : undefined,
  });
}
