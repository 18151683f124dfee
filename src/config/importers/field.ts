import type { Draft, Locator, Mapping } from "../documents/document.ts";
import { diagnostic, isMapping, spell } from "../documents/document.ts";
import { didYouMean } from "../documents/nearest.ts";
import { checkEntry } from "../documents/problems.ts";
import { flagOf } from "../kinds/fields.ts";
import { KINDS } from "../kinds/index.ts";
import type { Pointer } from "../kinds/kind.ts";
import type { Diagnostic } from "#model/diagnostic.ts";

export interface ImportFindings {
  errors: Diagnostic[];
  /** Errors, unless they are to be skipped. Each message is a field's name and what is wrong with it. */
  unsupported: Diagnostic[];
  warnings: Diagnostic[];
}

interface Origin {
  locate: Locator;
  findings: ImportFindings;
  /** Butane spells Ignition's fields in snake case. */
  snakeCase: boolean;
}

/**
 * A value in another tool's document. It records which of its fields were read, so that `finish` can report the others
 * and nothing is dropped silently. No message quotes a value.
 */
export class Field {
  readonly value: unknown;
  readonly pointer: Pointer;
  readonly #origin: Origin;
  readonly #asked = new Map<string, Field>();

  private constructor(value: unknown, pointer: Pointer, origin: Origin) {
    this.value = value;
    this.pointer = pointer;
    this.#origin = origin;
  }

  static of(
    { value, locate }: Omit<Draft, "decrypted">,
    findings: ImportFindings,
    { snakeCase = false } = {},
  ): Field {
    return new Field(value, [], { locate, findings, snakeCase });
  }

  get findings(): ImportFindings {
    return this.#origin.findings;
  }

  get isGiven(): boolean {
    return this.value !== undefined && this.value !== null;
  }

  /** Go programs write out every field that is not set, as `""`, `{}` or null. */
  get isEmpty(): boolean {
    return isEmpty(this.value);
  }

  /** The last step of its pointer. */
  get key(): string {
    return String(this.pointer.at(-1));
  }

  get(name: string): Field {
    const key = this.#origin.snakeCase ? name.replace(/[A-Z]/g, (big) => `_${big.toLowerCase()}`) : name;
    return this.#child(key);
  }

  ignore(...names: string[]): void {
    for (const name of names) this.get(name);
  }

  items(): Field[] {
    const list = this.#expect(Array.isArray(this.value) ? this.value : undefined, "a list") ?? [];
    return list.map((item, index) => new Field(item, [...this.pointer, index], this.#origin));
  }

  /** Reads each item of the list of that name, and joins the results. */
  each<T>(name: string, read: (item: Field) => T | T[] | undefined): T[] {
    return this.get(name)
      .items()
      .flatMap((item) => read(item) ?? []);
  }

  /** A list, or one item without the brackets. */
  oneOrMany(): Field[] {
    return this.isGiven && !Array.isArray(this.value) ? [this] : this.items();
  }

  /** For a mapping whose keys are the author's. */
  members(): Field[] {
    return Object.keys(this.#mapping()).map((key) => this.#child(key));
  }

  /** A number or a boolean stands for its spelling. */
  text(): string | undefined {
    const { value } = this;
    const isScalar = typeof value === "string" || typeof value === "number" || typeof value === "boolean";
    return this.#expect(isScalar ? String(value) : undefined, "text");
  }

  required(): string | undefined {
    if (!this.isEmpty) return this.text();
    return this.refuse("is required");
  }

  texts(): string[] {
    return this.items().flatMap((item) => item.text() ?? []);
  }

  flag(): boolean | undefined {
    return this.#expect(flagOf(this.value), "true or false");
  }

  /** Reports the fields that were never read. */
  finish(): void {
    const known = [...this.#asked.keys()];
    for (const key of Object.keys(this.#mapping())) {
      if (known.includes(key) || key.startsWith("x-")) continue;
      const stray = this.#child(key);
      if (!stray.isEmpty) stray.unsupported("Lightfoot has no such setting", didYouMean(key, known));
    }
  }

  /** Whether the entry is valid in that list of a module. Problems are reported at the field from `fieldOf`. */
  accepts(
    list: string,
    entry: Mapping,
    fieldOf: (name: string) => Field = (name) => this.get(name),
  ): boolean {
    const { problems = [] } = checkEntry(KINDS[list]!, entry);
    for (const {
      field: [name, ...rest],
      message,
      hint,
    } of problems) {
      const from = name === undefined ? this : fieldOf(String(name));
      const source = from.isGiven ? from : this;
      const within = source === from ? rest : [name!, ...rest];
      source.refuse(within.length > 0 ? `has a value (${spell(within)}) that ${message}` : message, hint);
    }
    return problems.length === 0;
  }

  /** The message follows the field's name. */
  refuse(message: string, hint?: string): undefined {
    this.findings.errors.push(this.#diagnostic(`${this.#name()} ${message}`, hint));
    return undefined;
  }

  unsupported(why: string, hint?: string): undefined {
    this.findings.unsupported.push(this.#diagnostic(`${this.#name()} is not supported: ${why}`, hint));
    return undefined;
  }

  /** Reports the field as unsupported, unless it is empty or false. */
  unsupportedIfSet(why: string, hint?: string): void {
    if (!this.isEmpty && this.value !== false) this.unsupported(why, hint);
  }

  warn(sentence: string, hint?: string): void {
    this.findings.warnings.push(this.#diagnostic(sentence, hint));
  }

  /** A document embedded in this field. Its errors are all reported at this field's position. */
  embedded(value: unknown): Field {
    const locate: Locator = () => this.#origin.locate(this.pointer);
    return new Field(value, this.pointer, { locate, findings: this.findings, snakeCase: false });
  }

  #child(key: string): Field {
    const mapping = isMapping(this.value) ? this.value : {};
    const value = Object.hasOwn(mapping, key) ? mapping[key] : undefined;
    const child = this.#asked.get(key) ?? new Field(value, [...this.pointer, key], this.#origin);
    this.#asked.set(key, child);
    return child;
  }

  #mapping(): Mapping {
    return this.#expect(isMapping(this.value) ? this.value : undefined, "a mapping") ?? {};
  }

  #expect<T>(value: T | undefined, type: string): T | undefined {
    return value === undefined && this.isGiven ? this.refuse(`must be ${type}`) : value;
  }

  #name(): string {
    return spell(this.pointer) || "the document";
  }

  #diagnostic(message: string, hint: string | undefined): Diagnostic {
    return diagnostic(this.#origin.locate(this.pointer), message, hint);
  }
}

function isEmpty(value: unknown): boolean {
  if (typeof value === "object" && value !== null) return Object.values(value).every(isEmpty);
  return value === undefined || value === null || value === "";
}
