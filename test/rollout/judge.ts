// Judges a rollout by what happens to the machines. It reads no report, and of a decision only its claim to be Ready.
import assert from "node:assert";

const LEASE_MS = 30_000;

const disrupts = (revision) => revision?.level === "restart" || revision?.level === "cutover";

export class Judge {
  /** What the history has reached. */
  reached = new Set();
  #world;
  #truths;

  constructor(world) {
    this.#world = world;
    this.#truths = world.machines.map((machine) => ({
      machine,
      heardAt: world.now,
      granted: 0,
      tookWhileDown: {},
      runs: machine.runs,
    }));
  }

  /** Its agent has had a turn, so the pool has had the chance to learn how it is. */
  worked(machine) {
    if (!machine.isAlive) return;
    const truth = this.#truths.find((each) => each.machine === machine);
    const isFailing = this.#world.isFailing(machine);
    if (!isFailing) truth.brokenBy = undefined;
    else if (
      truth.wasSeenWell &&
      !truth.isKnownToFail &&
      !machine.isSick &&
      machine.runs === this.#world.revision.id
    )
      truth.brokenBy = machine.runs;
    if (truth.runs !== machine.runs && machine.runs !== this.#world.revision.id && truth.isKnownToFail)
      this.reached.add("a canary that goes back");
    Object.assign(truth, { isKnownToFail: isFailing, runs: machine.runs, pending: undefined });
  }

  /** The controller has had a turn, and its orders have arrived. */
  controlled() {
    const { decision, spec, revisions } = this.#world;
    const isReady = decision.conditions.some(({ type, status }) => type === "Ready" && status === "True");
    const failing = this.#truths.filter((truth) => this.#isKnownDown(truth));
    assert(!isReady || failing.length === 0, "the pool is Ready while a machine is failing");

    const wereTaken = new Set(this.#truths.filter((truth) => truth.isTaken));
    const granted = this.#truths.filter(
      ({ machine, granted: number }) => machine.orders.grant?.number > number,
    );
    for (const truth of granted) {
      const { number, revision } = truth.machine.orders.grant;
      Object.assign(truth, { granted: number, pending: revisions.get(revision) });
      // To update one that is down already takes nothing down.
      if (truth.machine.runs !== revision) truth.tookWhileDown[revision] = truth.isKnownToFail;
    }
    for (const truth of this.#truths)
      Object.assign(truth, { isTaken: this.#isTaken(truth), wasSeenWell: !truth.isKnownToFail });
    const down = this.#truths.filter((truth) => truth.isTaken || failing.includes(truth));
    for (const truth of down) if (!wereTaken.has(truth)) truth.wasServing = !failing.includes(truth);
    const takesAnother = down.some((truth) => !wereTaken.has(truth) && !failing.includes(truth));
    assert(!takesAnother || down.length <= spec.maxUnavailable, "a machine is taken down beyond the budget");
    if (takesAnother && failing.length > 0) this.reached.add("an update beside a failing machine");

    // Even a change that restarts nothing takes machines down, if it is what breaks them.
    for (const { pending, machine } of granted.filter(
      (truth) => !failing.includes(truth) && !disrupts(truth.pending),
    )) {
      const broken = this.#truths.filter(
        ({ brokenBy, runs }) => brokenBy === pending.id && runs === brokenBy,
      );
      const isSpreading =
        machine.runs !== pending.id && pending === this.#world.revision && !pending.wasEverywhere;
      assert(
        !isSpreading || broken.length < spec.maxUnavailable,
        "a revision spreads that has used up the budget",
      );
    }
  }

  /** After anything at all. */
  check() {
    const { machines, spec, now, revisions } = this.#world;
    for (const truth of this.#truths) {
      if (truth.machine.isAlive) truth.heardAt = now;
      truth.isTaken &&= this.#isTaken(truth);
    }
    const broken = machines.filter(({ breaksAt }) => now >= breaksAt);
    if (broken.length > 0) this.reached.add("a revision that breaks a machine");
    if (!spec.canary?.soak) return;
    const tried = machines.filter(({ runs }) => revisions.get(runs).failsAfterMs !== undefined);
    if (tried.some(({ breaksAt }) => now < breaksAt)) this.reached.add("a soak that is bound to fail");
    const ours = this.#truths.filter(
      ({ machine, wasServing, tookWhileDown }) =>
        (broken.includes(machine) && !tookWhileDown[machine.runs]) ||
        (wasServing && disrupts(machine.applying)),
    );
    assert(ours.length <= spec.maxUnavailable, "more machines are down by our doing than the budget");
  }

  /** Once everything has had its time, with nobody steering. */
  settled() {
    const { machines, spec, now, decision } = this.#world;
    const isLeftBroken = ({ breaksAt, wasStuck }) => now >= breaksAt && !wasStuck;
    assert(
      !spec.canary?.soak || !machines.some(isLeftBroken),
      "a machine is left on a revision that failed its soak",
    );
    const isReady = decision.conditions.some(({ type, status }) => type === "Ready" && status === "True");
    assert.equal(isReady, !machines.some(({ breaksAt }) => now >= breaksAt), "Ready is wrong at the end");
  }

  #isKnownDown({ isKnownToFail, heardAt }) {
    return isKnownToFail || this.#world.now >= heardAt + LEASE_MS;
  }

  #isTaken({ machine, pending }) {
    return disrupts(pending) || disrupts(machine.applying) || machine.node?.cordon === "ours";
  }
}
