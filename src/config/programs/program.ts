// A Program document as it applies to one unit.
import type { Argv } from "#model/claim.ts";
import type { Reaction, Read } from "#model/consumer.ts";
import { isWithin, nameOf, parentOf } from "#model/paths.ts";
import { plainKey, type Answers, type NamedProgram, type ProgramSpec } from "#model/program.ts";
import { unitName } from "#model/unit.ts";
import { filled, placeholdersIn, valuesMatching, type Vars } from "./patterns.ts";

export interface Program extends Omit<ProgramSpec, "units" | "reads" | "ignores"> {
  name: string;
  /** For each file, the most specific read that covers it counts. */
  reads: ProgramRead[];
}

export interface ProgramRead extends Read {
  /** Only the files directly in the folder whose names match this count. */
  names?: string;
  /** Each key counts on its own, and needs this. A key of an ini file comes after its section. */
  byKey?: (key: readonly string[], answers?: Answers) => Reaction;
  /** The program does not read it, although it is inside a folder that it reads. */
  ignored?: boolean;
  /** Other programs read it too, so a change to it says nothing of whether this one is installed. */
  shared?: boolean;
}

/** The patterns of the program's units, each with the values that it gives to placeholders. */
export function unitsOf({ units = [] }: ProgramSpec): { name: string; vars: Vars }[] {
  return units.map((unit) =>
    typeof unit === "string"
      ? { name: unitName(unit), vars: {} }
      : { vars: {}, ...unit, name: unitName(unit.name) },
  );
}

/** Undefined if the unit is not one of its. A program with no units is asked for with none. */
export function programFor({ name, spec }: NamedProgram, unit: string | undefined): Program | undefined {
  if (unit === undefined) return spec.units?.length ? undefined : withValues(name, spec, {});
  for (const pattern of unitsOf(spec)) {
    const values = valuesMatching(pattern.name, unit);
    if (values === undefined) continue;
    const vars = Object.entries(pattern.vars).map(([key, text]) => [key, filled(text, values)] as const);
    return withValues(name, spec, { ...values, ...Object.fromEntries(vars) });
  }
  return undefined;
}

function withValues(name: string, spec: ProgramSpec, vars: Vars): Program {
  const { units: _, reads = [], ignores = [], ...rest } = spec;
  const command = (argv: Argv | undefined): Argv | undefined => argv?.map((word) => filled(word, vars));
  // A path whose placeholder has a value only for another unit is not this one's.
  const path = (text: string | undefined): string | undefined =>
    text !== undefined && placeholdersIn(text).every((each) => each in vars) ? filled(text, vars) : undefined;
  const all = [
    ...reads,
    ...ignores.map((each) => ({ path: each, onChange: "none" as const, ignored: true })),
  ];
  const placed = all.flatMap((read): ProgramRead[] => {
    const whole = path(read.path);
    if (whole === undefined) return [];
    const place = whole.includes("*") ? { path: parentOf(whole), names: nameOf(whole) } : { path: whole };
    return [{ ...read, onChange: read.onChange ?? "restart", ...place }];
  });
  return {
    ...rest,
    name,
    reads: splitByKey(placed, spec.askKeys !== undefined),
    ifExists: path(spec.ifExists),
    runtimeFolder: path(spec.runtimeFolder),
    log: path(spec.log),
    askKeys: command(spec.askKeys),
    destroys: command(spec.destroys),
    validate: command(spec.validate),
    reload: command(spec.reload),
    readBack: spec.readBack && { ...spec.readBack, command: command(spec.readBack.command) },
  };
}

/** Where plain keys are exceptions to a file's read, every key is followed on its own, so that a plan can name it. */
function splitByKey(reads: readonly ProgramRead[], isAsked: boolean): ProgramRead[] {
  const isPlain = ({ keys = [] }: ProgramRead): boolean =>
    keys.every((key) => typeof key === "string" && !key.includes("."));
  return reads.flatMap((read) => {
    const peers = reads.filter((other) => isSamePlace(read, other));
    const exceptions = peers.filter(({ keys }) => keys);
    const isSplit = exceptions.length > 0 || (isAsked && (read.format ?? "text") !== "text");
    if (!isSplit || exceptions.length === peers.length || !exceptions.every(isPlain)) return read;
    if (read.keys) return [];
    const byKey: ProgramRead["byKey"] = (key, answers) => {
      const names = key.map(plainKey);
      const listed = exceptions.find(({ keys }) =>
        keys?.some((each) => names.includes(plainKey(String(each)))),
      );
      const answered = listed?.onChange === "none" ? undefined : answers?.keys?.get(names.at(-1) ?? "");
      return answered ?? (listed ?? read).onChange;
    };
    const { format, dialect } = peers.find((each) => each.format) ?? read;
    return { ...read, format, dialect, byKey };
  });
}

/** Its reload sets the keys that it is given, and reads no file again. */
export function reloadsByKey(program: Program | undefined): boolean {
  return program?.askKeys !== undefined && program.reload !== undefined;
}

export function isSamePlace(a: ProgramRead, b: ProgramRead): boolean {
  return a.path === b.path && a.names === b.names;
}

/** `folder` is where the read's path leads, if a link takes it elsewhere. */
export function covers({ path, names }: ProgramRead, file: string, folder = path): boolean {
  if (names === undefined) return isWithin(file, folder);
  return parentOf(file) === folder && valuesMatching(names, nameOf(file)) !== undefined;
}

export function specificityOf({ path, names }: ProgramRead): number {
  return path.length + (names === undefined ? 0 : names.length + 1);
}

/** False if the unit's command line points it at files other than the usual ones. */
export function usesUsualFiles(
  { configFlags = [], reads }: Program,
  commandLines: readonly string[],
): boolean {
  const words = commandLines.flatMap((line) => line.split(/\s+/));
  const named = words.flatMap((word, index) =>
    configFlags.flatMap((flag) => {
      if (word === flag || word.endsWith(`/${flag}`)) return words[index + 1] ?? [];
      return word.startsWith(flag) ? word.slice(flag.length).replace(/^=/, "") : [];
    }),
  );
  const file = named.find((word) => word.startsWith("/"));
  return file === undefined || reads.some(({ path }) => file.startsWith(path));
}
