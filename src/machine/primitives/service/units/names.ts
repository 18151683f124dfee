// The names by which systemd finds a unit's files: its own, its template's, its prefixes and its aliases.
import { followed, typeAt, type Disk } from "#model/disk.ts";
import { oncePer } from "#model/once.ts";
import { childOf, nameOf, parentOf } from "#model/paths.ts";
import { isTemplate, UNIT_SUFFIX } from "#model/unit.ts";

export const UNIT_FOLDER = "/etc/systemd/system";

export const GENERATED_FOLDER = "/run/systemd/generator";

/** Where systemd looks for units, the first winning. */
export const SEARCH_PATH = [
  "/etc/systemd/system.control",
  "/run/systemd/system.control",
  "/run/systemd/transient",
  "/run/systemd/generator.early",
  UNIT_FOLDER,
  "/run/systemd/system",
  GENERATED_FOLDER,
  "/usr/local/lib/systemd/system",
  "/lib/systemd/system",
  "/usr/lib/systemd/system",
  "/run/systemd/generator.late",
];

export const unitFoldersOn = oncePer((disk: Disk) =>
  SEARCH_PATH.filter((folder) => disk.outline(disk.follow(folder)).type === "directory"),
);

/** `PREFIX@INSTANCE.TYPE`, whose stem is all but the type. */
export function partsOfName(unit: string): { stem: string; prefix: string; instance: string; type: string } {
  const stem = unit.slice(0, unit.lastIndexOf("."));
  const [, prefix = "", instance = ""] = /^([^@]*)@?(.*)$/.exec(stem) ?? [];
  return { stem, prefix, instance, type: unit.slice(stem.length + 1) };
}

/** `getty@.service` for `getty@tty1.service`, and nothing for a unit that is no instance. */
export function templateOf(unit: string): string[] {
  return /@[^@]+\.[a-z]+$/.test(unit) ? [unit.replace(/@.*(?=\.[a-z]+$)/, "@")] : [];
}

/** The names whose `.d` folders count for the unit, in systemd's order. `a-b.service` has those of `a-.service` too. */
export function dropInNamesOf(unit: string): string[] {
  const { prefix, instance, type } = partsOfName(unit);
  const shorter = /^.+-(?=.)/.exec(prefix)?.[0];
  const above = shorter === undefined ? [] : [`${shorter}${instance && `@${instance}`}.${type}`];
  return [...new Set([unit, ...[...templateOf(unit), ...above].flatMap(dropInNamesOf)])];
}

/** The file or link that systemd finds for the name, or else for its template. */
export function entryOf(disk: Disk, unit: string, except?: string): string | undefined {
  return [unit, ...templateOf(unit)]
    .flatMap((name) => unitFoldersOn(disk).map((folder) => childOf(folder, name)))
    .find((path) => path !== except && disk.outline(path).type !== "absent");
}

/** Resolves an alias, which is a link to a unit of another name in one of systemd's folders. */
export function ownNameOf(disk: Disk, unit: string): string {
  const entry = entryOf(disk, unit);
  if (entry === undefined || typeAt(disk, entry) !== "link") return unit;
  const target = followed(disk, entry);
  const isAlias = unitFoldersOn(disk).some((folder) => disk.follow(folder) === parentOf(target));
  return isAlias && UNIT_SUFFIX.test(target) ? withInstanceOf(unit, nameOf(target)) : unit;
}

function withInstanceOf(unit: string, name: string): string {
  return isTemplate(name) ? name.replace("@", () => `@${partsOfName(unit).instance}`) : name;
}

/** The unit's other names, as far as they can matter. */
export function aliasesWithDropIns(disk: Disk, unit: string): string[] {
  return possibleAliasesOn(disk)
    .map((name) => withInstanceOf(unit, name))
    .filter((name) => name !== unit && ownNameOf(disk, name) === unit);
}

/** There are hundreds of units, so only those with a folder of drop-ins are looked at. */
const possibleAliasesOn = oncePer((disk: Disk) => {
  const names = new Set(unitFoldersOn(disk).flatMap((folder) => disk.list(folder)));
  const withDropIns = new Set([...names].flatMap((name) => (name.endsWith(".d") ? name.slice(0, -2) : [])));
  return [...new Set([...withDropIns, ...names])]
    .filter((name) => UNIT_SUFFIX.test(name) && dropInNamesOf(name).some((each) => withDropIns.has(each)))
    .filter((name) => ownNameOf(disk, name) !== name)
    .toSorted();
});
