import { InputError } from "#model/diagnostic.ts";
import type { NamedProgram } from "#model/program.ts";
import {
  diagnostic,
  placeOf,
  positionOf,
  type Document,
  type ProgramDocument,
} from "../documents/document.ts";
import { unitsOf } from "../programs/program.ts";
import { ofKind } from "./scope.ts";

/** The user's own Programs, by name. Throws an InputError if two of them name one unit. */
export function programsIn(documents: Document[]): NamedProgram[] {
  const programs = ofKind(documents, "Program").toSorted((a, b) => (a.name < b.name ? -1 : 1));
  const byUnit = new Map<string, ProgramDocument>();
  for (const program of programs)
    for (const [index, { name }] of unitsOf(program.settings).entries()) {
      const first = byUnit.get(name) ?? program;
      byUnit.set(name, first);
      if (first === program) continue;
      const message = `Program/${program.name}: ${name} is also a unit of Program/${first.name}, at ${placeOf(first, ["spec", "units"])}`;
      const hint = `Merge them. If the machine only remembers one, forget it with lightfoot release Program/NAME.`;
      throw new InputError([diagnostic(positionOf(program, ["spec", "units", index]), message, hint)]);
    }
  return programs.map(({ name, settings }) => ({ name, spec: settings }));
}
