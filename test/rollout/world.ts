// A pool of pretend machines around the real `decide`, for the property tests and the benchmark.
import { decide } from "../../src/fleet/rollout/index.ts";
import { ordersFor } from "../../src/fleet/rollout/orders.ts";
import { wantsCordon } from "../../src/fleet/rollout/slots.ts";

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

function soakAnswer(soaking, before, unwell) {
  const failure = (before?.since === soaking?.since && before?.failure) || unwell;
  return soaking && { since: soaking.since, failure, passed: !failure && soaking.isOver };
}

export class World {
  now = START;
  revision = { id: "r0", level: "restart", isBad: false };
  rollout = undefined;
  decision = undefined;

  /** `decider` is for planting a fault. */
  constructor(size, spec, hasNodes, decider = decide) {
    this.decider = decider;
    this.spec = { ...SPEC, ...spec };
    this.machines = Array.from({ length: size }, (_, index) => ({
      name: `m${String(index).padStart(6, "0")}`,
      isAlive: true,
      runs: "r0",
      breaksAt: Infinity,
      aliveUntil: START + 30_000,
      node: hasNodes ? { boot: "0" } : undefined,
      report: { offered: "r0", applied: "r0", modules: [] },
    }));
    this.revisions = new Map([["r0", this.revision]]);
    this.control();
  }

  /** A bad one fails as it is applied. With `failsAfterMs` it is applied, and fails its health that much later. */
  publish(level, isBad = false, failsAfterMs?) {
    this.revision = { id: `r${this.revisions.size}`, level, isBad, failsAfterMs };
    this.revisions.set(this.revision.id, this.revision);
    this.isKnownGood = false;
  }

  /** To the last other revision that every machine ran. */
  rollBack() {
    const earlier = [...this.revisions.values()].filter((each) => each !== this.revision);
    this.revision =
      earlier.findLast(({ id, wasEverywhere }) => wasEverywhere || id === "r0") ?? this.revision;
    this.isKnownGood = true;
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
    const { spec, revision, isKnownGood, rollout: before, now } = this;
    return { spec, rolloutId: revision.id, modulesDigest: revision.id, isKnownGood, before, members, now };
  }

  /** One reconcile. Without `acts`, the controller dies once its decision is stored. */
  control(acts = true) {
    const facts = this.facts();
    this.decision = this.decider(facts);
    this.rollout = JSON.parse(JSON.stringify(this.decision.rollout));
    this.isKnownGood = false;
    if (this.phase() === "Updated") this.revision.wasEverywhere = true;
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
    let { applied, previous, grant, modules } = report;
    const offered = (orders.goBack && previous) || orders.revision;
    if (grant?.phase === "Applying") {
      const hasFailed = !this.#apply(machine, this.revisions.get(grant.revision));
      modules = hasFailed
        ? [{ name: "app", state: "Failed", reason: "RestartFailed", message: "it fell over" }]
        : [];
      applied = hasFailed ? undefined : grant.revision;
      grant = { ...grant, phase: hasFailed ? "Failed" : "Done" };
    } else if (orders.grant && orders.grant.number > (grant?.number ?? 0)) {
      const { number, revision, withdrawn } = orders.grant;
      grant = { number, revision, phase: withdrawn || revision !== offered ? "Declined" : "Applying" };
      if (grant.phase === "Applying") previous ??= machine.runs;
    }
    machine.applying = grant?.phase === "Applying" ? this.revisions.get(grant.revision) : undefined;
    if (!orders.soak && applied !== undefined && grant?.phase !== "Applying") previous = undefined;
    const plan =
      applied === offered
        ? undefined
        : planAt(this.revisions.get(offered).level, `${machine.name} ${offered}`);
    const unwell = this.checksHealth(machine) && this.isFailing(machine) ? "app was not healthy" : undefined;
    const soak = soakAnswer(orders.soaking, report.soak, unwell);
    machine.report = { offered, applied, previous, grant, modules, plan, unwell, soak };
  }

  checksHealth(_machine) {
    return true;
  }

  /** False if it failed, and was undone. */
  #apply(machine, { id, level, isBad, failsAfterMs = Infinity }) {
    if (level === "cutover" && machine.node)
      machine.node = { ...machine.node, boot: `${machine.node.boot}+` };
    if (isBad || machine.isStuck) return false;
    Object.assign(machine, { runs: id, breaksAt: this.now + failsAfterMs });
    return true;
  }

  /** By a cause of its own, or by the revision that it runs. */
  isFailing({ isSick, breaksAt }) {
    return isSick === true || this.now >= breaksAt;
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
