import { hasType } from "#model/address.ts";
import type { Client } from "#model/client.ts";
import { exceeds, levelOf, type Level } from "#model/disruption.ts";
import { groupBy } from "#model/group-by.ts";
import type { ReportedDisruption } from "#model/machine.ts";
import { capitalised, counted, listed } from "#model/wording.ts";
import { connectionsOf, nameOfClient } from "#report/clients.ts";
import type { CauseReport, ChangeReport, DisruptionReport } from "#report/plan-report.ts";
import { describeAddress, LEVEL_MARKS, type Mark, outcomeLabel, STAYS_DOWN } from "../parts/inline.tsx";

// A plan as nodes and edges: key, to file, to service, to all that stops with it.

/** Beyond these counts, changes share one node. A disturbed target always has its own. */
const MOST = { causes: 6, keys: 4, harmless: 4, clients: 3 };
const VERBS = { create: "Is created", update: "Changes", delete: "Is deleted" };

/** A fleet's machines report less of a disruption than a plan has. */
export type Disturbed = ReportedDisruption & Partial<DisruptionReport>;

export interface PlanNode {
  id: string;
  kind: string;
  name: string;
  /** Only a key has it: the targets that read the key, of all that read its file. */
  affects?: string[];
  /** Its label says what happens to it. */
  mark: Mark;
  changes: ChangeReport[];
  disruptions: Disturbed[];
  /** Only a client has it: its connections to one target. */
  clients?: Client[];
}

export class PlanGraph {
  readonly things = new Map<string, PlanNode>();
  /** From each thing to those that it leads to. */
  readonly edges = new Map<string, Set<string>>();
  readonly #changes: Map<string, ChangeReport[]>;
  readonly #followers: Map<string | undefined, Disturbed[]>;

  constructor(changes: readonly ChangeReport[], disruptions: readonly Disturbed[]) {
    this.#changes = groupBy(changes, ({ resource }) => resource);
    this.#followers = groupBy(disruptions, ({ follows }) => follows);
    const disturbing = new Map<string, Effect[]>();
    for (const [target, own] of groupBy(disruptions, (each) => each.target))
      for (const effect of this.#addTarget(target, own))
        disturbing.set(effect.resource, [...(disturbing.get(effect.resource) ?? []), effect]);
    // A new secret may be why a file changes, so it is not labelled as disturbing nothing.
    const harmless = [...this.#changes.keys()].filter(
      (each) =>
        !disturbing.has(each) && !this.things.has(each) && !(disturbing.size > 0 && hasType(each, "secret")),
    );
    this.#addChanges(disturbing, harmless);
    for (const { target, follows } of disruptions) if (follows) this.#addFollowed(follows, target);
    for (const { target, clients } of disruptions) if (clients) this.#addClients(target, clients);
  }

  /** The thing, all that leads to it, and all that it leads to. */
  chainOf({ id, affects }: PlanNode): Set<string> {
    const after = new Set([id, ...(this.edges.get(id) ?? []), ...(affects ?? [])]);
    for (const each of after)
      if (!affects || !this.edges.get(id)?.has(each) || affects.includes(each))
        for (const next of this.edges.get(each) ?? []) after.add(next);
    const before = new Set([id]);
    for (const each of before)
      for (const [from, own] of this.edges) {
        const isCause = each === id || (this.things.get(from)?.affects?.some((to) => before.has(to)) ?? true);
        if (own.has(each) && isCause) before.add(from);
      }
    return new Set([...before, ...after]);
  }

  /** Returns the effect of each of its causes. */
  #addTarget(target: string, disruptions: Disturbed[]): Effect[] {
    // Docker may reload first, to turn live-restore on, and then restart.
    const lead = disruptions.find(({ action }) => action !== "reload") ?? disruptions[0]!;
    const level = levelOf([...disruptions, ...(this.#followers.get(target) ?? [])]);
    const label = `${outcomeLabel(lead)}${lead.skipped ? " (skipped)" : ""}`;
    const mark = lead.returns === "never" ? STAYS_DOWN : { ...LEVEL_MARKS[level], label };
    const changes = this.#changes.get(target) ?? [];
    this.things.set(target, { id: target, ...describeAddress(target), mark, changes, disruptions });
    return (lead.causes ?? []).map((cause) => {
      const isMilder =
        cause.onChange === "reload" && lead.causes?.some(({ onChange }) => onChange !== "reload");
      return { ...cause, target, level: isMilder ? "reload" : level };
    });
  }

  #addChanges(disturbing: Map<string, Effect[]>, harmless: string[]): void {
    const byTargets = groupBy(disturbing.keys(), (resource) =>
      JSON.stringify([...new Set(disturbing.get(resource)?.map(({ target }) => target))]),
    );
    for (const resources of byTargets.values()) {
      const [shown, rest] = split(resources, MOST.causes);
      for (const resource of shown) this.#addResource(resource, disturbing.get(resource) ?? []);
      this.#addRest(
        rest,
        rest.flatMap((resource) => disturbing.get(resource) ?? []),
      );
    }
    const [shown, rest] = split(harmless, this.things.size > 0 ? 0 : MOST.harmless);
    for (const resource of shown) this.#addResource(resource, []);
    this.#addRest(rest, []);
  }

  #addResource(resource: string, effects: Effect[]): void {
    const changes = this.#changes.get(resource) ?? [];
    const { action = "update", state } = changes[0] ?? {};
    const label = state ? (state === "running" ? "Starts" : "Stops") : VERBS[action];
    if (!this.things.has(resource))
      this.#add({ id: resource, ...describeAddress(resource), changes }, label, effects);
    for (const { target } of effects) this.#link(resource, target);

    const effectsOn = (keys: string[]): Effect[] =>
      effects.filter((effect) => effect.keys?.some((key) => keys.includes(key)));
    const disturbs = (key: string): number => Math.sign(effectsOn([key]).length);
    const keys = [...new Set(changes.flatMap((change) => change.keys ?? []))];
    const [shown, rest] = split(
      keys.toSorted((a, b) => disturbs(b) - disturbs(a)),
      MOST.keys,
    );
    for (const own of [...shown.map((key) => [key]), ...(rest.length > 0 ? [rest] : [])]) {
      const [id, level] = [JSON.stringify([resource, own[0]]), highest(effectsOn(own))];
      const name = own.length > 1 ? counted(own.length, "more key") : own[0]!;
      const needs = level === "none" ? "Disturbs nothing" : `Needs a ${level}`;
      this.#add(
        {
          id,
          kind: hasType(resource, "file") ? "Key" : "Field",
          name,
          affects: effectsOn(own).map(({ target }) => target),
          changes,
        },
        needs,
        effectsOn(own),
      );
      this.#link(id, resource);
    }
  }

  #addRest(resources: string[], effects: Effect[]): void {
    if (resources.length === 0) return;
    const [id, name] = [`rest:${resources[0]}`, counted(resources.length, "more change")];
    const changes = resources.flatMap((resource) => this.#changes.get(resource) ?? []);
    this.#add(
      { id, kind: "And", name, changes },
      effects.length > 0 ? `Need a ${highest(effects)}` : "Disturb nothing",
      effects,
    );
    for (const { target } of effects) this.#link(id, target);
  }

  /** A unit that starts is not disturbed itself, but may still stop others. */
  #addFollowed(id: string, follower: string): void {
    const known = this.things.get(id);
    if (!known?.disruptions.length) {
      const { changes = [], mark = { label: "Starts" } } = known ?? {};
      const level = levelOf(this.#followers.get(id) ?? []);
      this.#add({ id, ...describeAddress(id), changes }, mark.label, [{ level }]);
    }
    this.#link(id, follower);
  }

  #addClients(target: string, all: Client[]): void {
    const [shown, rest] = split([...groupBy(all, ({ from }) => from).values()], MOST.clients);
    for (const clients of [...shown, ...(rest.length > 0 ? [rest.flat()] : [])]) {
      const { from } = clients[0]!;
      const id = JSON.stringify(["client", target, from]);
      const name = shown.includes(clients) ? nameOfClient(from) : counted(rest.length, "more client");
      const mark: Mark = { label: `Loses ${connectionsOf(clients)}`, icon: "cross", tone: "warn" };
      this.things.set(id, { id, kind: "Client", name, mark, changes: [], disruptions: [], clients });
      this.#link(target, id);
    }
  }

  #add(thing: Omit<PlanNode, "mark" | "disruptions">, label: string, effects: { level: Level }[]): void {
    this.things.set(thing.id, {
      ...thing,
      mark: { ...LEVEL_MARKS[highest(effects)], label },
      disruptions: [],
    });
  }

  #link(from: string, to: string): void {
    if (from !== to) this.edges.set(from, (this.edges.get(from) ?? new Set<string>()).add(to));
  }
}

interface Effect extends CauseReport {
  target: string;
  level: Level;
}

function highest(effects: readonly { level: Level }[]): Level {
  return effects.reduce<Level>((most, { level }) => (exceeds(level, most) ? level : most), "none");
}

/** Never leaves a single item in the rest, since that item could as well be shown. */
function split<T>(items: T[], most: number): [T[], T[]] {
  return items.length > most + 1 ? [items.slice(0, most), items.slice(most)] : [items, []];
}

/** A plan in one sentence: the worst that it does. */
export function verdictOf(level: Level, disruptions: readonly Disturbed[]): string {
  const named = (test: (each: Disturbed) => boolean): string[] => [
    ...new Set(disruptions.filter(test).map(({ target }) => describeAddress(target).name)),
  ];
  if (level === "none") return "Nothing is disturbed";
  if (level === "reload") return `Reloads ${listed(named(() => true))}, and stops nothing`;
  const isOwn = ({ collateral, action }: Disturbed): boolean => !collateral && action !== "reload";
  const verbs = (["reboot", "stop", "recreate", "restart"] as const).flatMap((action) => {
    const names = named((each) => isOwn(each) && each.action === action);
    return names.length > 0 ? `${action}s ${listed(names)}` : [];
  });
  const others = named(({ collateral, action }) => collateral && action !== "reload");
  const too =
    others.length > 0 ? [`stops ${counted(others.length, verbs.length > 0 ? "other" : "thing")}`] : [];
  const all = [...verbs, ...too];
  const sentence = all.length > 1 ? `${all.slice(0, -1).join(", ")}, and ${all.at(-1)}` : all.join("");
  return capitalised(sentence);
}

export function lossOf(disruptions: readonly Disturbed[]): string | undefined {
  const lost = disruptions
    .filter(({ returns }) => returns === "never")
    .map(({ target }) => describeAddress(target));
  if (lost.length === 0) return undefined;
  const names = lost.map(({ kind, name }) => (kind === "Container" ? `container ${name}` : name));
  return `Would stay down: ${names.join(", ")}.`;
}
