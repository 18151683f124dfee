// What packages and names suggest of the files that a service reads.
import { followed, typeAt, type Disk } from "#model/disk.ts";
import { groupBy } from "#model/group-by.ts";
import { childOf, nameOf, parentOf } from "#model/paths.ts";
import type { PackageFiles, RunningService, Usage } from "../../primitives/input.ts";
import { partsOfName } from "../../primitives/service/units/names.ts";
import type { Clue } from "./clue.ts";
import { entryOf, isUnread, NAMING_FOLDERS, stemOf } from "./conventions.ts";
import { unitFileNameOf } from "./services.ts";

/** A package that holds the files of its source's other packages, and no program of its own. */
const COMPANION = /^(?!lib).*-(?:common|config|configuration|conf|cfg|data|base|core|runtime|filesystem)$/;
const TOOLS = /-(?:clients?|tools|utils|cli)$/;
const SHORTEST_NAME = 3;

export class PackageClues {
  readonly #disk: Disk;
  readonly #bySource: Map<string, PackageFiles[]>;
  /** By path, and for a unit or an init script also by the name of the unit's file. */
  readonly #owners = new Map<string, PackageFiles[]>();
  readonly #withService = new Set<PackageFiles>();
  /** The entries of the naming folders, with those that are about to be made. */
  readonly #byStem: Map<string, string[]>;

  constructor(disk: Disk, { packages, places }: Usage) {
    this.#disk = disk;
    this.#bySource = groupBy(packages, ({ source }) => source);
    for (const owner of packages) {
      for (const path of owner.paths) {
        const unit = /\/systemd\/system\/([^/]+)\.service$|\/init\.d\/([^/]+)$/.exec(path);
        if (unit) this.#withService.add(owner);
        const key = unit ? `${unit[1] ?? unit[2]}.service` : withoutUsr(path);
        const known = this.#owners.get(key);
        if (known) known.push(owner);
        else this.#owners.set(key, [owner]);
      }
    }
    const entries = new Set([
      ...NAMING_FOLDERS.flatMap((folder) => disk.list(folder).map((name) => childOf(folder, name))),
      ...places.flatMap((place) => entryOf(place) ?? []),
    ]);
    this.#byStem = groupBy(entries, (path) => stemOf(nameOf(path)));
  }

  /** `isConfigured` where someone has said which files it reads, on its command line or in a module. */
  cluesOf(service: RunningService, { isConfigured }: { isConfigured: boolean }): Clue[] {
    const { prefix } = partsOfName(service.name);
    const ofUnit = this.#ownersOf(unitFileNameOf(service.name));
    if (ofUnit.some(({ source }) => source === "systemd")) return this.#cluesOfSystemd(service, ofUnit);
    // Someone's own unit may run a package's program on other files than the package's.
    if (ofUnit.length === 0 && isConfigured) return [];
    const own = [...new Set([...ofUnit, ...service.programs.flatMap((path) => this.#ownersOf(path))])];
    const companions = own
      .flatMap(({ source }) => this.#bySource.get(source) ?? [])
      .filter((each) => COMPANION.test(each.name));
    const family = [...new Set([...own, ...companions])];
    const names = [
      ...service.programs.map(nameOf),
      ...(ofUnit.length > 0 ? [prefix, ...own.flatMap(({ name, source }) => [name, source])] : []),
    ];
    const clues = [
      ...family.flatMap((owner) => this.#cluesOfPackage(owner, family, names)),
      ...[...new Set(names.map(stemOf))]
        .flatMap((stem) => this.#byStem.get(stem) ?? [])
        .filter((path) => this.#ownersOf(path).every((owner) => this.#isPartOf(owner, family)))
        .map((path) => this.#clue(path, `${path} is named for it`, family)),
    ];
    // A package's one-off units do all sorts of chores, and few of them load its configuration.
    return service.isDaemon ? clues : clues.filter(({ path }) => isNamedFor(path, [prefix]));
  }

  /** systemd's own daemons share packages, and each has files of its name: `logind.conf`, `network`. */
  #cluesOfSystemd({ name, isDaemon }: RunningService, owners: PackageFiles[]): Clue[] {
    const daemon = /^systemd-(\w+)d\.service$/.exec(name)?.[1];
    if (daemon === undefined || !isDaemon) return [];
    const paths = [
      ...["d.conf", "d.conf.d", ""].map((ending) => `/etc/systemd/${daemon}${ending}`),
      ...owners.flatMap((owner) => owner.paths.filter((path) => path === `/etc/${daemon}`)),
    ];
    return paths.map((path) => this.#clue(path, `${path} is named for it`, owners));
  }

  /** A package also has files in other programs' folders, such as a plug-in for a monitor. Those are left out. */
  #cluesOfPackage(owner: PackageFiles, family: PackageFiles[], names: string[]): Clue[] {
    const paths = new Set<string>();
    for (const path of owner.paths) {
      const entry = entryOf(path);
      if (entry === undefined || NAMING_FOLDERS.includes(entry) || isUnread(path)) continue;
      if (paths.has(entry) || isNamedFor(entry, names)) paths.add(entry);
      else if (entry.endsWith(".d") || ![path, parentOf(path)].includes(entry) || this.#isFolder(path))
        continue;
      else paths.add(this.#ownersOf(entry).every(({ source }) => source === owner.source) ? entry : path);
    }
    return Array.from(paths, (path) => this.#clue(path, `its package ${owner.name} owns ${path}`, family));
  }

  #clue(path: string, evidence: string, family: PackageFiles[]): Clue {
    // A folder may be shared with another daemon or a client, whose own files lie at its top.
    const accepts = (file: string): boolean => {
      const owners = parentOf(file) === path ? this.#ownersOf(file) : [];
      return owners.length === 0 || owners.some((owner) => this.#isPartOf(owner, family));
    };
    return { path, evidence, within: { evidence, accepts }, strength: "likely" };
  }

  /** Whether it is one of the family's packages, or a plug-in for one. */
  #isPartOf(owner: PackageFiles, family: PackageFiles[]): boolean {
    if (family.includes(owner)) return true;
    const isPlugIn = family.some(({ source }) => owner.name.startsWith(`${source}-`));
    return isPlugIn && !this.#withService.has(owner) && !TOOLS.test(owner.name);
  }

  #ownersOf(path: string): PackageFiles[] {
    return this.#owners.get(withoutUsr(path)) ?? [];
  }

  #isFolder(path: string): boolean {
    return typeAt(this.#disk, followed(this.#disk, path)) === "directory";
  }
}

/** As /etc/bind is for bind9, and /etc/ldap for openldap. */
function isNamedFor(entry: string, names: readonly string[]): boolean {
  const stem = stemOf(nameOf(entry));
  return stem.length >= SHORTEST_NAME && names.some((name) => name.toLowerCase().includes(stem));
}

/** /bin and /usr/bin are one folder on most systems. */
function withoutUsr(path: string): string {
  return path.replace(/^\/usr(?=\/(s?bin|lib)\/)/, "");
}
