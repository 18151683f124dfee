// A module that is no longer given, and that nobody asked to release, may have been left out by mistake.
import { addressOf } from "#model/address.ts";
import { keyOfDisruption, type Disruption } from "#model/disruption.ts";
import type { ModuleStatus } from "#model/plan.ts";
import { altersMachine, type Step } from "#model/step.ts";
import { listed } from "#model/wording.ts";
import type { PlanInput } from "../primitives/input.ts";
import { nameOfStep } from "../primitives/step-names.ts";
import type { Effects } from "./consumers/index.ts";

/** The modules that were left out. One that was released earlier and only owes a restart is not among them. */
export function omittedAmong(releasing: readonly string[], { ledger, decisions }: PlanInput): string[] {
  const isKnown = (name: string): boolean =>
    ledger.documents.has(`Module/${name}`) || ledger.modules.get(name)?.applied !== undefined;
  return releasing.filter((name) => isKnown(name) && !decisions.released?.includes(name));
}

/** Marks what the omitted modules would stop, which makes each of those a cutover. */
export function withOmissions(effects: Effects, omitted: readonly string[]): Effects {
  const stops = new Set(
    omitted
      .flatMap((name) => effects.disruptions.get(name) ?? [])
      .filter(({ action }) => action !== "reload")
      .map(keyOfDisruption),
  );
  const marked = (modules: readonly string[], disruptions: Disruption[]): Disruption[] =>
    modules.some((name) => omitted.includes(name))
      ? disruptions.map((each) => (stops.has(keyOfDisruption(each)) ? { ...each, omitted: true } : each))
      : disruptions;
  const disruptions = new Map(Array.from(effects.disruptions, ([name, own]) => [name, marked([name], own)]));
  for (const name of omitted)
    for (const lost of lossesWith(name, effects))
      disruptions.set(name, [...(disruptions.get(name) ?? []), lost]);
  return {
    ...effects,
    disruptions,
    actions: effects.actions.map((action) => ({
      ...action,
      disruptions: marked(action.modules, action.disruptions),
    })),
  };
}

/** What else an omitted module's release needs an approval for. An `onRelease` may stop or remove anything. */
export function lossesWith(module: string, effects: Effects): Disruption[] {
  const commands = effects.actions.filter(
    ({ consumer, modules }) => consumer.task?.isRelease && modules.includes(module),
  );
  const because = "its onRelease takes back what it did";
  return [
    ...commands.map(({ target }): Disruption => ({
      target,
      action: "stop",
      because,
      collateral: false,
      omitted: true,
    })),
    ...accessLostWith(module, effects),
  ];
}

/** Revoking a key or a membership that was there before Lightfoot can lock people out, so it needs an approval. */
function accessLostWith(module: string, { steps }: Effects): Disruption[] {
  const revoked = steps.filter((step) => step.module === module && step.revokes);
  if (revoked.length === 0) return [];
  const because = `it revokes what was there first: ${listed([...new Set(revoked.map(nameOfStep))])}`;
  return [{ target: addressOf("access", module), action: "stop", because, collateral: false, omitted: true }];
}

/** While an omitted module waits, so do the omitted ones that it needs, and those that would take its place. */
export function waitingWithOmitted(
  omitted: readonly string[],
  waiting: ReadonlyMap<string, ModuleStatus>,
  { ledger, decisions, revision }: PlanInput,
  steps: readonly Step[],
): ModuleStatus[] {
  return omitted.flatMap((name) => {
    const state = waiting.get(name)?.state;
    if (state === undefined) return [];
    const block = (others: readonly string[], relation: string): ModuleStatus[] => {
      const message = `${relation} module ${name}, which is left out and is ${state}`;
      return others.map((other) => ({ name: other, state: "Blocked", reason: "NeedsModule", message }));
    };
    const needed = (ledger.modules.get(name)?.needs ?? []).filter((other) => omitted.includes(other));
    // Modules whose conditions exclude each other do not conflict as documents, so only the ledger tells.
    const takers = (revision.leftOut?.includes(name) ? steps : [])
      .filter(
        (step) =>
          step.module !== name && altersMachine(step) && ledger.claims.get(step.id)?.owners.includes(name),
      )
      .map(({ module }) => module);
    return [
      ...block(needed, "is needed by"),
      ...block([...(decisions.successors ?? []), ...new Set(takers)], "waits for the release of"),
    ];
  });
}
