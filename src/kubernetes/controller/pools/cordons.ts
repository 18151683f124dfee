import { cordonPatch, drainedAmong, evictPods, NODES, podsToEvict, type Pod } from "../../fleet/nodes.ts";
import { lossesOf, type Slot } from "#model/pool.ts";
import { isUnderway } from "#model/machine.ts";
import { sameValue } from "#model/value.ts";
import { allowsLosses, wantsCordon } from "#fleet/rollout/slots.ts";
import type { Queue } from "../queue.ts";
import type { Term } from "../term.ts";
import type { KnownNode, PoolCaches } from "./watched.ts";

const NODES_AT_ONCE = 8;
/** Between tries of a drain: a tenth of the time that it has taken, within these bounds. */
const DRAIN_PAUSE_MS = [500, 5000] as const;

/** Cordons and drains the Nodes whose slots ask for it, and lifts our cordon, and only ours, from all others. */
export class Cordons {
  readonly queue: Queue;
  readonly #term: Term;
  readonly #watched: PoolCaches;
  readonly #changed: (machine: string) => void;
  readonly #drains = new Map<string, { since: string; podsLeft: string[] }>();
  /** What each Node's drain would lose. Tracked once a drain was refused for losing more than was approved. */
  readonly #losses = new Map<string, string[]>();

  constructor(term: Term, watched: PoolCaches, changed: (machine: string) => void) {
    this.#term = term;
    this.#watched = watched;
    this.#changed = changed;
    this.queue = term.queue("nodes", NODES_AT_ONCE, (name) => this.#reconcile(name));
  }

  /** The pods that the current drain has left. An earlier drain's result is ignored. */
  podsLeft(name: string): string[] | undefined {
    const drain = this.#drains.get(name);
    return drain && drain.since === this.#slotOf(name)?.since ? drain.podsLeft : undefined;
  }

  losses(name: string): string[] | undefined {
    return this.#losses.get(name);
  }

  #slotOf(name: string): Slot | undefined {
    const slots = this.#watched.pools.values().flatMap(({ status }) => status?.rollout?.slots ?? []);
    return slots.find((slot) => slot.machine === name && wantsCordon(slot));
  }

  async #reconcile(name: string): Promise<number | undefined> {
    const node = this.#watched.nodes.get(name);
    const slot = node && this.#slotOf(name);
    if (node && slot?.phase === "Draining") return this.#drain(name, node, slot);
    this.#drains.delete(name);
    if (!node?.isMarked) return this.#followLosses(name);
    // Its pool may have been deleted in the middle of the update.
    if (!slot && node.facts.cordon && isUnderway(this.#watched.machines.get(name)?.status?.grant))
      return DRAIN_PAUSE_MS[1];
    // Once someone has lifted our cordon, the mark must go, or their next cordon would pass for ours.
    if (!slot || !node.facts.cordon) await this.#setCordon(name, node, { isCordoned: false });
    return this.#followLosses(name);
  }

  /** The Pod that held a drain up may go by itself, and the approval then covers the drain again. */
  async #followLosses(name: string): Promise<number | undefined> {
    if (!this.#watched.machines.get(name)?.status?.plan) this.#losses.delete(name);
    if (!this.#losses.has(name)) return undefined;
    this.#noteLosses(name, lossesOf(drainedAmong(await podsToEvict(this.#term.kube, name))));
    return DRAIN_PAUSE_MS[1];
  }

  #noteLosses(name: string, losses: string[]): void {
    if (sameValue(this.#losses.get(name), losses)) return;
    this.#losses.set(name, losses);
    this.#changed(name);
  }

  /** Gives undefined if evicting the pods would lose something that was not approved. */
  async #approvedPods(name: string, slot: Slot): Promise<Pod[] | undefined> {
    const pods = await podsToEvict(this.#term.kube, name);
    const losses = lossesOf(drainedAmong(pods));
    if (allowsLosses(slot, losses)) {
      this.#losses.delete(name);
      return pods;
    }
    this.#drains.delete(name);
    this.#noteLosses(name, losses);
    return undefined;
  }

  async #drain(name: string, node: KnownNode, slot: Slot): Promise<number> {
    const { since } = slot;
    if (!node.facts.cordon) {
      this.#drains.delete(name);
      if (!(await this.#approvedPods(name, slot))) return DRAIN_PAUSE_MS[0];
      await this.#setCordon(name, node, { isCordoned: true });
    }
    // Pods could arrive until the cordon was set, so they are listed after it too.
    const pods = await this.#approvedPods(name, slot);
    if (!pods) return DRAIN_PAUSE_MS[0];
    const before = this.podsLeft(name);
    const podsLeft = await evictPods(this.#term.kube, pods, { isDown: node.facts.trouble === "NotReady" });
    this.#drains.set(name, { since, podsLeft });
    if (!sameValue(before, podsLeft)) this.#changed(name);
    const [least, most] = DRAIN_PAUSE_MS;
    return Math.min(Math.max((Date.now() - Date.parse(since)) / 10, least), most);
  }

  async #setCordon(name: string, { resourceVersion }: KnownNode, { isCordoned = false }): Promise<void> {
    const patch = cordonPatch(resourceVersion, { isCordoned });
    const node = await this.#watched.nodes.write({ name }, this.#term.kube.patch(NODES, { name }, patch));
    const [reason, message] = isCordoned
      ? ["Cordoned", "cordoned for a cutover"]
      : ["Uncordoned", "Lightfoot's cordon is lifted"];
    void this.#term.event(NODES, node, { type: "Normal", reason, message });
  }
}
