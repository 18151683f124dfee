import type { Disk } from "#model/disk.ts";
import { childOf, nameOf, parentOf } from "#model/paths.ts";
import { settingOf, unitFilesOf } from "./files.ts";
import { FSTAB } from "./mounts.ts";
import { templateOf, UNIT_FOLDER } from "./names.ts";
import { expandSpecifiers } from "./specifiers.ts";

const LINK_FOLDERS = { WantedBy: "wants", RequiredBy: "requires", UpheldBy: "upholds" };

/** Each link that the unit's [Install] section asks for, with the unit file that it leads to. */
export function linksOf(disk: Disk, unit: string, seen = new Set<string>()): Map<string, string> {
  const links = new Map<string, string>();
  const { fragment, sections } = unitFilesOf(disk, unit);
  // systemd links the mounts of fstab by itself.
  if (fragment === undefined || fragment === FSTAB || seen.has(unit)) return links;
  seen.add(unit);
  const target = disk.outline(fragment).type === "link" ? disk.follow(fragment) : fragment;
  const [instance] = settingOf(sections, "Install", "DefaultInstance").slice(-1);
  const real = templateOf(unit).length > 0 ? unit : nameOf(target);
  const name = instance ? real.replace("@.", `@${instance}.`) : real;
  const names = (key: string): string[] =>
    settingOf(sections, "Install", key)
      .flatMap((value) => expandSpecifiers(value, name).split(/\s+/))
      .filter((word) => /^[\w:@\\][\w:.@\\-]*\.[a-z]+$/.test(word));
  for (const [key, suffix] of Object.entries(LINK_FOLDERS)) {
    for (const other of names(key)) links.set(`${UNIT_FOLDER}/${other}.${suffix}/${name}`, target);
  }
  for (const alias of names("Alias")) if (alias !== real) links.set(childOf(UNIT_FOLDER, alias), target);
  return new Map([...links, ...names("Also").flatMap((other) => [...linksOf(disk, other, seen)])]);
}

export function isLinkFolder(path: string): boolean {
  return parentOf(path) === UNIT_FOLDER && /\.(wants|requires|upholds)$/.test(path);
}

/** The links that enable the unit now, whoever made them. */
export function linksTo(disk: Disk, unit: string): string[] {
  if (disk.outline(UNIT_FOLDER).type !== "directory") return [];
  const folders = disk.list(UNIT_FOLDER).map((name) => childOf(UNIT_FOLDER, name));
  return folders
    .filter(isLinkFolder)
    .map((folder) => childOf(folder, unit))
    .filter((path) => disk.outline(path).type === "link");
}
