import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { PROJECT } from "../support/machine.ts";

export const ALERTS = join(PROJECT, "examples/prometheus/alerts.yaml");

/**
 * Each series that a rule selects, with the text that its line in /metrics must have. A reason is exported only
 * while it holds, so of that only the label's name is asked for.
 */
export function selectorsIn(path) {
  const expressions = parse(readFileSync(path, "utf8")).groups.flatMap(({ rules }) =>
    rules.map(({ expr }) => expr),
  );
  return [...expressions.join("\n").matchAll(/(lightfoot_\w+)(?:\{(.*?)\})?/g)].flatMap(
    ([, name, matchers = ""]) => [
      { name, label: "" },
      ...[...matchers.matchAll(/(\w+)[=!~]+"(.*?)"/g)].flatMap(([, label, values]) =>
        values
          .split("|")
          .map((value) => ({ name, label: label === "reason" ? "reason=" : `${label}="${value}"` })),
      ),
    ],
  );
}
