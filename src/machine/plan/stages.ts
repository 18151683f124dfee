import { must } from "#model/bug.ts";
import type { LoweredModule } from "#model/claim.ts";
import { groupBy } from "#model/group-by.ts";
import { possibleActions } from "#model/decided.ts";
import type { Action, Group } from "#model/intent.ts";
import type { Step } from "#model/step.ts";
import { mayMovePorts } from "../primitives/container/exclusive.ts";
import { registryNeeds } from "../primitives/container/registries.ts";
import type { PlanDraft } from "../primitives/draft.ts";
import { firstModuleOf } from "./consumers/demands.ts";

/** By module: each module that it needs, and what for, where that was not declared. */
export type Needs = Map<string, Map<string, string | undefined>>;

/** The declared needs, and those that pulling an image or naming a new account implies. */
export function needsOf(
  modules: readonly LoweredModule[],
  steps: readonly Step[],
  accountMakers: ReadonlyMap<string, ReadonlyMap<string, string>>,
): Needs {
  const needs: Needs = new Map(
    modules.map(({ name, needs: names }) => [name, new Map(names.map((each) => [each, undefined]))]),
  );
  for (const [name, makers] of accountMakers)
    for (const [maker, what] of makers) needs.get(name)?.set(maker, what);
  for (const [name, needed, what] of registryNeeds(modules, steps)) needs.get(name)?.set(needed, what);
  return needs;
}

/** A union-find structure over modules' names. */
class DisjointSets {
  readonly #leaders = new Map<string, string>();

  leaderOf(name: string): string {
    const next = this.#leaders.get(name);
    return next === undefined ? name : this.leaderOf(next);
  }

  join(names: readonly string[]): void {
    const [leader, ...others] = new Set(names.map((name) => this.leaderOf(name)));
    if (leader !== undefined) for (const other of others) this.#leaders.set(other, leader);
  }
}

/** Puts the modules that have work into groups, and each group after those that it needs. */
export function stagesOf(
  draft: PlanDraft,
  modules: readonly string[],
  steps: readonly Step[],
  actions: readonly Action[],
  needs: Needs,
): Group[][] {
  const working = new Set(modules);
  const bound = boundTogether(steps, actions, working);
  const needed = new Map(modules.map((name) => [name, workNeededBy(name, needs, working, draft)]));
  const edges = (): Map<string, Set<string>> => {
    const members = groupBy(modules, (name) => bound.leaderOf(name));
    const leadersOf = (names: string[]): string[] =>
      names.flatMap((name) => needed.get(name) ?? []).map((name) => bound.leaderOf(name));
    return new Map(
      [...members].map(([leader, names]) => [
        leader,
        new Set(leadersOf(names).filter((other) => other !== leader)),
      ]),
    );
  };
  // Joining two modules can create a cycle through a third, which must then join them.
  let layers = layersOf(edges());
  for (; "cycle" in layers; layers = layersOf(edges())) bound.join(layers.cycle);

  const byLeader = <T>(items: readonly T[], moduleOf: (item: T) => string): Map<string, T[]> =>
    groupBy(items, (item) => bound.leaderOf(moduleOf(item)));
  const members = byLeader(modules, (name) => name);
  const ownSteps = byLeader(steps, (step) => step.module);
  const ownActions = byLeader(actions, firstModuleOf);
  return layers.map((leaders) =>
    leaders.map((leader): Group => {
      const names = must(members.get(leader), "a group's modules");
      return {
        modules: names.map((name) => ({
          name,
          inputs: draft.input.inputs.get(name),
          ...(draft.input.revision.leftOut?.includes(name) && { keepsDocument: true }),
          needs: [...(needs.get(name)?.keys() ?? [])],
        })),
        needs: [...new Set(names.flatMap((name) => needed.get(name) ?? []))].filter(
          (name) => !names.includes(name),
        ),
        steps: ownSteps.get(leader) ?? [],
        folders: [...new Set(names.flatMap((name) => [...(draft.folders.get(name) ?? [])]))].toSorted(),
        actions: inOrder(ownActions.get(leader) ?? [], names),
      };
    }),
  );
}

function boundTogether(
  steps: readonly Step[],
  actions: readonly Action[],
  working: ReadonlySet<string>,
): DisjointSets {
  const bound = new DisjointSets();
  const join = (names: readonly string[]): void => bound.join(names.filter((name) => working.has(name)));
  const firstOwners = new Map<string, string>();
  for (const { id, module, with: partners, heirs } of steps) {
    const other = firstOwners.get(id);
    if (other === undefined) firstOwners.set(id, module);
    if (other ?? partners ?? heirs) join([module, other ?? module, ...(partners ?? []), ...(heirs ?? [])]);
  }
  const acting = actions.flatMap(possibleActions).filter(({ verb }) => verb !== "watch");
  const byTarget = new Map(acting.map((action) => [action.target, action]));
  for (const { modules, disruptions } of acting) {
    join([...modules, ...disruptions.flatMap(({ target }) => byTarget.get(target)?.modules ?? [])]);
  }
  for (const { modules } of actions) join(modules);
  join(acting.filter(({ verb }) => verb === "reboot").flatMap(({ modules }) => modules));
  const isOfContainer = ({ consumer }: Action): boolean => consumer.type === "container";
  const joinWith = (leads: readonly Action[], isPartner: (action: Action) => boolean): void => {
    if (leads.length > 0) join([...leads, ...acting.filter(isPartner)].flatMap(({ modules }) => modules));
  };
  const passing = acting.filter(({ container }) => container?.freesPort ?? container?.awaitsPort);
  if (acting.some(mayMovePorts)) joinWith(passing, mayMovePorts);
  joinWith(
    acting.filter(({ movesStorage }) => movesStorage),
    isOfContainer,
  );
  return bound;
}

/** The modules with work that this one needs, also through modules with none. Releases go in reverse order. */
function workNeededBy(
  name: string,
  needs: Needs,
  working: ReadonlySet<string>,
  { input }: PlanDraft,
): string[] {
  if (!needs.has(name))
    return [...working].filter(
      (other) => !needs.has(other) && input.ledger.modules.get(other)?.needs?.includes(name),
    );
  return neededBy(name, needs, working).filter((other) => working.has(other));
}

/** All that the module needs, directly or through others, but not through those in `stopAt`. */
export function neededBy(name: string, needs: Needs, stopAt?: ReadonlySet<string>): string[] {
  const reached = new Set([name]);
  for (const each of reached)
    if (each === name || !stopAt?.has(each))
      for (const other of needs.get(each)?.keys() ?? []) reached.add(other);
  return [...reached].slice(1);
}

function layersOf(edges: ReadonlyMap<string, ReadonlySet<string>>): string[][] | { cycle: string[] } {
  const layers: string[][] = [];
  const left = new Set(edges.keys());
  const blockerOf = (name: string): string | undefined =>
    [...(edges.get(name) ?? [])].find((other) => left.has(other));
  while (left.size > 0) {
    const layer = [...left].filter((name) => blockerOf(name) === undefined);
    if (layer.length === 0) {
      const walked: string[] = [];
      let name = must([...left][0], "a module in the cycle");
      for (; !walked.includes(name); name = must(blockerOf(name), "the next module in the cycle"))
        walked.push(name);
      return { cycle: walked.slice(walked.indexOf(name)) };
    }
    for (const name of layer) left.delete(name);
    layers.push(layer);
  }
  return layers;
}

/**
 * Orders a group's actions. A change of the containers' storage comes first, and then services that may free a port
 * which a container waits for. Then come restarts with collateral, since they also restart those services. The rest go
 * by module.
 */
function inOrder(actions: readonly Action[], modules: readonly string[]): Action[] {
  const reach = (action: Action): number => {
    const { verb, disruptions } = action.instead?.[0] ?? action;
    return verb === "restart" ? Math.max(disruptions.length, 1) : 1;
  };
  const position = (action: Action): number => {
    const own = action.consumer.modules.map((name) => modules.indexOf(name)).filter((index) => index >= 0);
    return own.length > 0 ? Math.min(...own) : modules.indexOf(firstModuleOf(action));
  };
  const awaitsPort = actions.some(({ container }) => container?.awaitsPort);
  const turn = (action: Action): number =>
    action.movesStorage ? 0 : awaitsPort && mayMovePorts(action) ? 1 : 2;
  return actions.toSorted((a, b) => turn(a) - turn(b) || reach(b) - reach(a) || position(a) - position(b));
}
