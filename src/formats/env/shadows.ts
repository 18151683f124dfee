import type { Bytes } from "../../model/bytes.ts";
import { decode } from "../core/encoding.ts";
import { refuseUnfit } from "../core/limits.ts";
import { lineNumber } from "../core/lines.ts";
import { UNKNOWN } from "../keyed/settings.ts";
import { ASSIGNMENT, BEFORE_COMMAND, env, settingsOf } from "./index.ts";
import { statementsOf } from "./statements.ts";

/**
 * Finds the line on which a script assigns a variable after its last plain assignment. A script that has read the
 * variable, to extend it or to give it a default, builds on that assignment and does not count.
 */
export function envShadows(bytes: Bytes): (variable: string) => number | undefined {
  refuseUnfit(bytes, env.limit);
  const text = decode(bytes).replace(/^\ufeff/, "");
  const [shadows, read] = [new Map<string, number>(), new Set<string>()];
  for (const { path, start, end } of settingsOf(text)) {
    const [name = UNKNOWN] = path;
    shadows.delete(name);
    read.delete(name);
    if (name !== UNKNOWN) continue;
    const script = text.slice(start, end);
    for (const [, variable] of script.matchAll(/\$\{?(\w+)/g)) read.add(variable!);
    for (const variable of assignedBy(script)) if (!read.has(variable)) shadows.set(variable, start);
  }
  return (variable) => (shadows.has(variable) ? lineNumber(text, shadows.get(variable)!) : undefined);
}

/** In `A=1 command`, only the command gets the variable. */
function assignedBy(script: string): string[] {
  const commands: string[][] = [[]];
  for (const { start, end } of [...statementsOf(script)].flatMap(({ tokens }) => tokens)) {
    const word = script.slice(start, end);
    if (BEFORE_COMMAND.has(word)) commands.push([]);
    else commands.at(-1)!.push(word);
  }
  return commands.flatMap((command) => {
    const names = command.flatMap((word) => ASSIGNMENT.exec(word)?.[1] ?? []);
    return names.length === command.length || ["export", "readonly"].includes(command[0]!) ? names : [];
  });
}
