import type { Diagnostic } from "#model/diagnostic.ts";
import { indented, printable, type Style } from "./style.ts";

function placeOf({ at }: Diagnostic): string {
  return at ? `${[at.file, at.line, at.line && at.column].filter(Boolean).join(":")}: ` : "";
}

export function diagnosticLines(
  diagnostic: Diagnostic,
  severity: "error" | "warning",
  style: Style,
): string[] {
  const label = style.bold((severity === "error" ? style.red : style.yellow)(`${severity}:`));
  const [first, ...rest] = printable(diagnostic.message).split("\n");
  const more = [...rest, ...(diagnostic.hint ? [printable(diagnostic.hint)] : [])];
  return [`${printable(placeOf(diagnostic))}${label} ${first}`, ...more.flatMap((text) => indented(text, 2))];
}

/** As one string, for JSON. */
export function diagnosticText(diagnostic: Diagnostic): string {
  return `${placeOf(diagnostic)}${diagnostic.message}${diagnostic.hint ? `\n${diagnostic.hint}` : ""}`;
}
