import type { State } from "#model/plan.ts";
import { shellLine } from "../next.ts";
import type { Tense } from "../text.ts";
import type { FleetResult } from "./result.ts";

const MAX_SUGGESTIONS = 4;

export interface FleetInvocation {
  /** The command that carries it out, without the options below and `--approve`. */
  words: string[];
  /** The options that reach the same machines. */
  reach: string[];
}

/** The exact commands that the user could run next on a fleet. */
export function fleetCommands(
  { machines, approval, pools }: FleetResult,
  tense: Tense,
  { words, reach }: FleetInvocation,
): string[] {
  const line = (...parts: string[]): string => shellLine(["lightfoot", ...parts]);
  // A machine chose these words, and one that begins with a dash would be an option.
  const named = (state: State): string[] => [
    ...new Set(
      machines.flatMap(({ shown }) =>
        (shown.at(-1)?.report.modules ?? []).flatMap((each) =>
          each.state === state && /^[A-Za-z0-9][\w.-]*$/.test(each.name) ? each.name : [],
        ),
      ),
    ),
  ];
  const [held, drifted] = [named("Held"), named("Drifted")];
  const isUnkept = tense === "plan" && words.includes("-f");
  const awaits = machines.some(({ reason }) => reason === "AwaitingApproval");
  const isHalted = pools.some(({ halted }) => halted);
  const isOpen = machines.some(
    ({ state, plan }) =>
      state === "Unknown" ||
      (state === "Unreachable" && tense === "applied") ||
      (plan !== undefined && !(isHalted && tense !== "plan")),
  );

  const commands: string[] = [];
  if (isHalted && words[0] === "apply") commands.push(line("rollback", ...reach));
  if (awaits && approval) commands.push(line(...words, ...reach, "--approve", approval));
  else if (isOpen || (isUnkept && drifted.length > 0)) commands.push(line(...words, ...reach));
  if (held.length > 0)
    commands.push(isUnkept ? line(...words, ...reach, "--take") : line("take", ...held, ...reach));
  if (drifted.length > 0) commands.push(line("force", ...drifted, ...reach));
  return commands.slice(0, MAX_SUGGESTIONS);
}
