// In a fleet a machine reports its own facts, and may lie. Rendering tells a Guard what it reads, and the Guard refuses
// a secret whose delivery depends on such a fact. On one machine there is nobody to deceive.
import type { Context } from "liquidjs";
import type { TemplateField } from "../documents/document.ts";
import type { Pointer } from "../kinds/kind.ts";
import type { TemplateReading } from "./scope.ts";

export interface Tracked<T> {
  value: T;
  /** The first reported fact that the work read. */
  fact?: string;
  /** Each template that read one, with that fact. */
  fields?: [Pointer, string][];
}

export interface Guard {
  /** A reported fact is read, or a value that was made from one. */
  readFact(fact: string | undefined): void;
  read(reading: TemplateReading): void;
  track<T>(work: () => T): Tracked<T>;
  /** Runs work that happens only because the fact has the value that it has. */
  under<T>(fact: string | undefined, work: () => T): T;
  /** Runs the evaluation of one template. */
  evaluate<T>(template: TemplateField, work: () => T): T;
  /** Follows the tags and variables of the template that is being evaluated. */
  follow(context: Context): void;
}

export const UNGUARDED: Guard = {
  readFact: () => undefined,
  read: () => undefined,
  track: (work) => ({ value: work() }),
  under: (_fact, work) => work(),
  evaluate: (_template, work) => work(),
  follow: () => undefined,
};

/** Follows "reads a secret" or "makes a certificate". */
export function dependsOnReported(fact: string): string {
  return `in a way that depends on machine.facts.${fact}, which a machine could lie about. Choose by machine.groups or vars, or declare the fact in the Machine's spec.facts`;
}
