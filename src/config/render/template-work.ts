import type { Context } from "liquidjs";
import { MAX_TOTAL_BYTES, MAX_TOTAL_TEMPLATE_STEPS } from "../documents/limits.ts";
import { TemplateFailure } from "../documents/liquid.ts";
import { inMebibytes } from "../../model/bytes.ts";
import type { Scope } from "./scope.ts";

/** What all the templates of one machine have cost, since many can each stay within the limits on one. */
export class TemplateWork {
  #steps = 0;
  #characters = 0;

  /** Liquid asks its two limits at every step, and for all that a filter makes. */
  meter({ renderLimit, memoryLimit }: Context): void {
    const [check, use] = [renderLimit.check.bind(renderLimit), memoryLimit.use.bind(memoryLimit)];
    renderLimit.check = () => {
      if (++this.#steps > MAX_TOTAL_TEMPLATE_STEPS) throw exhausted(`${MAX_TOTAL_TEMPLATE_STEPS} steps`);
      check();
    };
    memoryLimit.use = (count) => {
      use(count);
      if (count > 0) this.made(count);
    };
  }

  made(characters: number): void {
    if ((this.#characters += characters) > MAX_TOTAL_BYTES) throw exhausted(inMebibytes(MAX_TOTAL_BYTES));
  }
}

function exhausted(limit: string): TemplateFailure {
  return new TemplateFailure(`takes this machine's templates past ${limit} in all`);
}

const works = new WeakMap<Scope, TemplateWork>();

/** A scope lasts for one rendering of one machine. */
export function workIn(scope: Scope): TemplateWork {
  if (!works.has(scope)) works.set(scope, new TemplateWork());
  return works.get(scope)!;
}
