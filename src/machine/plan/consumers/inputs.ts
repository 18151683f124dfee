import type { ProgramRead } from "#config/programs/program.ts";
import { inferFormat, syntaxOf } from "#formats/index.ts";
import { must } from "#model/bug.ts";
import { MAX_FILE_BYTES } from "#model/bytes.ts";
import { REACTIONS, type Reaction, type Read } from "#model/consumer.ts";
import { followed, typeAt, type Disk } from "#model/disk.ts";
import type { Fingerprinter } from "#model/fingerprint.ts";
import { bytesOf } from "#model/node.ts";
import type { Syntax } from "#model/part.ts";
import { childOf, isWithin, nameOf } from "#model/paths.ts";
import { environmentFilesOf } from "../../primitives/service/units/environment.ts";
import { definitionOf, unitFilesOf } from "../../primitives/service/units/files.ts";
import type { Reader } from "./readers.ts";
import { valuesIn } from "./values.ts";

/** One value that a consumer uses. */
export interface Input {
  /** The path that the consumer opens, and where that leads. A unit's definition has several. */
  paths: string[];
  places: string[];
  /** For people: the key, or the path. */
  label: string;
  /** Where it is one key of the file. */
  key?: string[];
  /** Keys of the file that are inputs of their own. */
  without?: string[][];
  reaction: Reaction;
  /** A container mounts the file on its own. */
  isPinned?: boolean;
  /** Where we learned that the consumer reads it. */
  source: ReadSource;
  fingerprint(): string;
}

type ReadSource = "declared" | "former" | "program" | "unit";
type SourcedRead = ProgramRead & { source: ReadSource };

interface FileRead {
  path: string;
  place: string;
  reads: SourcedRead[];
}

export interface Reading {
  disk: Disk;
  fingerprint: Fingerprinter;
  ours: ReadonlySet<string>;
  /** By place: the format in which it is edited. */
  formats: ReadonlyMap<string, Syntax>;
}

/** All that the consumer uses, by ids that the ledger stores. What is absent is left out. */
export function inputsOf(reader: Reader, reading: Reading): Map<string, Input> {
  const inputs = new Map<string, Input>();
  const covered = new Map<string, FileRead>();
  for (const read of readsOf(reader, reading.disk)) {
    const { files, unlisted } = filesRead(reading.disk, read, reading.ours);
    for (const [path, place] of files) {
      const known = covered.get(path);
      if (known) known.reads.push(read);
      else covered.set(path, { path, place, reads: [read] });
    }
    if (unlisted !== undefined && unlisted !== read.path && read.onChange !== "none") {
      // The folder's contents are unknown, but we can tell when a link starts to lead to another folder.
      const moved = { paths: [read.path], places: [unlisted], label: read.path, source: read.source };
      inputs.set(`${read.path}/`, {
        ...moved,
        // A container keeps the folder that the link led to when it started, whatever signal it gets.
        reaction: read.mounted ? strongestOf([read.onChange, "restart"]) : read.onChange,
        fingerprint: () => reading.fingerprint.text(unlisted),
      });
    }
  }
  for (const file of covered.values()) addFile(inputs, reading, reader, file);
  const definition = definitionInput(reader, reading);
  if (definition) inputs.set("unit", definition);
  return inputs;
}

function readsOf({ consumer, former, program, unit }: Reader, disk: Disk): SourcedRead[] {
  const from = (source: ReadSource, reads: readonly ProgramRead[]): SourcedRead[] =>
    reads.map((read) => ({ ...read, source }));
  const environment = consumer.type === "unit" ? environmentFilesOf(disk, consumer.name, unit) : [];
  return [
    ...from("declared", consumer.reads),
    ...from("former", former),
    ...from("program", program?.reads ?? []),
    ...from(
      "unit",
      environment.map((path): Read => ({ path, onChange: "restart", format: "env" })),
    ),
  ];
}

/** Whether the consumer would miss a file that is gone from the place, or would go through a link that is there. */
export function looksAt(reader: Reader, disk: Disk, place: string): boolean {
  const [first] = readsOf(reader, disk)
    .filter(
      ({ path }) => isWithin(path, place) || isWithin(place, path) || isWithin(place, followed(disk, path)),
    )
    .toSorted(byPrecedence);
  return first !== undefined && first.onChange !== "none";
}

/** A declared read wins over a known program's, then the longer path, and then the stronger reaction. */
function byPrecedence(a: SourcedRead, b: SourcedRead): number {
  const rank = ({ source }: SourcedRead): number => ["declared", "former", "unit", "program"].indexOf(source);
  return rank(a) - rank(b) || b.path.length - a.path.length || strength(b.onChange) - strength(a.onChange);
}

export function strength(reaction: Reaction): number {
  return REACTIONS.indexOf(reaction);
}

export function strongestOf(reactions: readonly Reaction[]): Reaction {
  return reactions.toSorted((a, b) => strength(b) - strength(a))[0] ?? "none";
}

/** The reads of single keys that count for a file, and the read that covers the `rest` of it, if there is one. */
function readsThatCount(reads: readonly SourcedRead[]): { keyed: SourcedRead[]; rest?: SourcedRead } {
  const [first, ...others] = reads.toSorted(byPrecedence);
  if (first === undefined) return { keyed: [] };
  const peers = [first, ...others.filter((read) => read.source === first.source && read.path === first.path)];
  const leavesRest = first.source !== "program" && peers.every((read) => read.keys);
  const counting = leavesRest ? [...peers, ...others.filter((read) => read.source === "program")] : peers;
  return { keyed: counting.filter((read) => read.keys), rest: counting.find((read) => !read.keys) };
}

function addFile(
  inputs: Map<string, Input>,
  reading: Reading,
  reader: Reader,
  { path, place, reads }: FileRead,
): void {
  if (typeAt(reading.disk, place) !== "file") return;
  const { keyed, rest } = readsThatCount(reads);
  const declared = reads.find((read) => read.dialect) ?? reads.find((read) => read.format) ?? {};
  const format = syntaxOf(path, declared, reading.formats.get(place)) ?? inferFormat(place);
  const values = valuesIn(() => bytesOf(reading.disk.node(place)), format, reading.fingerprint);

  // A container keeps the inode of a file that it mounts. If anyone has replaced the file, no signal shows it the new one.
  const isPinned =
    reader.consumer.type === "container" && reads.some((read) => read.mounted && read.path === path);
  const add = (
    id: string,
    { source }: SourcedRead,
    asked: Reaction,
    fields: Pick<Input, "label" | "key" | "without" | "fingerprint">,
  ): void => {
    const reaction = isPinned && asked === "reload" ? "restart" : asked;
    if (!inputs.has(id))
      inputs.set(id, { paths: [path], places: [place], reaction, isPinned, source, ...fields });
  };
  const without: string[][] = [];
  for (const read of keyed) {
    for (const spelling of read.keys ?? []) {
      const key = values.pathOf(spelling);
      const label = typeof spelling === "string" ? spelling : spelling.join(".");
      if (key) without.push(key);
      add(`${path}#${label}`, read, read.onChange, { label, key, fingerprint: () => values.key(key) });
    }
  }
  if (rest === undefined) return;
  const remainder = values.without(without);
  const keys = rest.byKey && remainder.topKeys();
  if (!keys) add(path, rest, rest.onChange, { label: path, without, fingerprint: () => remainder.whole() });
  for (const key of keys ?? []) {
    add(`${path}#${key}`, rest, rest.byKey?.(key) ?? rest.onChange, {
      label: key,
      key: [key],
      without,
      fingerprint: () => remainder.key([key]),
    });
  }
}

/** Targets and slices have no process, and take their new settings from the daemon-reload. */
function definitionInput({ consumer, former }: Reader, { disk, fingerprint }: Reading): Input | undefined {
  if (consumer.type !== "unit" || /\.(target|slice|scope|device)$/.test(consumer.name)) return undefined;
  const files = unitFilesOf(disk, consumer.name);
  // A unit file that a declared read covers is left to that read.
  const isUnnamed = (path: string): boolean =>
    ![...consumer.reads, ...former].some((read) => isWithin(path, read.path));
  const paths = files.paths.filter(isUnnamed);
  const definition = definitionOf(
    files.sections.filter((_, index) => isUnnamed(must(files.paths[index], "a unit file's path"))),
  );
  return {
    paths,
    places: paths.map((path) => followed(disk, path)),
    label: "its unit",
    reaction: "restart",
    source: "unit",
    fingerprint: () => fingerprint.value(definition),
  };
}

/** In a larger folder, only the files that we manage are looked at. */
const MAX_ENTRIES = 20_000;
const MAX_BYTES = 256 * 1024 * 1024;
const MAX_DEPTH = 32;

interface Covered {
  /** By the path that the consumer opens: the place that it reaches. */
  files: Map<string, string>;
  /** The folder that it reaches, where that was not looked through. */
  unlisted?: string;
}

/** `ours` are the places that we manage. */
function filesRead(disk: Disk, { path, mounted }: Read, ours: Iterable<string>): Covered {
  const reached = followed(disk, path);
  const type = typeAt(disk, reached);
  if (type !== "directory" && type !== "absent") return { files: new Map([[path, reached]]) };
  const files = new Map<string, string>();
  if (
    type === "absent" ||
    (!mounted && walk(disk, path, reached, files, { entries: MAX_ENTRIES, bytes: MAX_BYTES }, []))
  )
    return { files };
  files.clear();
  for (const place of ours) {
    if (!isWithin(place, reached) || place === reached) continue;
    const inside = place.slice(reached === "/" ? 1 : reached.length + 1);
    files.set(childOf(path, inside), followed(disk, place));
  }
  return { files, unlisted: reached };
}

/** Collects the files under a folder. Returns false if there are too many, or they are too large. */
function walk(
  disk: Disk,
  path: string,
  folder: string,
  files: Map<string, string>,
  budget: { entries: number; bytes: number },
  above: readonly string[],
): boolean {
  if (above.includes(folder) || above.length > MAX_DEPTH) return true;
  const names = disk.list(folder);
  if ((budget.entries -= names.length) < 0) return false;
  for (const name of names) {
    const reached = followed(disk, childOf(folder, name));
    const type = nameOf(reached).startsWith(".lightfoot-") ? "absent" : typeAt(disk, reached);
    if (type === "file") {
      files.set(childOf(path, name), reached);
      const { size = 0 } = disk.outline(reached);
      // A file past the limit on one is never read.
      if (size <= MAX_FILE_BYTES && (budget.bytes -= size) < 0) return false;
    }
    if (type === "directory" && !walk(disk, childOf(path, name), reached, files, budget, [...above, folder]))
      return false;
  }
  return true;
}
