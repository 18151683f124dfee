// A module that a person left waiting goes on waiting, for the agent and for commands that are about other modules.
import { exceeds, type Level } from "../../model/disruption.ts";
import type { HeldBack } from "../../model/ledger.ts";
import { waitsForPerson, type ModuleStatus } from "../../model/plan.ts";
import { sameValue } from "../../model/value.ts";
import type { PlanInput } from "../primitives/input.ts";

export function isHeldBack(input: PlanInput, module: string): boolean {
  return input.ledger.heldBack.has(module) && !isAbout(input, module);
}

/** How much the module may disturb with no approval. */
export function allowOf(input: PlanInput, module: string): Level {
  const { allow } = input.decisions;
  const held = isHeldBack(input, module) ? input.ledger.heldBack.get(module)?.allow : undefined;
  return held && exceeds(allow, held) ? held : allow;
}

/**
 * All that is held back once a person has given this command, where that differs from before. A low `--allow` also
 * holds the modules that go ahead or wait for something else, since a crash or a repair may leave them to the agent.
 */
export function heldBackAfter(
  input: PlanInput,
  statuses: readonly ModuleStatus[],
  approval: string | undefined,
): [string, HeldBack][] | undefined {
  const { ledger, decisions } = input;
  const { allow, about } = decisions;
  if (about === undefined) return undefined;
  const held = new Map(ledger.heldBack);
  for (const { name, state } of statuses) {
    if (isHeldBack(input, name)) continue;
    // While a release waits, the machine keeps the module and its successors as they were, and so held as they were.
    const isKept = input.inputs.has(name);
    if (waitsForPerson(state) && (!isKept || decisions.successors?.includes(name))) continue;
    const isLow = exceeds("restart", allow) && state !== "Ready" && isAbout(input, name);
    if (isKept && state === "AwaitingApproval") held.set(name, { allow, approval });
    else if (isKept && isLow) held.set(name, { allow });
    else held.delete(name);
  }
  return sameValue([...held], [...ledger.heldBack]) ? undefined : [...held];
}

function isAbout(input: PlanInput, module: string): boolean {
  const { about = [], take, force } = input.decisions;
  if (!input.inputs.has(module) || take.includes(module) || force.includes(module)) return true;
  return about === "all" || about.some((id) => id === `Module/${module}` || input.reads(module, id));
}
