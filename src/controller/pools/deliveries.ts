import { hasCode } from "../../kube/errors.ts";
import {
  MACHINES,
  ORDERS,
  OVERRIDES,
  overridesOf,
  overridesPatch,
  placeOfMachine,
  previewPatch,
  REVISION_TYPE,
} from "../../kube/fleet.ts";
import { MANAGED_BY, referenceTo, SECRETS } from "../../kube/resources.ts";
import { Failure } from "../../model/diagnostic.ts";
import { keyOf } from "../../model/kube-object.ts";
import { stillApplies, type MachineObject, type Orders, type RemoteOverride } from "../../model/machine.ts";
import type { Rollout, Slot } from "../../model/pool.ts";
import type { Member, PoolFacts } from "../../rollout/facts.ts";
import { ordersFor } from "../../rollout/orders.ts";
import type { Queue } from "../queue.ts";
import type { Term } from "../term.ts";
import type { Targets } from "../../fleet/revisions/fleet-renderer.ts";
import type { Envelope, Watched } from "./watched.ts";

const WRITES_AT_ONCE = 16;

/** What has been decided for a pool, and stored. */
export interface Ruling {
  facts: PoolFacts;
  rollout: Rollout;
  targets: Targets;
}

interface Addressed {
  pool: string;
  ruling: Ruling;
  member: Member;
  slot: Slot | undefined;
}

/** Keeps each machine's Secret as its pool has decided: the revision on offer, the grant and the overrides. */
export class Deliveries {
  readonly queue: Queue;
  readonly #term: Term;
  readonly #watched: Watched;
  readonly #byPool = new Map<string, Map<string, Addressed>>();

  constructor(term: Term, watched: Watched) {
    this.#term = term;
    this.#watched = watched;
    this.queue = term.queue("machines", WRITES_AT_ONCE, (name) => this.#deliver(name));
  }

  order(pool: string, ruling: Ruling): void {
    const slots = new Map(ruling.rollout.slots.map((slot) => [slot.machine, slot]));
    const own = new Map(
      ruling.facts.members.map((member) => [
        member.name,
        { pool, ruling, member, slot: slots.get(member.name) },
      ]),
    );
    this.#byPool.set(pool, own);
    for (const [name, addressed] of own) {
      const machine = this.#watched.machines.get(name);
      const envelope = this.#envelope(name);
      const orders = machine && this.#ordersOf(addressed, machine, envelope);
      if (orders && JSON.stringify(orders) !== envelope?.text) this.queue.add(name);
    }
  }

  forget(pool: string): void {
    for (const name of this.#byPool.get(pool)?.keys() ?? []) this.queue.add(name);
    this.#byPool.delete(pool);
  }

  #envelope(name: string): Envelope | undefined {
    return this.#watched.envelopes.get(keyOf(placeOfMachine(name)));
  }

  #ordersOf(
    { pool, ruling, member, slot }: Addressed,
    machine: MachineObject,
    envelope: Envelope | undefined,
  ): Orders | undefined {
    if (member.uid !== machine.metadata.uid) return undefined;
    return ordersFor(
      pool,
      { member, slot, before: envelope?.orders, overrides: liveOverrides(machine) },
      ruling.rollout,
      ruling.facts,
    );
  }

  async #deliver(name: string): Promise<number | undefined> {
    const { machines, envelopes } = this.#watched;
    try {
      await this.#removeIfOrphan(name);
      const machine = machines.get(name);
      if (!machine) return undefined;
      await this.#writeOrders(machine);
      await this.#withdrawIfAbandoned(machine);
      await this.#dropSpentOverrides(machine);
      return await this.#dropExpiredPreviews(name);
    } catch (error) {
      if (hasCode(error, 404, 409))
        await Promise.all([envelopes.reread(keyOf(placeOfMachine(name))), machines.reread(name)]);
      throw error;
    }
  }

  /** The garbage collector does this too, but a new Machine of the same name must never read the old one's revision. */
  async #removeIfOrphan(name: string): Promise<void> {
    const { machines, envelopes } = this.#watched;
    const isOrphan = (): boolean =>
      this.#envelope(name) !== undefined &&
      this.#envelope(name)?.owner?.uid !== machines.get(name)?.metadata.uid;
    if (isOrphan()) await machines.reread(name);
    if (!isOrphan()) return;
    await this.#term.kube.delete(SECRETS, {
      ...placeOfMachine(name),
      resourceVersion: this.#envelope(name)?.resourceVersion,
    });
    await envelopes.reread(keyOf(placeOfMachine(name)));
  }

  async #writeOrders(machine: MachineObject): Promise<void> {
    const { name } = machine.metadata;
    const envelope = this.#envelope(name);
    for (const own of this.#byPool.values()) {
      const addressed = own.get(name);
      const orders = addressed && this.#ordersOf(addressed, machine, envelope);
      if (!orders) continue;
      const text = JSON.stringify(orders);
      if (text === envelope?.text) return;
      const target = addressed.ruling.targets.get(name);
      const isNew =
        orders.revision !== envelope?.orders?.revision &&
        !(target instanceof Failure) &&
        target?.id === orders.revision;
      const data = isNew ? { revision: target.payload.toString("base64") } : undefined;
      const [place, annotations] = [placeOfMachine(name), { [ORDERS]: text }];
      const { kube } = this.#term;
      const fresh = {
        ...place,
        annotations,
        labels: MANAGED_BY,
        ownerReferences: [referenceTo(MACHINES, machine)],
      };
      return void this.#watched.envelopes.put(
        await (envelope
          ? kube.patch(SECRETS, place, {
              metadata: { resourceVersion: envelope.resourceVersion, annotations },
              data,
            })
          : kube.create(SECRETS, { metadata: fresh, type: REVISION_TYPE, data })),
      );
    }
  }

  /** A grant whose pool was deleted is in nobody's budget, and its Node is about to be given back. */
  async #withdrawIfAbandoned({ metadata: { name }, status }: MachineObject): Promise<void> {
    const { orders, resourceVersion } = this.#envelope(name) ?? {};
    const { grant } = orders ?? {};
    if (
      !orders ||
      !grant ||
      grant.withdrawn ||
      grant.number <= (status?.grant?.number ?? 0) ||
      this.#watched.pools.get(orders.pool)
    )
      return;
    const annotations = { [ORDERS]: JSON.stringify({ ...orders, grant: { ...grant, withdrawn: true } }) };
    this.#watched.envelopes.put(
      await this.#term.kube.patch(SECRETS, placeOfMachine(name), {
        metadata: { resourceVersion, annotations },
      }),
    );
  }

  /** One that was used, or whose drift was mended by hand, must not lie in wait for the next. */
  async #dropSpentOverrides(machine: MachineObject): Promise<void> {
    if (machine.metadata.annotations?.[OVERRIDES] === undefined) return;
    const live = liveOverrides(machine);
    if (live.length > 0 && live.length === overridesOf(machine).length) return;
    this.#watched.machines.put(
      await this.#term.kube.patch(MACHINES, machine.metadata, overridesPatch(machine, live)),
    );
  }

  /** `pool plan` removes its own, unless it is killed. Gives how long until the next expires. */
  async #dropExpiredPreviews(name: string): Promise<number | undefined> {
    const previews = this.#envelope(name)?.previews ?? [];
    const expired = previews.filter(([, expires]) => expires <= Date.now()).map(([id]) => id);
    for (const id of expired)
      this.#watched.envelopes.put(
        await this.#term.kube.patch(SECRETS, placeOfMachine(name), previewPatch(id, undefined)),
      );
    return previews.length > expired.length
      ? Math.max(0, Math.min(...previews.map(([, expires]) => expires)) - Date.now())
      : undefined;
  }
}

function liveOverrides(machine: MachineObject): RemoteOverride[] {
  return overridesOf(machine).filter((override) => stillApplies(override, machine.status?.modules ?? []));
}
