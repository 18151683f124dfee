import type * as z from "zod";
import { oncePer } from "#model/once.ts";
import type { Kind, Pointer } from "../kinds/kind.ts";
import type { Diagnostic } from "#model/diagnostic.ts";
import { leavesOf } from "#model/redaction.ts";
import { diagnostic, type Locator, spell } from "./document.ts";
import { MAX_ERRORS } from "./limits.ts";
import { didYouMean } from "./nearest.ts";

/** What is wrong with a field. The message follows the field's name, and quotes no value. */
export interface Problem {
  field: Pointer;
  message: string;
  hint?: string;
  /** Set if the field's name is unknown. A `stray` name resembles no known one, so it may be part of a mistyped value. */
  unknown?: "misspelt" | "stray";
}

export type Checked<T> = { value: T; problems?: undefined } | { problems: Problem[] };

const TYPE_NAMES: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  tuple: "a list",
  object: "a mapping",
  record: "a mapping",
};

export function checkShape<T>(schema: z.ZodType<T>, value: unknown): Checked<T> {
  const { success, data, error } = schema.safeParse(value, { error: wordIssue });
  if (success) return { value: data };
  return { problems: error.issues.slice(0, MAX_ERRORS).flatMap((issue) => problemsOf(issue, [])) };
}

/** Builds each schema once, since that takes as long as checking a hundred entries. */
export const schemaOf = oncePer((kind: Kind): z.ZodType => kind.schema());

export function checkEntry(kind: Kind, written: unknown): Checked<unknown> {
  const checked = checkShape(schemaOf(kind), written);
  if (checked.problems || !kind.check) return checked;
  const problems: Problem[] = [];
  kind.check(checked.value, (field, message, hint) => problems.push({ field, message, hint }));
  return problems.length > 0 ? { problems } : checked;
}

/**
 * Wrong punctuation can turn part of a password into a key, so in a confidential place the sentence names
 * no key that the author chose. The line and column still point at it.
 */
export function describeProblem(
  { field, message, unknown }: Problem,
  base: Pointer,
  confidential: boolean,
): string {
  const subject = (steps: Pointer): string => spell([...base, ...steps]) || "the document";
  const nested = field.findIndex((step, index) => index > 0 && typeof step === "string");
  if (confidential && unknown === "stray")
    return `${subject(field.slice(0, nested < 0 ? -1 : nested))} has an unknown field`;
  if (confidential && nested >= 0) return `a field of ${subject(field.slice(0, nested))} ${message}`;
  return `${subject(field)} ${message}`;
}

function problemsOf(issue: z.core.$ZodIssue, base: Pointer): Problem[] {
  const field = [...base, ...(issue.path as Pointer)];
  if (issue.code === "unrecognized_keys")
    return issue.keys
      .slice(0, MAX_ERRORS)
      .map((key) => unknownField([...field, key], issue.message.split(" ")));
  if (issue.code === "invalid_key") return issue.issues.flatMap((inner) => problemsOf(inner, field));
  if (issue.code === "invalid_union") {
    const meant = issue.errors.find((branch) => expectedBy(branch).length === 0);
    if (meant) return meant.flatMap((inner) => problemsOf(inner, field));
  }
  const hint: unknown = issue.code === "custom" ? issue.params?.hint : undefined;
  return [{ field, message: issue.message, hint: typeof hint === "string" ? hint : undefined }];
}

export function unknownField(field: Pointer, known: string[]): Problem {
  const guess = didYouMean(String(field.at(-1)), known);
  const hint = guess ?? `The fields here are ${known.join(", ")}.`;
  return { field, message: "is not a known field", hint, unknown: guess ? "misspelt" : "stray" };
}

/** The types that a branch of a union wanted, if it failed on the type alone. */
function expectedBy(branch: z.core.$ZodIssue[]): string[] {
  const [issue] = branch;
  if (!issue || issue.path.length > 0) return [];
  if (issue.code === "invalid_type") return [TYPE_NAMES[issue.expected] ?? issue.expected];
  if (issue.code !== "invalid_union") return [];
  const inner = issue.errors.map(expectedBy);
  return inner.some((types) => types.length === 0) ? [] : inner.flat();
}

function wordIssue(issue: z.core.$ZodRawIssue): string {
  if (issue.input === undefined) return "is required";
  switch (issue.code) {
    case "unrecognized_keys":
      // A finished issue no longer has its schema, so the message carries the known fields to `problemsOf`.
      return Object.keys((issue.inst as z.ZodObject).shape).join(" ");
    case "invalid_type":
      return mustBe([TYPE_NAMES[issue.expected] ?? issue.expected], issue.input);
    case "invalid_union":
      return mustBe([...new Set(issue.errors.flatMap(expectedBy))], issue.input);
    case "invalid_value":
      return `must be ${alternatives(issue.values.map(String))}`;
    case "too_small":
      if (issue.origin === "number")
        return `must be ${issue.inclusive ? "at least" : "above"} ${issue.minimum}`;
      return issue.minimum === 1 ? "must not be empty" : `must have a length of at least ${issue.minimum}`;
    case "too_big":
      return `must ${issue.origin === "number" ? "be" : "have a length of"} at most ${issue.maximum}`;
    default:
      return "is not in the right form";
  }
}

export function mustBe(types: string[], input: unknown): string {
  if (input === null) return `has no value: it must be ${alternatives(types)}`;
  const found = Array.isArray(input) ? "array" : typeof input;
  return `must be ${alternatives(types)}, not ${found === "boolean" ? "a boolean" : TYPE_NAMES[found]}`;
}

export function alternatives(words: string[]): string {
  return words.length < 2 ? words.join("") : `${words.slice(0, -1).join(", ")} or ${words.at(-1)}`;
}

/** Collects the errors of one document, each with its place. */
export class Reporter {
  readonly errors: Diagnostic[] = [];
  readonly #subject: string;
  readonly #locate: Locator;
  readonly #confidential: boolean;

  constructor(subject: string, locate: Locator, confidential: boolean) {
    this.#subject = subject;
    this.#locate = locate;
    this.#confidential = confidential;
  }

  get isConfidential(): boolean {
    return this.#confidential;
  }

  get isFull(): boolean {
    return this.errors.length >= MAX_ERRORS;
  }

  say(pointer: Pointer, sentence: string, hint?: string, line?: number): void {
    if (this.isFull) return;
    this.errors.push(diagnostic(this.#locate(pointer, line), `${this.#subject}: ${sentence}`, hint));
  }

  problem(
    base: Pointer,
    problem: Problem,
    { line, sensitive = false, value }: { line?: number; sensitive?: boolean; value?: unknown } = {},
  ): void {
    const isHidden = this.#confidential || sensitive;
    // A hint may quote the value, which must stay hidden.
    const leaks = isHidden && leavesOf(value).some((text) => text.length > 2 && problem.hint?.includes(text));
    const sentence = describeProblem(problem, base, isHidden);
    this.say([...base, ...problem.field], sentence, leaks ? undefined : problem.hint, line);
  }

  /** Reports the value's problems and returns undefined, if it has any. */
  check<T>(schema: z.ZodType<T>, value: unknown, base: Pointer): T | undefined {
    const checked = checkShape(schema, value);
    if (!checked.problems) return checked.value;
    for (const problem of checked.problems) this.problem(base, problem);
    return undefined;
  }
}
