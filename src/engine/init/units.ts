import type { Mapping } from "../../documents/document.ts";
import { compact, readableText } from "../../documents/write.ts";
import type { Disk } from "../../model/disk.ts";
import { childOf, isWithin, nameOf, parentOf } from "../../model/paths.ts";
import type { Unit } from "../../model/unit.ts";
import { linksTo } from "../../plan/claims/install.ts";
import { settingOf, UNIT_FOLDER, unitFilesOf } from "../../plan/unit-files.ts";
import { isHidden, type PathEntries } from "./paths.ts";

/** Undefined if there is no such unit. A package's own unit file is left to the package. */
export function serviceOf(
  disk: Disk,
  name: string,
  live: Unit | undefined,
  paths: PathEntries,
): Mapping | undefined {
  const { fragment, masked, paths: files, sections } = unitFilesOf(disk, name);
  if (masked) return { name, masked };
  if (fragment === undefined) return undefined;
  const own = childOf(UNIT_FOLDER, name);
  const texts = new Map<string, string>();
  for (const path of files.filter((each) => isWithin(each, UNIT_FOLDER))) {
    const node = disk.node(path);
    const text = node.type === "file" ? readableText(node.bytes) : undefined;
    if (text !== undefined && (path === own || parentOf(path) === `${own}.d`)) texts.set(path, text);
    else paths.add(path);
  }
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
