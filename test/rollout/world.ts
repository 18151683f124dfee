// A pool of pretend machines around the real `decide`, for the property tests and the benchmark.
import { decide } from "../../src/rollout/index.ts";
import { ordersFor } from "../../src/rollout/orders.ts";
import { wantsCordon } from "../../src/rollout/slots.ts";

export { decide };
export const START = Date.parse("2030-01-01T00:00:00Z");
export const SPEC = {
  moduleSelector: {},
  machineSelector: {},
  maxUnavailable: 1,
  paused: false,
  allow: "cutover",
  drainTimeout: 120_000,
  rebootTimeout: 600_000,
  approved: [],
};

export function planAt(level, id = "plan") {
  const action = { reload: "reload", restart: "restart", cutover: "reboot" }[level];
  const disruptions = action
    ? [{ target: level === "cutover" ? "machine" : "service:app", action, collateral: false }]
    : [];
  return { id, level, levelToApprove: level, changes: 1, resources: [], disruptions };
}

export class World {
  now = START;
  revision = { id: "r0", level: "restart", isBad: false };
  rollout = undefined;
  decision = undefined;

  constructor(size, spec, hasNodes) {
    this.spec = { ...SPEC, ...spec };
    this.machines = Array.from({ length: size }, (_, index) => ({
      name: `m${String(index).padStart(6, "0")}`,
      isAlive: true,
      aliveUntil: START + 30_000,
      node: hasNodes ? { boot: "0" } : undefined,
      report: { offered: "r0", applied: "r0", modules: [] },
    }));
    this.revisions = new Map([["r0", this.revision]]);
    this.control();
  }

  publish(level, isBad = false) {
    this.revision = { id: `r${this.revisions.size}`, level, isBad };
    this.revisions.set(this.revision.id, this.revision);
  }

  pass(ms) {
    this.now += ms;
    for (const machine of this.machines) if (machine.isAlive) machine.aliveUntil = this.now + 30_000;
  }

  facts() {
    const members = this.machines.map(({ name, aliveUntil, report, heard, node, podsLeft, orders }) => ({
      name,
      uid: name,
      target: this.revision.id,
      offeredAt: orders?.revision === this.revision.id ? Date.parse(orders.offeredAt) : undefined,
      aliveUntil,
      report: heard ?? report,
      node,
      podsLeft,
    }));
    return { spec: this.spec, rolloutId: this.revision.id, before: this.rollout, members, now: this.now };
  }

  /** One reconcile. Without `acts`, the controller dies once its decision is stored. */
  control(acts = true) {
    const facts = this.facts();
    this.decision = decide(facts);
    this.rollout = JSON.parse(JSON.stringify(this.decision.rollout));
    const slots = new Map(this.rollout.slots.map((slot) => [slot.machine, slot]));
    for (const [index, machine] of acts ? this.machines.entries() : []) {
      const slot = slots.get(machine.name);
      machine.orders = ordersFor(
        "pool",
        { member: facts.members[index], slot, before: machine.orders, overrides: [] },
        this.rollout,
        facts,
      );
      machine.podsLeft = slot?.phase === "Draining" ? [] : undefined;
      if (slot?.phase === "Draining")
        machine.node = { ...machine.node, cordon: machine.node.cordon ?? "ours" };
      else if (machine.node?.cordon === "ours" && !(slot && wantsCordon(slot)))
        machine.node = { ...machine.node, cordon: undefined };
    }
  }

  /** One step of an agent: it finishes what it began, or plans and takes up a grant. */
  work(machine) {
    const { orders, report } = machine;
    if (!machine.isAlive) return;
    let { applied, grant, modules } = report;
    if (grant?.phase === "Applying") {
      const { isBad, level } = this.revisions.get(grant.revision);
      modules = isBad
        ? [{ name: "app", state: "Failed", reason: "RestartFailed", message: "it fell over" }]
        : [];
      applied = isBad ? undefined : grant.revision;
      grant = { ...grant, phase: isBad ? "Failed" : "Done" };
      if (level === "cutover" && machine.node)
        machine.node = { ...machine.node, boot: `${machine.node.boot}+` };
    } else if (orders.grant && orders.grant.number > (grant?.number ?? 0)) {
      const { number, revision, withdrawn } = orders.grant;
      grant = {
        number,
        revision,
        phase: withdrawn || revision !== orders.revision ? "Declined" : "Applying",
      };
    }
    const plan =
      applied === orders.revision
        ? undefined
        : planAt(this.revisions.get(orders.revision).level, `${machine.name} ${orders.revision}`);
    machine.report = { offered: orders.revision, applied, grant, modules, plan };
  }

  /** Those that Lightfoot has taken down at this moment, in truth. */
  disrupted() {
    const isDown = ({ grant }) =>
      grant?.phase === "Applying" &&
      ["restart", "cutover"].includes(this.revisions.get(grant.revision).level);
    return this.machines.filter(({ report, node }) => isDown(report) || node?.cordon === "ours");
  }

  /** Which of the first three conditions are true. */
  phase() {
    return this.decision.conditions
      .slice(0, 3)
      .filter(({ status }) => status === "True")
      .map(({ type }) => type)
      .join();
  }
}
