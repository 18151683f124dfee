import { must } from "#model/bug.ts";
import { groupBy } from "#model/group-by.ts";
import { withCommandsOrdered } from "./command-order.ts";
import type { Findings, EntryPlace } from "./findings.ts";
import type { Lowered } from "./lower-module.ts";

/** For each module, the modules that it needs, and the declaration that causes each need. */
type Needs = Map<string, Map<string, EntryPlace>>;

/** Adds the implied needs, and puts each module after those that it needs. `all` must be sorted by name. */
export function orderModules(all: Lowered[], leftOut: string[], findings: Findings): Lowered[] {
  const needs = needsOf(withCommandsOrdered(all, findings));
  // A module whose `when` does not hold has nothing to do here, so there is nothing to wait for.
  for (const own of needs.values()) for (const name of leftOut) own.delete(name);
  for (const { module } of all) module.needs = [...needs.get(module.name)!.keys()].toSorted();

  const waiting = new Map(all.map((lowered) => [lowered.module.name, lowered]));
  const links = all.flatMap(({ module }) => module.needs.map((needed) => ({ name: module.name, needed })));
  const dependents = groupBy(links, ({ needed }) => needed);
  const isReady = (name: string): boolean =>
    waiting.get(name)?.module.needs.every((needed) => !waiting.has(needed)) ?? false;
  // This is in reverse order of name, so that the next module is at the end.
  const ready = [...waiting.keys()].filter(isReady).toReversed();
  const ordered: Lowered[] = [];
  while (waiting.size > 0) {
    const isStuck = ready.length === 0;
    const next = isStuck ? findCycle(waiting) : ready.splice(-1);
    if (isStuck) reportCycle(next, needs, findings);
    for (const name of next) {
      ordered.push(waiting.get(name)!);
      waiting.delete(name);
    }
    const freed = new Set(next.flatMap((name) => dependents.get(name) ?? []).map(({ name }) => name));
    for (const name of freed)
      if (isReady(name)) ready.splice(ready.findLastIndex((other) => other > name) + 1, 0, name);
  }
  return ordered;
}

function needsOf(all: Lowered[]): Needs {
  const providers = new Map<string, string[]>();
  for (const { module, provides } of all)
    for (const thing of provides) providers.set(thing, [...(providers.get(thing) ?? []), module.name]);

  const needs: Needs = new Map();
  for (const { module, uses, provides } of all) {
    const own = new Map<string, EntryPlace>();
    for (const [thing, place] of uses)
      if (!provides.has(thing)) for (const provider of providers.get(thing) ?? []) own.set(provider, place);
    module.needs.forEach((name, index) =>
      own.set(name, { module: module.name, pointer: ["spec", "needs", index] }),
    );
    needs.set(module.name, own);
  }
  return needs;
}

/** Every remaining module waits for another remaining one, so following their needs must reach a cycle. */
function findCycle(waiting: ReadonlyMap<string, Lowered>): string[] {
  const walked = new Set<string>();
  let name = must(waiting.keys().next().value, "a waiting module");
  while (!walked.has(name)) {
    walked.add(name);
    name = waiting.get(name)!.module.needs.find((needed) => waiting.has(needed))!;
  }
  return [...walked].slice([...walked].indexOf(name));
}

function reportCycle(cycle: string[], needs: Needs, findings: Findings): void {
  const links = cycle.map((name, index) => {
    const needed = cycle[(index + 1) % cycle.length]!;
    return { needed, place: needs.get(name)!.get(needed)! };
  });
  findings.fail(
    links[0]!.place,
    `needs form a cycle: ${links.map(({ place, needed }) => `${findings.name(place)} needs ${needed}`).join(", ")}`,
    "Move what they share into a module of its own. Using a module's secret, issuer, registry, service or command's output also needs it.",
  );
}
