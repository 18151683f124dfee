// What an inventory's variables hold before their references are resolved.
import { diagnostic } from "#config/documents/document.ts";
import type { Unusable } from "#config/documents/liquid.ts";
import { InputError, type Position } from "#model/diagnostic.ts";

/** Text that is no template, such as that under `!unsafe`. */
export class Literal {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** A number such as `8.0`, which keeps its point when another variable has it in a text. */
export class WholeFloat {
  readonly number: number;

  constructor(number: number) {
    this.number = number;
  }
}

/** It comes from ansible-vault, with all that is inside it. */
export class Secret {
  readonly value: Value;

  constructor(value: Value) {
    this.value = value;
  }
}

export interface Member {
  value: Value;
  at: Position;
  /** The key as it was typed. A host named `010` or `no` is no number or boolean. */
  spelling?: string;
}

export type Table = Map<string, Member>;

export type Value =
  null | boolean | number | string | Literal | WholeFloat | Secret | Unusable | Value[] | Table;

export function revealed(value: Value): Value {
  return value instanceof Secret ? revealed(value.value) : value;
}

/** Digits with Python's prefixes. One that a JavaScript number would round stays text. */
export function integerOf(digits: string, isNegative: boolean): number | string {
  const exact = BigInt(digits.replaceAll("_", "")) * (isNegative ? -1n : 1n);
  return Number.isSafeInteger(Number(exact)) ? Number(exact) : exact.toString();
}

/** JSON has no infinity, so that stays as it was written. */
export function floatOf(number: number, written: string): Value {
  if (!Number.isFinite(number)) return written;
  return Number.isSafeInteger(number) ? new WholeFloat(number) : number;
}

/** A mapping's key, as JSON spells it. Undefined for a list or a mapping. */
export function keyOf(value: Value): string | undefined {
  if (value instanceof Literal) return value.text;
  if (value instanceof WholeFloat) return `${value.number}.0`;
  return value === null || typeof value !== "object" ? String(value) : undefined;
}

/** No message quotes a value, since any of them may be a password. */
export function mistake(at: Position, message: string, hint?: string): InputError {
  return new InputError([diagnostic(at, message, hint)]);
}
