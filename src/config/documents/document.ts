import type { Template } from "liquidjs";
import type { Pointer } from "../kinds/kind.ts";
import type { Bytes } from "#model/bytes.ts";
import { type Diagnostic, type Position, InputError } from "#model/diagnostic.ts";
import type { Facts } from "#model/facts.ts";
import type { PoolSpec } from "#model/pool.ts";
import type { ProgramSpec } from "#model/program.ts";
import type { Parameter } from "./parameters.ts";
import type { PlacedDoubt } from "./scalars.ts";

export type Mapping = Record<string, unknown>;

/** Gives the position of a value, or of a line inside it. For a missing value, it gives that of the nearest parent. */
export type Locator = (pointer: Pointer, line?: number) => Position;

/** A document that is parsed, and not yet checked. */
export interface Draft {
  value: unknown;
  /** Where it stands in its file, if it has one. */
  pointer?: Pointer;
  locate: Locator;
  /** It came out of an encrypted file, so all of it is secret. */
  decrypted: boolean;
  /** Likely typing mistakes. Absent if the document was not parsed from a file. */
  doubts?: () => PlacedDoubt[];
  /** Whether a value, or its key, was typed with no quotes and no tag. */
  isBare?: (pointer: Pointer, part: "key" | "value") => boolean;
}

export interface Envelope {
  /** These are about how it was typed, so a kept document has none. */
  warnings?: Diagnostic[];
  name: string;
  labels: Record<string, string>;
  /** True for a Secret, a decrypted document, and a module with a sensitive entry. */
  confidential: boolean;
  decrypted: boolean;
  locate: Locator;
}

export interface TemplateField {
  /** Relative to the entry. */
  field: Pointer;
  text: string;
  parts: Template[];
  /** It is the key at `field`, and not its value. */
  isKey?: boolean;
}

/** A value of any shape, and the templates in it. */
export interface Templated {
  field: Pointer;
  written: unknown;
  templates: TemplateField[];
}

export type Condition = TemplateField & { readsItem: boolean };

export interface Controls {
  /** All must hold. */
  when?: Condition[];
  forEach?: Templated;
}

/** One item of a list in a module's `spec`. */
export interface Entry extends Controls {
  /** The list's name. */
  kind: string;
  pointer: Pointer;
  identity: string;
  /** Without its `when` and `forEach`. */
  written: Mapping;
  /** It was written as a bare value, and so has no fields to point at. */
  isShort?: true;
  /** It has a loop or is in a recipe, so that its path or name is rendered too. */
  isTemplate?: true;
  /** It was declared sensitive, or its source was decrypted. */
  sensitive: boolean;
  templates: TemplateField[];
  /** The output of its kind's schema. Absent for an entry with templates, which must be rendered first. */
  checked?: unknown;
}

export interface Use extends Controls {
  pointer: Pointer;
  recipe: string;
  with: Templated;
  sensitive: boolean;
}

export interface Lists {
  entries: Entry[];
  uses: Use[];
}

export interface ModuleDocument extends Envelope, Lists {
  kind: "Module";
  /** As written, with sources inlined. */
  spec: Mapping;
  needs: string[];
  onFound: "hold" | "take";
  onDrift: "report" | "revert";
  when?: Condition[];
  /** All that it uses, also through others, once it is linked. */
  recipes?: ReadonlyMap<string, RecipeDocument>;
}

export interface RecipeDocument extends Envelope, Lists {
  kind: "Recipe";
  /** As written, with sources inlined. */
  spec: Mapping;
  description: string;
  /** A mapping whose properties are the parameters. */
  parameters: Parameter;
  /** Those of the parameters' defaults that are templates. */
  defaults: ReadonlyMap<string, Templated>;
  vars: ReadonlyMap<string, Templated>;
  requires: { when: Condition[]; message: string }[];
}

export interface DataDocument extends Envelope {
  kind: "Secret" | "ConfigMap";
  /** Sorted by key. */
  data: ReadonlyMap<string, Bytes>;
  /** It stands for a command that was not run. Its keys are unknown, and this tells it from another command's. */
  standIn?: string;
}

export interface MachineDocument extends Envelope {
  kind: "Machine";
  spec: { address?: string; groups?: string[]; vars: Mapping; facts?: Partial<Facts>; adopted: boolean };
  /** The fields of `spec` that were written. */
  given: string[];
  /** The names of the `vars` that its Pool has filled in. */
  poolVars?: string[];
  /** The parts of `vars` that are secret though the document is not, as those from ansible-vault. */
  secretVars?: Pointer[];
}

export interface PoolDocument extends Envelope {
  kind: "Pool";
  /** As written. */
  spec: Mapping;
  settings: PoolSpec;
}

export interface ProgramDocument extends Envelope {
  kind: "Program";
  /** The same as `settings`, for code that takes any document. */
  spec: Mapping;
  settings: ProgramSpec;
}

export type Document =
  ModuleDocument | RecipeDocument | DataDocument | MachineDocument | PoolDocument | ProgramDocument;

export function withRecipes(
  module: ModuleDocument,
  recipes: ReadonlyMap<string, RecipeDocument>,
): ModuleDocument {
  const confidential = module.confidential || [...recipes.values()].some((recipe) => recipe.confidential);
  return { ...module, recipes, confidential };
}

export function idOf(document: Pick<Document, "kind" | "name">): string {
  return `${document.kind}/${document.name}`;
}

/** The first call for a file parses it again, so ask only for what will be shown. */
export function positionOf(document: Document, pointer: Pointer): Position {
  return document.locate(pointer);
}

/** For naming a second place inside a message. */
export function placeOf(document: Document, pointer: Pointer): string {
  const { file, line } = positionOf(document, pointer);
  return line === undefined ? file : `${file}:${line}`;
}

export function diagnostic(at: Position, message: string, hint?: string): Diagnostic {
  return hint === undefined ? { message, at } : { message, hint, at };
}

/** With `--prune`, documents that hold no Module nearly always mean that the wrong folder was given. */
export function requireModule(documents: readonly Document[]): void {
  if (documents.some(({ kind }) => kind === "Module")) return;
  throw new InputError([
    {
      message: "--prune would release every module, since there is no Module among the documents",
      hint: "Give the modules to keep with -f. To remove them all, name each to lightfoot release, or delete them from the cluster.",
    },
  ]);
}

const MAX_SHOWN = 300;

export function isMapping(value: unknown): value is Mapping {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/** As a template would write it: `spec.files[3].mode`, `secrets.ssl["tls.key"]`. */
export function spell(pointer: Pointer): string {
  const steps = pointer
    .map(shortened)
    .map((step) =>
      typeof step === "string" && /^[A-Za-z_][\w-]*$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`,
    );
  return steps.join("").replace(/^\./, "");
}

function shortened(step: string | number): string | number {
  return typeof step === "string" && step.length > MAX_SHOWN ? `${step.slice(0, MAX_SHOWN)}...` : step;
}

/** Whether the pointers are equal, or one is a prefix of the other. */
export function onOnePath(a: Pointer, b: Pointer): boolean {
  return a.every((step, index) => index >= b.length || step === b[index]);
}

export function withSortedKeys<T>(mapping: Record<string, T>): Record<string, T> {
  return Object.fromEntries(Object.entries(mapping).toSorted(([a], [b]) => (a < b ? -1 : 1)));
}
