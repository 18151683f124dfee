import type { Context } from "liquidjs";
import { inMebibytes } from "#model/bytes.ts";
import { oncePer } from "#model/once.ts";
import { MAX_TOTAL_BYTES, MAX_TOTAL_TEMPLATE_STEPS } from "../documents/limits.ts";
import { TemplateFailure } from "../documents/template-failure.ts";
import type { Scope } from "./scope.ts";

/** Limits the total cost of one machine's templates, since many templates can each stay within their own limits. */
export class TemplateWork {
  #steps = 0;
  #characters = 0;

  /** Hooks into Liquid's limits: it checks one at every step, and the other for each filter's output. */
  meter({ renderLimit, memoryLimit }: Context): void {
    const [check, use] = [renderLimit.check.bind(renderLimit), memoryLimit.use.bind(memoryLimit)];
    renderLimit.check = () => {
      this.step();
      check();
    };
    memoryLimit.use = (count) => {
      use(count);
      if (count > 0) this.made(count);
    };
  }

  step(): void {
    if (++this.#steps > MAX_TOTAL_TEMPLATE_STEPS) throw exhausted(`${MAX_TOTAL_TEMPLATE_STEPS} steps`);
  }

  made(characters: number): void {
    if ((this.#characters += characters) > MAX_TOTAL_BYTES) throw exhausted(inMebibytes(MAX_TOTAL_BYTES));
  }
}

function exhausted(limit: string): TemplateFailure {
  return new TemplateFailure(`takes this machine's templates past ${limit} in all`);
}

/** A scope lasts for one rendering of one machine. */
export const workIn = oncePer((_scope: Scope): TemplateWork => new TemplateWork());
