import {
  covers,
  isSamePlace,
  reloadsByKey,
  specificityOf,
  type ProgramRead,
} from "#config/programs/program.ts";
import { inferFormat, startsWith, syntaxOf } from "#formats/index.ts";
import { must } from "#model/bug.ts";
import { REACTIONS, type Reaction, type Read } from "#model/consumer.ts";
import { followed, typeAt, type Disk } from "#model/disk.ts";
import type { Fingerprinter } from "#model/fingerprint.ts";
import { bytesOf } from "#model/node.ts";
import { formatOf, type Syntax } from "#model/part.ts";
import { isWithin } from "#model/paths.ts";
import { environmentFilesOf } from "../../primitives/service/units/environment.ts";
import { definitionOf, unitFilesOf } from "../../primitives/service/units/files.ts";
import { isMount, mountSettingsOf } from "../../primitives/service/units/mounts.ts";
import type { Artifacts } from "./artifacts.ts";
import { filesRead } from "./files-read.ts";
import type { Reader } from "./readers.ts";
import { readsOfUnit, treeInputs } from "./tree-inputs.ts";
import { fingerprinted, valuesIn } from "./values.ts";

/** The id of a unit's own definition. */
export const UNIT_INPUT = "unit";

/** One value that a consumer uses. */
export interface Input {
  /** The path that the consumer opens, and where that leads. A unit's definition has several. */
  paths: string[];
  places: string[];
  /** For people: the key, or the path. */
  label: string;
  /** Where it is one key of the file. */
  key?: string[];
  /** The name by which a known program has that key. */
  setting?: string;
  /** A known program does not take it at a reload. */
  isReadAtStart?: boolean;
  /** Keys of the file that are inputs of their own. */
  without?: string[][];
  reaction: Reaction;
  /** A container mounts the file on its own. */
  isPinned?: boolean;
  /** Where we learned that the consumer reads it. */
  source: ReadSource;
  /** For a part of an artifact's tree, whose place is the top of that tree: whether it takes in this place. */
  covers?: (place: string) => boolean;
  fingerprint: () => string;
  /** Its fingerprints in the syntaxes that the ledger may have recorded it in, before its own was known. */
  formerFingerprints?(): string[];
}

/** Stands for the keys of a file that does not parse. */
const UNKNOWN_KEYS = "UNKNOWN";

type ReadSource = "discovered" | "declared" | "former" | "program" | "unit";
export type SourcedRead = ProgramRead & { source: ReadSource };

interface FileRead {
  path: string;
  place: string;
  reads: SourcedRead[];
}

export interface Reading {
  disk: Disk;
  artifacts: Artifacts;
  fingerprint: Fingerprinter;
  ours: ReadonlySet<string>;
  /** By place: the format in which it is edited. */
  formats: ReadonlyMap<string, Syntax>;
}

/** All that the consumer uses, by ids that the ledger stores. What is absent is left out. */
export function inputsOf(reader: Reader, reading: Reading): Map<string, Input> {
  const inputs = new Map<string, Input>();
  const covered = new Map<string, FileRead>();
  const reads = [...readsOf(reader, reading.disk), ...readsOfUnit(reader, reading.artifacts)];
  const linked: SourcedRead[] = [];
  for (const read of reads) {
    const { files, unlisted, links = [] } = filesRead(reading.disk, read, reading.ours);
    for (const path of links) linked.push({ ...read, path, names: undefined, mounted: undefined });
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
  for (const [id, input] of treeInputs(reader, reading, [...reads, ...linked].toSorted(byPrecedence)))
    if (!inputs.has(id)) inputs.set(id, input);
  for (const [id, input] of definitionInputs(reader, reading)) inputs.set(id, input);
  return inputs;
}

export function readsOf(
  { consumer, former, program, unit, discovered = [] }: Reader,
  disk: Disk,
): SourcedRead[] {
  const from = (source: ReadSource, reads: readonly ProgramRead[]): SourcedRead[] =>
    reads.map((read) => ({ ...read, source }));
  const environment = consumer.type === "unit" ? environmentFilesOf(disk, consumer.name, unit) : [];
  return [
    ...from("declared", consumer.reads),
    ...from("former", former),
    ...from(
      "discovered",
      discovered.map(({ path, onChange }): Read => ({ path, onChange })),
    ),
    ...from("program", program?.reads ?? []),
    ...from(
      "unit",
      environment.map((path): Read => ({ path, onChange: "restart", format: "env" })),
    ),
  ];
}

/** Whether the consumer would miss a file that is gone from the place, or would go through a link that is there. */
export function looksAt(reader: Reader, disk: Disk, place: string): boolean {
  return reactionAt(reader, disk, place) !== "none";
}

export function reactionAt(reader: Reader, disk: Disk, place: string): Reaction {
  return readAt(readsOf(reader, disk), disk, place)?.onChange ?? "none";
}

/** Whether the consumer's known program reads the place, whatever a change needs and whatever a module declares. */
export function isReadByProgram({ program }: Reader, disk: Disk, place: string): boolean {
  const first = readAt(
    (program?.reads ?? []).map((read) => ({ ...read, source: "program" })),
    disk,
    place,
  );
  return first !== undefined && !first.ignored;
}

function readAt(reads: readonly SourcedRead[], disk: Disk, place: string): SourcedRead | undefined {
  const concerns = (read: SourcedRead): boolean =>
    isWithin(read.path, place) || covers(read, place) || covers(read, place, followed(disk, read.path));
  return reads.filter(concerns).toSorted(byPrecedence)[0];
}

/** A declared read wins over a known program's, then the longer path, and then the stronger reaction. */
function byPrecedence(a: SourcedRead, b: SourcedRead): number {
  const rank = ({ source }: SourcedRead): number =>
    ["declared", "discovered", "unit", "program", "former"].indexOf(source);
  return (
    rank(a) - rank(b) || specificityOf(b) - specificityOf(a) || strength(b.onChange) - strength(a.onChange)
  );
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
  const peers = [first, ...others.filter((read) => read.source === first.source && isSamePlace(read, first))];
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
  const known = readsThatCount(reads.filter(({ source }) => source === "program"));
  const declared = reads.find((read) => read.dialect) ?? reads.find((read) => read.format) ?? {};
  const format = syntaxOf(path, declared, reading.formats.get(place)) ?? inferFormat(place);
  const values = valuesIn(() => bytesOf(reading.disk.node(place)), format, reading.fingerprint);

  // A container keeps the inode of a file that it mounts. If anyone has replaced the file, no signal shows it the new one.
  const isPinned =
    reader.consumer.type === "container" && reads.some((read) => read.mounted && read.path === path);
  const knownKeys = known.keyed.flatMap((read) =>
    (read.keys ?? []).map((key) => ({ key: values.pathOf(key), read })),
  );
  const needOfProgram = (key: string[] | undefined): Reaction | undefined =>
    knownKeys.find((each) => key && each.key && startsWith(key, each.key))?.read.onChange ??
    (key && known.rest?.byKey?.(key, reader.answers)) ??
    known.rest?.onChange;
  const add = (
    id: string,
    { source, onChange }: SourcedRead,
    fields: Pick<Input, "label" | "key" | "setting" | "without" | "fingerprint" | "formerFingerprints">,
  ): void => {
    if (inputs.has(id)) return;
    const need = needOfProgram(fields.key);
    const asked = source === "program" ? (need ?? onChange) : onChange;
    // A reload that goes key by key knows nothing of a file that is not the program's own.
    const isMissed = need === undefined ? reloadsByKey(reader.program) : need === "restart";
    const reaction = asked === "reload" && (isPinned || isMissed) ? "restart" : asked;
    const isReadAtStart =
      need === "restart" && (source === "program" ? fields.key !== undefined : asked === "reload");
    inputs.set(id, { paths: [path], places: [place], reaction, isPinned, isReadAtStart, source, ...fields });
  };
  // A declared reload cannot load what the program reads only at start, so it is split as the program's own reads are.
  const isSplit = rest !== undefined && (rest.source === "program" || rest.onChange === "reload");
  const more = isSplit && rest.source !== "program" ? known.keyed.map(({ keys }) => ({ ...rest, keys })) : [];
  const without: string[][] = [];
  for (const read of [...keyed, ...more]) {
    for (const spelling of read.keys ?? []) {
      const key = values.pathOf(spelling);
      const label = typeof spelling === "string" ? spelling : spelling.join(".");
      if (key) without.push(key);
      const setting = format && formatOf(format) === "ini" ? key?.at(-1) : key?.[0];
      add(`${path}#${label}`, read, {
        label,
        key,
        setting,
        ...fingerprinted(values, (each) => each.key(key)),
      });
    }
  }
  if (rest === undefined) return;
  const remainder = values.without(without);
  const keys = isSplit && known.rest?.byKey ? remainder.settings() : undefined;
  const setting = isSplit && known.rest?.byKey ? UNKNOWN_KEYS : undefined;
  if (!keys)
    add(path, rest, { label: path, setting, without, ...fingerprinted(remainder, (each) => each.whole()) });
  for (const key of keys ?? []) {
    const label = key.join(".");
    add(`${path}#${label}`, rest, {
      label,
      key,
      setting: key.at(-1),
      without,
      ...fingerprinted(remainder, (each) => each.key(key)),
    });
  }
}

/** Targets and slices have no process, and take their new settings from the daemon-reload. */
function definitionInputs({ consumer }: Reader, { disk, fingerprint }: Reading): [string, Input][] {
  if (consumer.type !== "unit" || /\.(target|slice|scope|device)$/.test(consumer.name)) return [];
  const files = unitFilesOf(disk, consumer.name);
  // A unit file that a declared read covers is left to that read.
  const isUnnamed = (path: string): boolean => !consumer.reads.some((read) => isWithin(path, read.path));
  const paths = files.paths.filter(isUnnamed);
  const definition = definitionOf(
    files.sections.filter((_, index) => isUnnamed(must(files.paths[index], "a unit file's path"))),
  );
  const settings = isMount(consumer.name)
    ? mountSettingsOf(definition)
    : [{ name: "", value: definition, reaction: "restart" as const }];
  return settings.map(({ name, value, reaction }) => [
    name === "" ? UNIT_INPUT : `${UNIT_INPUT}#${name}`,
    {
      paths,
      places: paths.map((path) => followed(disk, path)),
      label: `its ${name || "unit"}`,
      reaction,
      source: "unit",
      fingerprint: () => fingerprint.value(value),
    },
  ]);
}
