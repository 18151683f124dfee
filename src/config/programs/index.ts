import type { Revision } from "#model/claim.ts";
import { loadCatalog } from "#model/library.ts";
import { once, oncePer } from "#model/once.ts";
import { parentOf } from "#model/paths.ts";
import type { NamedProgram, ProgramUse } from "#model/program.ts";
import { filled, placeholdersIn, valuesMatching } from "./patterns.ts";
import { covers, programFor, specificityOf, unitsOf, type Program, type ProgramRead } from "./program.ts";

/** The programs that ship with Lightfoot, from catalog/programs. The build has checked them. */
export const shippedPrograms = once(() => loadCatalog("programs") as NamedProgram[]);

/** A program as one of its units runs it. One that has no units, such as sudo, has only a name. */
export interface Instance {
  unit: string | undefined;
  program: Program;
}

/** A program's fixed unit names, and the paths from which the others follow, each with the folder that it is below. */
const namesOf = oncePer((entry: NamedProgram) => {
  const units = unitsOf(entry.spec);
  const templates = units.flatMap(({ name, vars }) =>
    (name.includes("{") ? (entry.spec.reads ?? []) : []).flatMap(({ path }) => {
      const pattern = filled(path, vars);
      if (!pattern.startsWith("/")) return [];
      return { name, pattern, folder: parentOf(pattern.replace(/[{*].*/, "")) };
    }),
  );
  const fixed = units.flatMap(({ name }) => (name.includes("{") ? [] : name));
  return { alone: programFor(entry, undefined), fixed, templates };
});

/** The known programs: a user's own, and those of the catalogue that they do not replace. */
export class Catalog {
  readonly own: readonly NamedProgram[];
  readonly #byUnit = new Map<string, Program | undefined>();
  readonly #all: () => NamedProgram[];

  constructor(own: readonly NamedProgram[] = []) {
    this.own = own;
    const isReplaced = ({ name }: NamedProgram): boolean => own.some((each) => each.name === name);
    this.#all = once(() => [...own, ...shippedPrograms().filter((each) => !isReplaced(each))]);
  }

  /** The program that a unit of this name runs. A user's own comes first. */
  programOf(unit: string): Program | undefined {
    if (!this.#byUnit.has(unit)) {
      const entry = this.#all().find(({ spec }) =>
        unitsOf(spec).some(({ name }) => valuesMatching(name, unit)),
      );
      this.#byUnit.set(unit, entry && programFor(entry, unit));
    }
    return this.#byUnit.get(unit);
  }

  /** Every unit that has a fixed name, and those whose names follow from these paths, which come `withFolders`. */
  instances(paths: ReadonlySet<string>): Instance[] {
    return this.#all().flatMap((entry): Instance[] => {
      const { alone, fixed, templates } = namesOf(entry);
      if (alone) return [{ unit: undefined, program: alone }];
      const derived = templates
        .filter(({ folder }) => folder === "/" || paths.has(folder))
        .flatMap(({ name, pattern }) =>
          [...paths]
            .map((path) => valuesMatching(pattern, path))
            .flatMap((values) => (values ? filled(name, values) : []))
            .filter((unit) => placeholdersIn(unit).length === 0),
        );
      return [...new Set([...fixed, ...derived])].flatMap((unit) => {
        const program = this.programOf(unit);
        return program?.name === entry.name ? { unit, program } : [];
      });
    });
  }

  /** The programs for which a socket unit may listen. */
  withSockets(): Program[] {
    return this.#all().flatMap(({ spec }) =>
      spec.listens?.sockets ? unitsOf(spec).flatMap(({ name }) => this.programOf(name) ?? []) : [],
    );
  }

  /** The format and dialect in which a known program reads the file. */
  formatOf(file: string): Pick<ProgramRead, "format" | "dialect"> | undefined {
    const reads = this.instances(withFolders([file])).flatMap(({ program }) =>
      program.reads.filter((read) => (read.format ?? read.dialect) && covers(read, file)),
    );
    return reads.toSorted((a, b) => specificityOf(b) - specificityOf(a))[0];
  }

  /** What the known programs say of a file, by its path alone. That includes the reads that ignore it. */
  readsOf(file: string): (Instance & { read: ProgramRead })[] {
    return this.instances(withFolders([file])).flatMap((instance) => {
      const covering = instance.program.reads.filter((read) => covers(read, file));
      const [read] = covering.toSorted((a, b) => specificityOf(b) - specificityOf(a));
      return read ? { ...instance, read } : [];
    });
  }
}

export const shippedCatalog = once(() => new Catalog());

export const catalogOf = oncePer(({ programs }: Pick<Revision, "programs">): Catalog =>
  programs?.length ? new Catalog(programs) : shippedCatalog(),
);

/** The program of a planned action. */
export function programUsed(
  use: ProgramUse | undefined,
  { type, name: unit }: { type: string; name: string },
): Program | undefined {
  const spec = use && (use.spec ?? shippedPrograms().find(({ name }) => name === use.name)?.spec);
  return spec && programFor({ name: use.name, spec }, type === "unit" ? unit : undefined);
}

/** The places and all the folders above them. */
export function withFolders(places: Iterable<string>): Set<string> {
  const all = new Set<string>();
  for (const place of places)
    for (let path = place; path !== "/" && !all.has(path); path = parentOf(path)) all.add(path);
  return all;
}
