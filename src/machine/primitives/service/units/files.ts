import { unlessFailure } from "#model/diagnostic.ts";
import { bytesAt, followed, type Disk } from "#model/disk.ts";
import { oncePer } from "#model/once.ts";
import { childOf, isWithin, nameOf, parentOf } from "#model/paths.ts";
import { openFile } from "../../disk/shared-edit.ts";
import { FSTAB, fstabEntryOf, isMount } from "./mounts.ts";
import {
  aliasesWithDropIns,
  dropInNamesOf,
  entryOf,
  GENERATED_FOLDER,
  ownNameOf,
  partsOfName,
  SEARCH_PATH,
  UNIT_FOLDER,
  unitFoldersOn,
} from "./names.ts";

/** Where Lightfoot links its own units, to have them started at boot. */
export const BOOT_LINK_FOLDER = `${UNIT_FOLDER}/multi-user.target.wants`;

const UNIT_NAME = /^[^/]+\.(service|socket|timer|path|mount|automount|swap|target|slice)$/;
const DROP_IN = /^[^.].*\.conf$/s;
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
  const fragment = isMount(unit) ? fragmentOfMount(disk, unit) : entryOf(disk, unit);
  const reached = fragment === undefined ? undefined : followed(disk, fragment);
  const node = reached === undefined || reached === "/dev/null" ? undefined : disk.node(reached);
  const masked = reached === "/dev/null" || (node?.type === "file" && node.bytes === "");
  const own = fragment === undefined || masked || node?.type !== "file" ? [] : [fragment];
  const paths = [...own, ...dropInsOf(disk, unit)];
  const sections = paths.map((path) =>
    path === FSTAB ? (fstabEntryOf(disk, unit) ?? {}) : sectionsOf(disk, path),
  );
  return { fragment: own[0], masked, paths, sections };
}

/** systemd makes a file from a line of fstab at each daemon-reload. So the line counts, and not the file that is there now. */
function fragmentOfMount(disk: Disk, unit: string): string | undefined {
  const generated = childOf(GENERATED_FOLDER, unit);
  const isFromFstab = sectionsOf(disk, generated).Unit?.SourcePath === FSTAB;
  const entry = entryOf(disk, unit, isFromFstab ? generated : undefined);
  const wins = entry && SEARCH_PATH.indexOf(parentOf(entry)) < SEARCH_PATH.indexOf(GENERATED_FOLDER);
  return wins || !fstabEntryOf(disk, unit) ? entry : FSTAB;
}

/** The unit, template or prefix that a file or a drop-in in systemd's folders is named for. */
export function unitNamedBy(place: string): string | undefined {
  const folder = parentOf(place);
  if (SEARCH_PATH.includes(folder)) return UNIT_NAME.exec(nameOf(place))?.[0];
  if (!SEARCH_PATH.includes(parentOf(folder)) || !folder.endsWith(".d")) return undefined;
  return UNIT_NAME.exec(nameOf(folder).slice(0, -".d".length))?.[0];
}

/** Whether a change at this place needs a daemon-reload. */
export function concernsSystemd(place: string): boolean {
  if (!place.includes("/systemd/")) return place === FSTAB;
  return SEARCH_PATH.some((folder) => isWithin(place, folder)) || MANAGER_SETTINGS.test(place);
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

/** Of the files with one name, the first that systemd finds counts. Those for all units of a type come last. */
function dropInsOf(disk: Disk, unit: string): string[] {
  const own = ownNameOf(disk, unit);
  const groups = [...[own, ...aliasesWithDropIns(disk, own)].map(dropInNamesOf), [partsOfName(own).type]];
  const folders = groups.flatMap((names) =>
    unitFoldersOn(disk).flatMap((folder) => names.map((name) => childOf(folder, `${name}.d`))),
  );
  const byName = new Map<string, string>();
  for (const folder of folders) {
    if (disk.outline(followed(disk, folder)).type !== "directory") continue;
    for (const file of disk.list(folder))
      if (DROP_IN.test(file) && !byName.has(file)) byName.set(file, childOf(folder, file));
  }
  return [...byName].toSorted(([a], [b]) => (a < b ? -1 : 1)).map(([, path]) => path);
}

function sectionsOf(disk: Disk, path: string): UnitSections {
  const bytes = bytesAt(disk, path);
  if (bytes === undefined) return {};
  const sections = unlessFailure(() => openFile(path, "ini/systemd", bytes).meaning() as UnitSections);
  // Whatever systemd makes of a file that we cannot parse, any change to it may matter.
  return sections ?? { "": { unparsed: bytes } };
}
