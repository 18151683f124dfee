import type { Outcome } from "../model/outcome.ts";
import type { StayingReport } from "../model/plan-report.ts";
import { printable, type Style } from "./style.ts";

/** What is no longer declared, and stays on the machine all the same. */
export function stayingOf({ steps }: Pick<Outcome, "steps">): StayingReport[] {
  return steps.flatMap(({ module, resource, staying }) => (staying ? { module, resource, ...staying } : []));
}

export function stayingLines(outcome: Outcome, module: string, style: Style): string[] {
  return stayingOf(outcome)
    .filter((each) => each.module === module)
    .map(({ what, because }) => {
      const name = printable(outcome.redactor.sentence(what));
      return `  = ${name}  ${style.dim(`no longer declared, and stays: ${because}`)}`;
    });
}
