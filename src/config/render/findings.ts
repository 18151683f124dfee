import type { Document, ModuleDocument } from "../documents/document.ts";
import { diagnostic, idOf, placeOf, positionOf, spell } from "../documents/document.ts";
import { documentAt, trailOf } from "../expand/places.ts";
import type { Pointer } from "../kinds/kind.ts";
import type { EntryPlace } from "#model/claim.ts";
import { InputError, type Diagnostic } from "#model/diagnostic.ts";
import { Redactor } from "#model/redaction.ts";

export type { EntryPlace };

/** The errors and warnings of one revision, each placed in the module that it comes from. */
export class Findings {
  readonly warnings: Diagnostic[] = [];
  readonly #errors = new Map<string, Diagnostic>();
  readonly #modules: ReadonlyMap<string, ModuleDocument>;

  constructor(modules: ModuleDocument[]) {
    this.#modules = new Map(modules.map((module) => [module.name, module]));
  }

  refuse(place: EntryPlace, field: Pointer, message: string, hint?: string): void {
    this.#add(this.#about(place, field, message, hint));
  }

  warn(place: EntryPlace, field: Pointer, message: string, hint?: string): void {
    this.warnings.push(this.#about(place, field, message, hint));
  }

  /** Reports an error that involves two declarations, and names both. */
  conflict(first: EntryPlace | Document, second: EntryPlace, message: string, hint: string): void {
    const one = "kind" in first ? `${idOf(first)} (${placeOf(first, [])})` : this.name(first);
    this.fail(second, `${message}: in ${one} and in ${this.name(second)}`, hint);
  }

  fail(place: EntryPlace, message: string, hint: string): void {
    this.#add(diagnostic(positionOf(this.#documentOf(place), place.pointer), message, hint));
  }

  name(place: EntryPlace): string {
    return `module ${place.module} (${trailOf(this.#modules.get(place.module)!, place)})`;
  }

  throwErrors(redactor = new Redactor()): void {
    if (this.#errors.size > 0) throw new InputError(redactor.report([...this.#errors.values()]));
  }

  #add(error: Diagnostic): void {
    this.#errors.set(error.message, error);
  }

  #about(place: EntryPlace, field: Pointer, message: string, hint?: string): Diagnostic {
    const document = this.#documentOf(place);
    const pointer = [...place.pointer, ...field];
    const from = place.via ? `, in ${this.name(place)}` : "";
    return diagnostic(
      positionOf(document, pointer),
      `${idOf(document)}: ${spell(pointer)} ${message}${from}`,
      hint,
    );
  }

  #documentOf(place: EntryPlace): Document {
    return documentAt(this.#modules.get(place.module)!, place);
  }
}
