import { shellWord } from "#model/shell-word.ts";
import { isUndeclared, levelOf } from "#model/disruption.ts";
import type { Outcome } from "#model/outcome.ts";
import type { State } from "#model/plan.ts";
import type { Tense } from "./text.ts";

const MAX_SUGGESTIONS = 4;

/** How the command was invoked, so that the suggested next commands can repeat it. */
export interface Invocation {
  /** The command that carries it out, without `--root` and `--approve`. */
  words: string[];
  root: string | undefined;
  /** Its documents are not yet the machine's kept documents, so `take` and `force` would not see them. */
  isUnkept: boolean;
}

export function shellLine(words: readonly string[]): string {
  return words.map((word) => (/^[\w./=:@,+%-]+$/.test(word) ? word : shellWord(word))).join(" ");
}

/** The exact commands that the user could run next. */
export function nextCommands(
  { modules, approval, level, disruptions }: Outcome,
  tense: Tense,
  { words, root, isUnkept }: Invocation,
): string[] {
  const named = (state: State): string[] =>
    modules.filter((each) => each.state === state).map(({ name }) => name);
  const line = (...parts: string[]): string =>
    shellLine(["lightfoot", ...parts, ...(root === undefined ? [] : ["--root", root])]);
  const approve = approval === undefined ? [] : ["--approve", approval];
  const cutsOver = (name: string): boolean =>
    level === "cutover" &&
    levelOf(disruptions.filter((each) => each.modules.includes(name) && !each.skipped)) === "cutover";
  const guesses = (name: string): boolean =>
    disruptions.some((each) => each.modules.includes(name) && isUndeclared(each));
  const approving = (names: string[]): string[] =>
    names.some(cutsOver) || names.some(guesses) ? approve : [];
  const [held, drifted, awaiting] = [named("Held"), named("Drifted"), named("AwaitingApproval")];
  const isOpen = modules.some(
    ({ state, reason }) =>
      (state === "Pending" && reason !== "Rebooting") ||
      (state === "Failed" && tense === "status" && reason !== "Unhealthy"),
  );

  const commands: string[] = [];
  if (isUnkept && held.length > 0)
    commands.push(line(...words, "--take", ...(awaiting.length > 0 ? approve : approving(held))));
  else if (awaiting.length > 0) commands.push(line(...words, ...approve));
  else if (isOpen || (isUnkept && drifted.length > 0)) commands.push(line(...words));
  if (!isUnkept) commands.push(...held.map((name) => line("take", name, ...approving([name]))));
  commands.push(...drifted.map((name) => line("force", name, ...(isUnkept ? [] : approving([name])))));
  return commands.slice(0, MAX_SUGGESTIONS);
}
