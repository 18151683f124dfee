// Tells what new packages and accounts brought from what someone else made meanwhile, which must not be overwritten.
import { Failure } from "#model/diagnostic.ts";
import { bytesAt, followed, typeAt, type Disk } from "#model/disk.ts";
import { nameOfGroup } from "#model/intent.ts";
import type { Missing } from "#model/ledger.ts";
import { sameSubstance } from "#model/node.ts";
import { ancestorsOf, childOf, isWithin, nameOf } from "#model/paths.ts";
import { PERMISSION_FIELDS, permissionId, permissionOf, type PermissionField } from "#model/permission.ts";
import { settingId, USER_FIELDS, type Setting } from "#model/setting.ts";
import { pathId, runId } from "#model/step.ts";
import { unitName } from "#model/unit.ts";
import type { Run } from "../../../driver/run.ts";
import { observeDisk } from "../../../path/driver/disk.ts";
import { templateOf } from "../../../service/units/names.ts";
import { linksOf, linksTo } from "../../../service/units/links.ts";
import { skeletonOf } from "../accounts/tools.ts";
import { readSettings } from "../read.ts";
import type { PackageContents } from "./manager.ts";
import { packageManagerOf } from "./managers.ts";
import { unitOfFile } from "./transaction.ts";

/** The id of a thing, and what a plan will see of it as long as nobody changes it. */
type Thing = [id: string, seen: unknown];

/** Files by which a package has the system make or set something. */
const INSTRUCTIONS = /\/(?:sysusers|tmpfiles|sysctl)\.d\/[^/]+\.conf$/;

/** A package manager leaves its own file beside one that it found in the way. */
const SET_ASIDE = [".dpkg-dist", ".rpmnew", ".ucf-dist"];

/** Those of the missing places and accounts that are there now. Whatever is not, only a script that we run can bring. */
export async function thereAlready({ host, intent }: Run): Promise<Set<string>> {
  const missing = intent.stages.flat().flatMap(({ handover }) => handover?.missing ?? []);
  const disk = observeDisk(host.files, host.user.uid);
  const states = await readSettings(
    host,
    missing.flatMap(({ settings }) => settings),
  );
  return new Set([
    ...missing
      .flatMap((each) => [...placesOf(disk, each), ...(each.permissions ?? [])])
      .filter((place) => typeAt(disk, place) !== "absent"),
    ...[...states].flatMap(([id, state]) =>
      state instanceof Failure || state.value !== undefined ? id : [],
    ),
  ]);
}

/** `before` is what `thereAlready` gave when this process began the work, and `users` are those that we made. */
export async function recordBrought(run: Run, before: ReadonlySet<string>, users: string[]): Promise<void> {
  const { host } = run;
  const disk = observeDisk(host.files, host.user.uid);
  // The files are read before the package manager vouches for them, so that a later edit does not pass for its work.
  for (const { handover } of run.intent.stages.flat())
    for (const place of handover?.missing ? placesOf(disk, handover.missing) : [])
      disk.node(followed(disk, place));
  const packages = await packagesOf(run, disk, before);
  const skeletons = await Promise.all(users.map((name) => skeletonOf(host, name)));
  for (const group of run.intent.stages.flat()) {
    const missing = group.handover?.missing;
    if (missing === undefined) continue;
    const isSkeleton = (place: string): boolean => skeletons.some((each) => isCopied(disk, place, each));
    const isBrought = (place: string): boolean =>
      isSkeleton(place) || packages?.broughtPlace(place, [place, ...missing.places]) === true;
    const places = placesOf(disk, missing).filter(isBrought);
    const things: Thing[] = [
      ...places
        .flatMap((place) =>
          [place, followed(disk, place)].filter((each) => each === place || packages?.ships(each)),
        )
        .map((place): Thing => [pathId(place), disk.node(place)]),
      ...(missing.permissions ?? []).filter(isBrought).flatMap((file) => permissionThings(disk, file)),
      ...(packages?.unitThings(missing) ?? []),
      ...(await settingThings(
        run,
        missing.settings.filter((setting) => packages?.broughtSetting(setting)),
      )),
    ];
    const brought = Object.fromEntries(things.map(([id, seen]) => [id, run.fingerprint.value(seen)]));
    if (things.length > 0) await run.record({ event: "brought", group: nameOfGroup(group), brought });
  }
}

/** The places that were missing, and all that is now in an exclusive folder that was. */
function placesOf(disk: Disk, { places, exclusive = [] }: Missing): string[] {
  const inside = (folder: string): string[] =>
    (typeAt(disk, folder) === "directory" ? disk.list(folder) : [])
      .map((name) => childOf(folder, name))
      .flatMap((place) => [place, ...inside(place)]);
  return [...new Set([...places, ...exclusive.flatMap(inside)])];
}

function permissionThings(disk: Disk, file: string): Thing[] {
  const fields = Object.keys(PERMISSION_FIELDS) as PermissionField[];
  return fields.map((field) => [permissionId(file, field), permissionOf(disk.outline(file), field)]);
}

async function packagesOf(
  { host, events }: Run,
  disk: Disk,
  before: ReadonlySet<string>,
): Promise<Packages | undefined> {
  const changes = events.flatMap((event) => (event.event === "packages" ? event.changes : []));
  const names = new Set(changes.flatMap(({ name, action }) => (action === "remove" ? [] : name)));
  if (names.size === 0) return undefined;
  return new Packages(disk, await packageManagerOf(host).contentsOf(host, [...names]), before);
}

/** What the package database says of the packages that an intent has changed. */
class Packages {
  readonly #disk: Disk;
  readonly #before: ReadonlySet<string>;
  readonly #listed: Set<string>;
  readonly #altered: Set<string>;
  /** Every path and name that their scripts and instructions hold. */
  readonly #words: Set<string>;

  constructor(disk: Disk, { files, altered, scripts }: PackageContents, before: ReadonlySet<string>) {
    const placeOf = (path: string): string => (typeAt(disk, path) === "other" ? path : disk.place(path));
    this.#disk = disk;
    this.#before = before;
    this.#listed = new Set(files.map(placeOf));
    this.#altered = new Set(altered.map(placeOf));
    const instructions = files.filter((path) => INSTRUCTIONS.test(path)).map((path) => bytesAt(disk, path));
    const words = [scripts, ...instructions].join("\n").match(/[\w/][\w/.@+-]*/g) ?? [];
    this.#words = new Set(
      words.flatMap((word) => (word.startsWith("/") ? [word, ...ancestorsOf(word)] : word)),
    );
  }

  /** It is one of their files, and holds what they shipped. */
  ships(place: string): boolean {
    return this.#listed.has(place) && !this.#altered.has(place);
  }

  /** No database lists what a script makes. So that must have come while we ran the script, and have its name in it. */
  broughtPlace(path: string, places: readonly string[]): boolean {
    const type = typeAt(this.#disk, path);
    if (type === "absent" || type === "other") return false;
    if (this.ships(followed(this.#disk, path))) return true;
    if (this.#before.has(path) || SET_ASIDE.some((end) => typeAt(this.#disk, path + end) !== "absent"))
      return false;
    // A shipped file with other contents may hold someone's edit, unless a script names that very file.
    if (this.#altered.has(followed(this.#disk, path))) return this.#words.has(path);
    const own = [path, ...ancestorsOf(path)].filter((each) => places.includes(each));
    return own.some((each) => this.#listed.has(each) || this.#words.has(each));
  }

  broughtSetting(setting: Setting): boolean {
    return (
      this.#words.has(setting.name) && (setting.type === "sysctl" || !this.#before.has(settingId(setting)))
    );
  }

  /** That their units run, and the links that enable those. */
  unitThings({ services }: Missing): Thing[] {
    const units = [...this.#listed].flatMap(unitOfFile);
    const isTheirs = (name: string): boolean =>
      [name, ...templateOf(name)].some((each) => units.includes(each));
    const links = [...units, ...services.filter(isTheirs)]
      .flatMap((unit) => [...linksOf(this.#disk, unit).keys(), ...linksTo(this.#disk, unit)])
      .filter((path) => typeAt(this.#disk, path) === "link");
    const aliases = links.map(nameOf);
    const running = services.filter((name) => isTheirs(unitName(name)) || aliases.includes(name));
    return [
      ...links.map((path): Thing => [pathId(this.#disk.place(path)), this.#disk.node(path)]),
      ...running.map((name): Thing => [runId(name), undefined]),
    ];
  }
}

/** The home itself and its parents, or a file in it that is as the skeleton has it. */
function isCopied(
  disk: Disk,
  place: string,
  { home, skeleton }: { home: string; skeleton: string },
): boolean {
  const top = followed(disk, home);
  if (["absent", "other"].includes(typeAt(disk, place))) return false;
  if (isWithin(top, place)) return true;
  return (
    isWithin(place, top) && sameSubstance(disk.node(place), disk.node(skeleton + place.slice(top.length)))
  );
}

async function settingThings({ host }: Run, settings: readonly Setting[]): Promise<Thing[]> {
  const fields = settings.flatMap((setting): Setting[] => {
    if (setting.type === "user") return USER_FIELDS.map((field) => ({ ...setting, field }));
    return [setting.type === "group" ? { ...setting, field: "gid" } : setting];
  });
  return [...(await readSettings(host, fields))].flatMap(([id, state]): Thing[] =>
    state instanceof Failure || state.value === undefined ? [] : [[id, state.value]],
  );
}
