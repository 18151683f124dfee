import type { Kube } from "../kubernetes/client/client.ts";
import { ignoring } from "../kubernetes/client/errors.ts";
import { drainedAmong, podsToEvict } from "../kubernetes/client/nodes.ts";
import type { Drain } from "../model/drain.ts";
import { inBatches } from "./batches.ts";

/** The dashboard looks far more often than a Node's Pods change. */
const FRESH_MS = 10_000;

/** What the drains of some Nodes would evict. Pods are listed only for those, since a cluster may have very many. */
export class Drains {
  readonly #kube: Kube;
  readonly #seen = new Map<string, { drain: Drain; at: number }>();

  constructor(kube: Kube) {
    this.#kube = kube;
  }

  /** As of the last look. */
  of(node: string): Drain {
    return this.#seen.get(node)?.drain ?? { node };
  }

  async look(nodes: readonly string[]): Promise<void> {
    const since = performance.now() - FRESH_MS;
    await inBatches(
      nodes.filter((node) => (this.#seen.get(node)?.at ?? -Infinity) < since),
      async (node) => {
        const pods = await podsToEvict(this.#kube, node).then(drainedAmong, ignoring(403));
        this.#seen.set(node, { drain: { node, pods }, at: performance.now() });
      },
    );
  }
}
