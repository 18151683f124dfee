import { holdsTypedValues, syntaxOfEdit } from "../kinds/edits.ts";
import type { Complain, Pointer } from "../kinds/kind.ts";
import { type Allowance, MAX_DEPTH, MAX_ERRORS, MAX_VALUES, TooLarge } from "./limits.ts";
import type { Mapping } from "./document.ts";
import { type Doubt, doubtOfKey, type PlacedDoubt, Unquoted, Spelled } from "./scalars.ts";

/**
 * An edit's values are another file's data: their order is kept, and in some formats their types matter.
 * `foreign` is for another tool's file, where `True` is true and `1.10` is 1.1.
 */
type Style = "ours" | "text" | "typed" | "foreign";

/**
 * Copies a file's values into one form, so that a document means the same when it is kept and read again:
 * no shared nodes, keys in order, and only what JSON can hold.
 */
export class Normaliser {
  readonly doubts: PlacedDoubt[] = [];
  #values = 0;
  #refusals = 0;
  /** Of the edit that is being copied. */
  #keepsFloats = false;
  readonly #pointer: Pointer = [];
  readonly #complain: Complain;
  readonly #allowance: Allowance;

  constructor(complain: Complain, allowance: Allowance) {
    this.#complain = complain;
    this.#allowance = allowance;
  }

  copy(value: unknown, style: Style = "ours"): unknown {
    this.#count(value);
    if (typeof value === "string" && !value.isWellFormed())
      this.#refuse("this text holds half of a surrogate pair", "Binary content goes in base64.");
    if (typeof value !== "object" || value === null) return value;
    if (value instanceof Unquoted) {
      this.#doubt(value.doubt(style === "typed" ? style : this.#isInVariables() ? "variable" : "other"));
      return this.copy(value.text, style);
    }
    if (value instanceof Spelled && style === "foreign") return value.value ?? value.text;
    if (value instanceof Spelled)
      return style === "typed" ? this.#valueOfSpelled(value) : this.#textOfSpelled(value);
    if (Array.isArray(value)) return value.map((item, index) => this.#copyAt(index, item, style));

    const mapping = value as Mapping;
    const isEdit = style === "ours" && this.#pointer.at(-2) === "edits" && this.#pointer.at(-3) === "spec";
    const dataStyle = isEdit && holdsTypedValues(syntaxOfEdit(mapping)) ? "typed" : "text";
    if (isEdit) this.#keepsFloats = syntaxOfEdit(mapping) !== "json";
    const copy: Mapping = {};
    for (const key of style === "ours" ? Object.keys(mapping).toSorted() : Object.keys(mapping)) {
      this.#allowance.characters += key.length;
      this.#doubt(doubtOfKey(key, mapping[key], { isEditData: style === "text" || style === "typed" }), key);
      copy[key] = this.#copyAt(
        key,
        mapping[key],
        isEdit && (key === "set" || key === "add") ? dataStyle : style,
      );
    }
    return copy;
  }

  #copyAt(step: string | number, value: unknown, style: Style): unknown {
    this.#pointer.push(step);
    const copy = this.copy(value, style);
    this.#pointer.pop();
    return copy;
  }

  #doubt(doubt: Doubt | undefined, key?: string): void {
    if (!doubt || this.doubts.length >= MAX_ERRORS || this.#pointer.includes("annotations")) return;
    this.doubts.push({ ...doubt, pointer: key === undefined ? [...this.#pointer] : [...this.#pointer, key] });
  }

  #isInVariables(): boolean {
    return this.#pointer[this.#pointer.indexOf("spec") + 1] === "vars";
  }

  #refuse(message: string, hint: string): void {
    if (++this.#refusals <= MAX_ERRORS) this.#complain([...this.#pointer], message, hint);
  }

  #count(value: unknown): void {
    if (typeof value === "string") this.#allowance.characters += value.length;
    if (++this.#values > MAX_VALUES)
      throw new TooLarge(`holds more than ${MAX_VALUES} values, with its aliases expanded`);
    this.#allowance.values++;
    const { excess } = this.#allowance;
    if (excess) throw new TooLarge(`holds ${excess}, with its aliases expanded`);
    if (this.#pointer.length > MAX_DEPTH)
      throw new TooLarge(`is nested more than ${MAX_DEPTH} deep, with its aliases expanded`);
  }

  /** As text, a Machine's `False` would count as true in a template's conditions. */
  #textOfSpelled({ text, value }: Spelled): unknown {
    return this.#isInVariables() && typeof value === "boolean" ? value : text;
  }

  #valueOfSpelled({ text, value }: Spelled): unknown {
    if (value === undefined)
      this.#refuse(
        "this number has a leading zero, or is too large to be kept exactly",
        "Put it in quotes if it is text. Otherwise write it in decimal, with at most 15 digits.",
      );
    // JSON, in which documents are kept, would turn 1.0 into 1. To a reader of TOML or YAML that is another type.
    const isWholeFloat = Number.isInteger(value) && /^[-+]?[\d.]*[.eE][-+\d]*$/.test(text);
    return isWholeFloat && this.#keepsFloats ? { $number: `${value}.0` } : (value ?? text);
  }
}
