import type { TargetMap } from "#fleet/revisions/fleet-renderer.ts";
import type { TargetRevision } from "#fleet/revisions/pool-renderer.ts";
import type { Member, PoolFacts } from "#fleet/rollout/facts.ts";
import { ordersFor, withdrawnUnlessAnswered } from "#fleet/rollout/orders.ts";
import { SECRETS } from "../../client/resources.ts";
import type { Queue } from "../queue.ts";
import type { Term } from "../term.ts";
import { liveOverrides, OVERRIDES, overridesOf, overridesPatch } from "../../fleet/overrides.ts";
import {
  MACHINES,
  ORDERS,
  placeOfMachine,
  previewPatch,
  revisionSecretOf,
  type MachineObject,
} from "../../fleet/resources.ts";
import { Failure } from "#model/diagnostic.ts";
import type { Orders } from "#model/machine.ts";
import type { Rollout, Slot } from "#model/pool.ts";
import type { SecretInfo, PoolCaches } from "./watched.ts";

const WRITES_AT_ONCE = 16;

/** What has been decided for a pool, and stored. */
interface StoredDecision {
  facts: PoolFacts;
  rollout: Rollout;
  targets: TargetMap;
}

interface Addressed {
  pool: string;
  decision: StoredDecision;
  member: Member;
  slot: Slot | undefined;
}

/** Keeps each machine's Secret as its pool has decided: the revision on offer, the grant and the overrides. */
export class Deliveries {
  readonly queue: Queue;
  readonly #term: Term;
  readonly #watched: PoolCaches;
  readonly #byPool = new Map<string, Map<string, Addressed>>();

  constructor(term: Term, watched: PoolCaches) {
    this.#term = term;
    this.#watched = watched;
    this.queue = term.queue("machines", WRITES_AT_ONCE, (name) => this.#deliver(name));
  }

  order(pool: string, decision: StoredDecision): void {
    const slots = new Map(decision.rollout.slots.map((slot) => [slot.machine, slot]));
    const { members } = decision.facts;
    const own = new Map(
      members.map((member) => [member.name, { pool, decision, member, slot: slots.get(member.name) }]),
    );
    this.#byPool.set(pool, own);
    for (const [name, addressed] of own) {
      const machine = this.#watched.machines.get(name);
      const secret = this.#watched.secretOf(name);
      const orders = machine && this.#ordersOf(addressed, machine, secret);
      if (orders && JSON.stringify(orders) !== secret?.text) this.queue.add(name);
    }
  }

  forget(pool: string): void {
    for (const name of this.#byPool.get(pool)?.keys() ?? []) this.queue.add(name);
    this.#byPool.delete(pool);
  }

  #ordersOf(
    { pool, decision, member, slot }: Addressed,
    machine: MachineObject,
    secret: SecretInfo | undefined,
  ): Orders | undefined {
    if (member.uid !== machine.metadata.uid) return undefined;
    const recipient = { member, slot, before: secret?.orders, overrides: liveOverrides(machine) };
    return ordersFor(pool, recipient, decision.rollout, decision.facts);
  }

  async #deliver(name: string): Promise<number | undefined> {
    await this.#removeIfOrphan(name);
    const machine = this.#watched.machines.get(name);
    if (!machine) return undefined;
    await this.#writeOrders(machine);
    await this.#withdrawIfAbandoned(machine);
    await this.#dropSpentOverrides(machine);
    return this.#dropExpiredPreviews(name);
  }

  /** The garbage collector does this too, but a new Machine of the same name must never read the old one's revision. */
  async #removeIfOrphan(name: string): Promise<void> {
    const { machines, secretInfos } = this.#watched;
    const orphan = (): SecretInfo | undefined => {
      const secret = this.#watched.secretOf(name);
      return secret?.owner?.uid === machines.get(name)?.metadata.uid ? undefined : secret;
    };
    if (orphan()) await machines.reread({ name });
    const [place, left] = [placeOfMachine(name), orphan()];
    if (!left) return;
    await this.#term.kube
      .delete(SECRETS, { ...place, resourceVersion: left.resourceVersion })
      .finally(() => secretInfos.reread(place));
  }

  async #writeOrders(machine: MachineObject): Promise<void> {
    const { name } = machine.metadata;
    const secret = this.#watched.secretOf(name);
    for (const own of this.#byPool.values()) {
      const addressed = own.get(name);
      const orders = addressed && this.#ordersOf(addressed, machine, secret);
      if (orders) return this.#send(machine, secret, orders, addressed.decision.targets.get(name));
    }
  }

  /** No budget counts the grant of a deleted pool, and its Node is about to be uncordoned, so it must not begin. */
  async #withdrawIfAbandoned(machine: MachineObject): Promise<void> {
    const secret = this.#watched.secretOf(machine.metadata.name);
    const orders = secret?.orders;
    if (!orders?.grant || this.#watched.pools.get(orders.pool)) return;
    const grant = withdrawnUnlessAnswered(orders.grant, machine.status);
    if (grant.withdrawn !== orders.grant.withdrawn) await this.#send(machine, secret, { ...orders, grant });
  }

  /** Refused if the Secret is no longer as in `envelope`. The revision goes along when the orders first name it. */
  async #send(
    machine: MachineObject,
    secret: SecretInfo | undefined,
    orders: Orders,
    target?: TargetRevision | Failure,
  ): Promise<void> {
    const annotations = { [ORDERS]: JSON.stringify(orders) };
    if (annotations[ORDERS] === secret?.text) return;
    const isNew =
      orders.revision !== secret?.orders?.revision &&
      !(target instanceof Failure) &&
      target?.id === orders.revision;
    const data = isNew ? { revision: target.payload.toString("base64") } : undefined;
    const [{ kube }, place] = [this.#term, placeOfMachine(machine.metadata.name)];
    const request = secret
      ? kube.patch(SECRETS, place, {
          metadata: { resourceVersion: secret.resourceVersion, annotations },
          data,
        })
      : kube.create(SECRETS, { ...revisionSecretOf(machine, annotations), data });
    await this.#watched.secretInfos.write(place, request);
  }

  /** An override that was used, or whose drift was repaired by hand, must not apply to later drift. */
  async #dropSpentOverrides(machine: MachineObject): Promise<void> {
    if (machine.metadata.annotations?.[OVERRIDES] === undefined) return;
    const live = liveOverrides(machine);
    if (live.length > 0 && live.length === overridesOf(machine).length) return;
    const request = this.#term.kube.patch(MACHINES, machine.metadata, overridesPatch(machine, live));
    await this.#watched.machines.write(machine.metadata, request);
  }

  /** `pool plan` removes its own, unless it is killed. Gives how long until the next expires. */
  async #dropExpiredPreviews(name: string): Promise<number | undefined> {
    const previews = this.#watched.secretOf(name)?.previews ?? [];
    const expired = previews.filter(([, expires]) => expires <= Date.now()).map(([id]) => id);
    const place = placeOfMachine(name);
    for (const id of expired)
      await this.#watched.secretInfos.write(
        place,
        this.#term.kube.patch(SECRETS, place, previewPatch(id, undefined)),
      );
    return previews.length > expired.length
      ? Math.max(0, Math.min(...previews.map(([, expires]) => expires)) - Date.now())
      : undefined;
  }
}
