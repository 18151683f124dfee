import type { Mapping } from "#config/documents/document.ts";
import { compact, contentField, octal, readableText } from "#config/documents/write.ts";
import { bytesAt, type Disk } from "#model/disk.ts";
import { ancestorsOf, childOf, isWithin, nameOf, parentOf, STATE_FOLDER } from "#model/paths.ts";
import type { Unit } from "#model/unit.ts";
import { badInput } from "#os/errors.ts";
import { settingOf, unitFilesOf } from "../primitives/service/units/files.ts";
import { UNIT_FOLDER } from "../primitives/service/units/names.ts";
import { linksTo } from "../primitives/service/units/links.ts";
import { tableOf } from "../primitives/setting/driver/accounts/files.ts";
import { inMebibytes, MAX_FILE_BYTES } from "#model/bytes.ts";
import type { Diagnostic } from "#model/diagnostic.ts";
import { describeNode, type Access } from "#model/node.ts";

const MAX_PATHS = 10_000;

export interface Notes {
  errors: Diagnostic[];
  warnings: Diagnostic[];
}

/** Whether other users cannot read the file, because of its own mode or a folder's. */
export function isHidden(disk: Disk, path: string): boolean {
  const place = disk.follow(path);
  const lacks = (each: string, bit: number): boolean => {
    const node = disk.node(each);
    return "mode" in node && (node.mode & bit) === 0;
  };
  return lacks(place, 0o004) || [...ancestorsOf(place)].some((folder) => lacks(folder, 0o001));
}

/** Describes the path if it cannot be declared in a module. */
function objectionTo(path: string): string | undefined {
  if (path === "/") return "the whole machine";
  if (isWithin(path, STATE_FOLDER)) return "Lightfoot's own state";
  // U+FFFD stands for bytes that are not UTF-8.
  return /[\p{Cc}\ufffd]/u.test(path) ? "named with characters that a document cannot hold" : undefined;
}

/** The entries that declare files, folders and links as they are. */
export class PathEntries {
  readonly lists = { directories: [] as Mapping[], files: [] as Mapping[], links: [] as Mapping[] };
  readonly #disk: Disk;
  readonly #notes: Notes;
  readonly #seen = new Set<string>();
  #size = 0;

  constructor(disk: Disk, notes: Notes) {
    this.#disk = disk;
    this.#notes = notes;
  }

  has(path: string): boolean {
    return this.#seen.has(path);
  }

  /** A folder comes with all that is under it. */
  add(path: string, { isNamed = true } = {}): void {
    if (this.#seen.has(path)) return;
    this.#admit(path);
    const what = objectionTo(path);
    const node = what === undefined ? this.#disk.node(path) : ({ type: "other", what } as const);
    if (node.type === "link") {
      this.lists.links.push({ path, target: node.target });
      if (isNamed)
        this.#notes.warnings.push({
          message: `${path} is a link, so what it leads to is declared only if you name that too`,
        });
    } else if (node.type === "file") {
      const sensitive = isHidden(this.#disk, path) || undefined;
      this.lists.files.push(
        compact({ path, ...this.#permissionsOf(node), sensitive, ...contentField(node.bytes) }),
      );
    } else if (node.type === "directory") {
      this.lists.directories.push(compact({ path, ...this.#permissionsOf(node) }));
      for (const name of this.#disk.list(path).toSorted()) this.add(childOf(path, name), { isNamed: false });
    } else if (!isNamed)
      this.#notes.warnings.push({ message: `${path} is left out: it is ${describeNode(node)}` });
    else
      this.#notes.errors.push({
        message: node.type === "absent" ? `${path} does not exist` : `${path} is ${node.what}`,
      });
  }

  #admit(path: string): void {
    const { type, size = 0 } = this.#disk.outline(path);
    this.#size += type === "file" ? size : 0;
    if (this.#seen.add(path).size <= MAX_PATHS && this.#size <= MAX_FILE_BYTES) return;
    const message = `${path} takes the module past ${MAX_PATHS} paths or ${inMebibytes(MAX_FILE_BYTES)}`;
    throw badInput(message, "Name the configuration, and leave out data.");
  }

  /** The owner is left out if it is the current user, who would own a new file anyway. */
  #permissionsOf({ mode, uid, gid }: Access): Mapping {
    const isRoot = this.#disk.self === 0;
    return {
      mode: octal(mode),
      owner: isRoot ? this.#nameOf(uid, "passwd") : undefined,
      group: isRoot ? this.#nameOf(gid, "group") : undefined,
    };
  }

  #nameOf(id: number | undefined, database: string): string | number | undefined {
    if (!id) return undefined;
    const lines = [...tableOf(bytesAt(this.#disk, `/etc/${database}`) ?? "").values()];
    return lines.find((line) => line[2] === String(id))?.[0] ?? id;
  }
}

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
