import type * as z from "zod";
import type { Claim, Origin } from "#model/claim.ts";
import type { Consumer } from "#model/consumer.ts";
import type { GeneratedSpec } from "#model/generated.ts";
import type { Syntax } from "#model/part.ts";

/** The path to a value, such as `["reads", 0, "path"]`. */
export type Pointer = (string | number)[];

/**
 * Reports a field of the entry, or with `[]` the entry itself. The message follows the field's name
 * ("must be absolute"). Neither text may quote a value, which could be a secret.
 */
export type Complain = (field: Pointer, message: string, hint?: string) => void;

/** Collects what a kind turns one entry into. */
export interface Lowering {
  /** To be put on each claim. */
  readonly origin: Origin;
  claim(claim: Claim): void;
  /** Consumers of one target are merged, across modules. */
  consumer(consumer: Consumer): void;
  /** Orders this module after those that provide the thing. It is no error if none does. */
  uses(thing: string): void;
  /** The syntax that another entry or a known program gives the file. */
  syntaxOf(path: string): Syntax | undefined;
  refuse: Complain;
  warn: Complain;
}

/** One list in a module's `spec`. */
export interface Kind<Entry = unknown> {
  /** What the list holds. Editors and the field reference show it. */
  description: string;
  /** The field that names an entry. It is a template only in a loop or a recipe, and never reads a secret. */
  identity: string;
  /** An item may be a bare value, which stands for an entry that has only its identity. */
  bare?: true;
  /** For a field of `spec` that may be a mapping instead of a list: its schema, and how to turn it into entries. */
  short?: {
    schema(): z.ZodType;
    entries(written: unknown): [place: string | number, entry: Record<string, unknown>][];
  };
  /**
   * One entry, made with `entry()`. It is built on first use, so that unused kinds cost nothing at start-up.
   * It sees plain values: an entry that is a template is checked again once rendered.
   */
  schema(): z.ZodType<Entry>;
  /** Refuses fields that contradict each other. It runs with the schema, so its errors come with all others. */
  check?(entry: Entry, refuse: Complain): void;
  /** What other modules can use, such as `registry HOST`. It needs only the identity, so a blocked entry has it too. */
  provides?(identity: string): string;
  /** The password or certificate to generate before any template can read it. */
  generates?(entry: Entry, module: string): GeneratedSpec | undefined;
  lower?(entry: Entry, lowering: Lowering): void;
}
