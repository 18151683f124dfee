import { posix } from "node:path";
import { unlessFailure } from "#model/diagnostic.ts";
import { bytesAt, followed, type Disk } from "#model/disk.ts";
import { oncePer } from "#model/once.ts";
import { childOf, isWithin, nameOf, parentOf } from "#model/paths.ts";
import { openFile } from "../../disk/shared-edit.ts";

export const UNIT_FOLDER = "/etc/systemd/system";
/** Where Lightfoot links its own units, to have them started at boot. */
export const BOOT_LINK_FOLDER = `${UNIT_FOLDER}/multi-user.target.wants`;

/** Where systemd looks for units, the first winning. */
const SEARCH_PATH = [
  "/etc/systemd/system.control",
  "/run/systemd/system.control",
  "/run/systemd/transient",
  "/run/systemd/generator.early",
  UNIT_FOLDER,
  "/run/systemd/system",
  "/run/systemd/generator",
  "/usr/local/lib/systemd/system",
  "/lib/systemd/system",
  "/usr/lib/systemd/system",
  "/run/systemd/generator.late",
];

const UNIT_NAME = /^[^/]+\.(service|socket|timer|path|mount|automount|swap|target|slice)$/;
const WITHOUT_EFFECT = /^(Install\.|X-|Unit\.(Description|Documentation)$|\w+\.X-)/;
const MANAGER_SETTINGS = /^\/(etc|run|usr\/lib)\/systemd\/system\.conf(\.d\/|$)/;

/** A unit file or a drop-in, by section and key. A repeated key holds its values in order. */
export type UnitSections = Record<string, Record<string, string | string[]>>;

export interface UnitFiles {
  /** Absent where there is none, or it is masked. */
  fragment?: string;
  masked: boolean;
  /** The fragment and then the drop-ins. */
  paths: string[];
  sections: UnitSections[];
}

/** A plan asks about each unit several times, and a Disk never changes. */
const knownOn = oncePer<Disk, Map<string, UnitFiles>>(() => new Map());

export function unitFilesOf(disk: Disk, unit: string): UnitFiles {
  const units = knownOn(disk);
  const files = units.get(unit) ?? findUnitFiles(disk, unit);
  units.set(unit, files);
  return files;
}

function findUnitFiles(disk: Disk, unit: string): UnitFiles {
  const folders = SEARCH_PATH.filter((folder) => disk.outline(disk.follow(folder)).type === "directory");
  const fragment = [unit, ...templateOf(unit)]
    .flatMap((name) => folders.map((folder) => childOf(folder, name)))
    .find((path) => disk.outline(path).type !== "absent");
  const reached = fragment === undefined ? undefined : followed(disk, fragment);
  const node = reached === undefined || reached === "/dev/null" ? undefined : disk.node(reached);
  const masked = reached === "/dev/null" || (node?.type === "file" && node.bytes === "");
  const own = fragment === undefined || masked || node?.type !== "file" ? [] : [fragment];
  const paths = [...own, ...dropInsOf(disk, folders, unit)];
  return { fragment: own[0], masked, paths, sections: paths.map((path) => sectionsOf(disk, path)) };
}

/** The unit, or the template, that a file or a drop-in in systemd's folders is named for. */
export function unitNamedBy(place: string): string | undefined {
  const folder = parentOf(place);
  if (SEARCH_PATH.includes(folder)) return UNIT_NAME.exec(nameOf(place))?.[0];
  if (!SEARCH_PATH.includes(parentOf(folder)) || !folder.endsWith(".d")) return undefined;
  return UNIT_NAME.exec(nameOf(folder).slice(0, -".d".length))?.[0];
}

/** Whether a change at this place needs a daemon-reload. */
export function concernsSystemd(place: string): boolean {
  if (!place.includes("/systemd/")) return false;
  return SEARCH_PATH.some((folder) => isWithin(place, folder)) || MANAGER_SETTINGS.test(place);
}

/** `getty@.service` for `getty@tty1.service`, and nothing for a unit that is no instance. */
export function templateOf(unit: string): string[] {
  return /@[^@]+\.[a-z]+$/.test(unit) ? [unit.replace(/@.*(?=\.[a-z]+$)/, "@")] : [];
}

/** The values of a setting in all the files. An empty one clears those before it. */
export function settingOf(files: readonly UnitSections[], section: string, key: string): string[] {
  const values = files.flatMap((file) => file[section]?.[key] ?? []);
  return values.slice(values.lastIndexOf("") + 1);
}

/** All that a running unit depends on in its files: no description, and nothing about enabling it. */
export function definitionOf(files: readonly UnitSections[]): Record<string, string[]> {
  const definition = new Map<string, string[]>();
  for (const [section, settings] of files.flatMap((file) => Object.entries(file))) {
    for (const [key, values] of Object.entries(settings)) {
      const name = `${section}.${key}`;
      if (!WITHOUT_EFFECT.test(name))
        definition.set(name, [...(definition.get(name) ?? []), ...[values].flat()]);
    }
  }
  return Object.fromEntries(definition);
}

export function environmentFilesOf({ sections }: UnitFiles, unit: string): string[] {
  return settingOf(sections, "Service", "EnvironmentFile")
    .map((value) => posix.normalize(expandSpecifiers(value.replace(/^-/, ""), unit)))
    .filter((path) => path.startsWith("/"));
}

/** Only those that follow from the unit's name. */
export function expandSpecifiers(text: string, unit: string): string {
  const { stem, prefix, instance } = partsOfName(unit);
  const meanings: Record<string, string> = {
    n: unit,
    N: stem,
    p: prefix,
    i: instance,
    j: prefix.slice(prefix.lastIndexOf("-") + 1),
    E: "/etc",
    t: "/run",
    "%": "%",
  };
  return text.replace(/%(.)/g, (specifier, letter: string) => meanings[letter] ?? specifier);
}

/** `PREFIX@INSTANCE.TYPE`, whose stem is all but the type. */
export function partsOfName(unit: string): { stem: string; prefix: string; instance: string } {
  const stem = unit.slice(0, unit.lastIndexOf("."));
  const [, prefix = "", instance = ""] = /^([^@]*)@?(.*)$/.exec(stem) ?? [];
  return { stem, prefix, instance };
}

function dropInsOf(disk: Disk, folders: readonly string[], unit: string): string[] {
  const type = unit.slice(unit.lastIndexOf(".") + 1);
  const prefixes = [...unit.matchAll(/-/g)]
    .map(({ index }) => `${unit.slice(0, index + 1)}.${type}`)
    .toReversed();
  const byName = new Map<string, string>();
  for (const folder of folders) {
    for (const name of [unit, ...templateOf(unit), ...prefixes, type]) {
      const dropIns = childOf(folder, `${name}.d`);
      if (disk.outline(followed(disk, dropIns)).type !== "directory") continue;
      for (const file of disk.list(dropIns)) {
        if (file.endsWith(".conf") && !byName.has(file)) byName.set(file, childOf(dropIns, file));
      }
    }
  }
  return [...byName].toSorted(([a], [b]) => (a < b ? -1 : 1)).map(([, path]) => path);
}

function sectionsOf(disk: Disk, path: string): UnitSections {
  const bytes = bytesAt(disk, path);
  if (bytes === undefined) return {};
  const sections = unlessFailure(() => openFile(path, "ini", bytes).meaning() as UnitSections);
  // Whatever systemd makes of a file that we cannot parse, any change to it may matter.
  return sections ?? { "": { unparsed: bytes } };
}
