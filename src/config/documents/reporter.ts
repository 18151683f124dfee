import type * as z from "zod";
import type { Pointer } from "../kinds/kind.ts";
import type { Diagnostic } from "../../model/diagnostic.ts";
import { leavesOf } from "../../model/redaction.ts";
import { diagnostic, type Locator } from "./document.ts";
import { MAX_ERRORS } from "./limits.ts";
import { checkShape, describeProblem, type Problem } from "./problems.ts";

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
