// One command of a history, unbroken and then broken in every way.
import { STATE_FOLDER } from "../../src/model/paths.ts";
import { runningContainers } from "./containers.ts";
import { editOf, serviceStepOf } from "./history.ts";
import { comeUp, Command, finishIntent, statusesOf } from "./operator.ts";
import { checkGivenBack, checkPromises, closeCommand, Violation } from "./oracle/promises.ts";
import {
  containersFaultedInUndo,
  containersNotIn,
  mayBlockRelease,
  mayHaveMovedPort,
} from "./oracle/containers.ts";
import { bootedAmidWrites, wasFaultedInUndo } from "./oracle/excuses.ts";
import { differenceOf, endState } from "./oracle/state.ts";
import {
  startedByRepair,
  subjectsOfFaultedTools,
  isUnforeseeable,
  wasListingFaulted,
} from "./oracle/system.ts";
import { sawInterruption } from "./oracle/system-witness.ts";
import { OTHERS } from "./others.ts";
import { Random } from "./random.ts";

export const CRASHES = ["kill", "power loss"];
export const MISHAPS = ["full disk", "command fault", "meddling"];

/** How often a recovery is crashed in its turn, by the number of crashes before it. */
const CRASH_AGAIN = [1, 0.3, 0.3, 0];
/** How often it is also crashed at every one of its effects. */
const CRASH_EVERYWHERE = 0.6;

/**
 * A command that had done its work when it was killed has been given twice, and the agent may have made a pass first.
 * Modules that fail together may also be tried apart, when a fault has kept one of them back.
 */
const sequencesOn = ({ modules }) => [
  ["give"],
  ["give", "giveAgain"],
  ["passBy", "giveAgain"],
  ["give", "giveUnapproved", "giveAgain"],
  ["prepare", "passBy", "giveAgain"],
  ...(modules.length > 1 ? modules : []).flatMap((module) => [
    ["give", `retryAlone ${module}`],
    ["give", `retryAlone ${module}`, "giveAgain"],
  ]),
];

/** What a command says depends on how much of the work was its own, so `status` decides. */
const endByStatus = async (world) => endState(world, await statusesOf(world));

const runningIn = (world) =>
  JSON.stringify([
    Object.values(world.services).map(({ running, loaded }) => running && loaded),
    world.docker && runningContainers(world),
  ]);

/** Whether a boot would leave the same services running, with the same settings. */
function startsSame(world) {
  const booted = world.fork();
  booted.reboot();
  return runningIn(booted) === runningIn(world);
}

export class Trials {
  /** The world before each effect of the unbroken run, and after the last. */
  moments = [];
  /** What has befallen the trial that is under way, for the report. */
  story = [];
  /** The first crash or mishap of that trial. */
  fault;
  /** The world that was last checked. */
  checked;
  #machine;
  #before;
  #command;
  #tally;
  #counts = { wait: 0, isFull: 0, commandFault: 0 };
  #unbroken;
  #expected;
  #ends = new Map();
  #bootChangesNothing;

  constructor(machine, world, step, tally) {
    world.witness.sawCommandGiven();
    this.#machine = machine;
    this.#command = new Command(step, machine, world);
    this.#before = world;
    this.#tally = tally;
    // Under --root, Lightfoot cannot tell that there was a boot.
    this.#bootChangesNothing = startsSame(world) && !machine.underRoot;
  }

  async unbroken() {
    const world = (this.#unbroken = this.#before.fork());
    const plan = await this.#command.plan(world);
    const hooks = {
      effect: (verb, subject) => this.moments.push({ world: world.fork(), at: `before: ${verb} ${subject}` }),
    };
    for (const hook of Object.keys(this.#counts)) hooks[hook] = () => void this.#counts[hook]++;
    const outcome = await this.#command.give(world, hooks);
    this.moments.push({ world: world.fork(), at: "at the end" });
    this.#checkForeseen(world, plan);
    const statuses = await statusesOf(world, outcome);
    this.#expected = endState(world, statuses);
    this.#bootChangesNothing &&= startsSame(world);
    return this.#ended(world, statuses, { heedsForceFile: this.#command.request.forceFile && outcome });
  }

  /** Gives the world after the recovery. */
  crashed(index, crash) {
    const random = new Random(this.#command.step.seed, index, CRASHES.indexOf(crash));
    [this.story, this.fault] = [[], crash];
    return this.#recover({ ...this.moments[index], isComparable: true }, crash, random, 1);
  }

  /** The command meets trouble and runs to its end. It is then given again, and is also crashed after the trouble. */
  async troubled(mishap, round) {
    const random = new Random(this.#command.step.seed, round, CRASHES.length + MISHAPS.indexOf(mishap));
    const world = this.#before.fork();
    [this.story, this.fault] = [[], mishap];
    this.#tally.mishaps++;
    const sampler = samplerOf(world, random, () => this.story.length > 0);
    const trouble = this.#hooksFor(mishap, world, random);
    await this.#command.give(world, { ...trouble, effect: sampler.effect });
    const story = [...this.story];
    // Only a command that tries failed modules again can be expected to make up for a fault.
    // A status command that hangs can keep a sound module out of the group that it would have failed with.
    const mayRegroup =
      (world.witness.faultedStatus && this.#unbroken.witness.hasMetFlaw) || mayHaveMovedPort(world);
    const isComparable =
      mishap !== "meddling" && this.#command.request.retry && !wasListingFaulted(world) && !mayRegroup;
    const ended = await this.#carryOn(
      world,
      {},
      mishap === "meddling" ? "pass" : "again",
      isComparable,
      random,
    );
    this.story = story;
    if (sampler.moment)
      await this.#recover(
        { ...sampler.moment, isComparable: false, isMeddled: mishap === "meddling" },
        random.pick(CRASHES),
        random,
        2,
      );
    return ended;
  }

  #hooksFor(mishap, world, random) {
    const at = (hook, happen) => {
      let left = random.below(this.#counts[hook]);
      return { [hook]: (subject) => (left-- <= 0 ? happen(left === -1, subject) : undefined) };
    };
    if (mishap === "meddling") return at("wait", (isFirst) => isFirst && this.#meddle(world, random));
    if (mishap === "command fault") {
      const fault = random.pick(["fails", "hangs", "hangs after its work"]);
      return at("commandFault", (isFirst) =>
        isFirst && this.story.push(`a command ${fault}`) ? fault : undefined,
      );
    }
    const extent = random.pick(["for one write", "from then on", "from then on, but for the state folder"]);
    return at("isFull", (isFirst, path) => {
      if (path.startsWith(STATE_FOLDER) && (isFirst || extent === "from then on")) sawInterruption(world);
      if (isFirst) this.story.push(`the disk is full at ${path}, ${extent}`);
      return extent === "for one write"
        ? isFirst
        : extent === "from then on" || !path.startsWith(STATE_FOLDER);
    });
  }

  #meddle(world, random) {
    const step = random.chance(0.6) ? editOf(this.#machine, random) : serviceStepOf(random);
    const names = Object.keys(world.services);
    this.story.push(`others: ${JSON.stringify({ ...step, which: names[step.which % names.length] })}`);
    OTHERS[step.type](world, step);
  }

  async #recover(moment, crash, random, depth) {
    const world = moment.world.fork();
    let { isComparable, isMeddled } = moment;
    if (depth > 1) this.#tally.duringRecovery++;
    this.#befall(world, crash, moment.at, random);
    isComparable &&= crash === "kill" || this.#bootChangesNothing;
    if (depth === 1 && random.chance(CRASH_EVERYWHERE)) await this.#crashRecovery(world, crash, random);
    if (random.chance(0.15)) {
      this.#meddle(world, random);
      [isComparable, isMeddled] = [false, true];
    }
    const sampler = random.chance(CRASH_AGAIN[depth]) ? samplerOf(world, random) : {};
    const hooks = { effect: sampler.effect };
    // A pass that was cut short is made again, since the command may not finish its work.
    const way = isMeddled ? "pass" : random.chance(0.1) || moment.hasPassed ? "pass, then again" : "again";
    this.story.push(`recovery: ${way}`);
    const story = [...this.story];
    await comeUp(world, hooks, crash === "power loss");
    const ended = await this.#carryOn(world, hooks, way, isComparable, random);
    this.story = story;
    if (sampler.moment)
      await this.#recover(
        { ...sampler.moment, isComparable, isMeddled, hasPassed: way !== "again" },
        random.pick(CRASHES),
        random,
        depth + 1,
      );
    return ended;
  }

  #befall(world, crash, at, random) {
    this.#tally.crashPoints++;
    this.story.push(`${crash} ${at}`);
    world.note(crash);
    sawInterruption(world);
    if (crash === "power loss") world.losePower(random);
  }

  /** Crashes the finishing of the intent at each of its effects. Each must end as it does when left alone. */
  async #crashRecovery(crashed, firstCrash, random) {
    const [undisturbed, moments] = [crashed.fork(), []];
    const effect = (verb, subject) => {
      // Its first syncs make the intent durable. Before them, a loss of power may take the intent away.
      if (moments.length > 0 || verb !== "sync")
        moments.push({ world: undisturbed.fork(), at: `before: ${verb} ${subject}` });
    };
    await finishIntent(undisturbed, { effect }, firstCrash === "power loss");
    const expected = endState(undisturbed, []);
    const bootsSame =
      this.#bootChangesNothing && startsSame(undisturbed) && !bootedAmidWrites(undisturbed, this.#before);
    const story = [...this.story];
    for (const { world, at } of moments) {
      const crash = random.pick(CRASHES);
      this.story = [...story, "recovery: resume"];
      this.#tally.duringRecovery++;
      this.#befall(world, crash, at, random);
      await finishIntent(world, {}, crash === "power loss");
      this.checked = world;
      checkPromises({ world, before: this.#before, machine: this.#machine });
      if (crash === "power loss" && !(bootsSame && !bootedAmidWrites(world, this.#before))) continue;
      this.#tally.compared++;
      const difference = differenceOf(endState(world, []), expected, startedByRepair(world, this.#before));
      if (difference) throw new Violation("the end state equals an unbroken run's", difference);
    }
    this.story = story;
  }

  async #carryOn(world, hooks, way, isComparable, random) {
    let outcome = way === "again" ? undefined : await this.#command.passBy(world, hooks);
    if (way !== "pass") outcome = await this.#command.giveAgain(world, hooks);
    const statuses = await statusesOf(world, outcome);
    // A boot that starts a service amid its writes leaves it a restart that no plan named.
    isComparable &&= !bootedAmidWrites(world, this.#before);
    const heedsForceFile = this.#command.request.forceFile && outcome;
    const isProven = isComparable && world.witness.faulted.length === 0;
    const ended = this.#ended(world, statuses, { heedsForceFile, isProven });
    if (isComparable) await this.checkSameEnd(world, statuses);
    if (random.chance(0.02)) await this.#checkRelease(ended.fork());
    return ended;
  }

  #ended(world, statuses, more) {
    this.checked = world;
    world.note(statuses.map(({ name, state, message }) => `${name} is ${state}: ${message}`).join("; "));
    checkPromises({ world, statuses, before: this.#before, machine: this.#machine, ...more });
    closeCommand(world, statuses, this.#machine);
    return world;
  }

  async checkSameEnd(world, statuses) {
    this.#tally.compared++;
    if (differenceOf(endState(world, statuses), this.#expected) === undefined) return;
    const services = Object.keys(world.services).filter((name) => wasFaultedInUndo(world, name));
    const excused = [
      ...services.map((name) => `service ${name}`),
      ...subjectsOfFaultedTools(world),
      ...startedByRepair(world, this.#before),
      ...containersFaultedInUndo(world),
    ];
    const differenceAt = async (each) => {
      const state = await endByStatus(each);
      const differences = new Set();
      for (const ways of sequencesOn(this.#machine)) {
        const difference = differenceOf(state, (await this.#endOf(ways)).state, excused);
        if (difference === undefined) return undefined;
        differences.add(difference);
      }
      return [...differences].join("\n     or: ");
    };
    let difference = await differenceAt(world);
    // A reboot ends a command, and leaves the next phase of a CA's rotation to the next one.
    if (difference && world.witness.disturbed.some(({ action }) => action === "reboot")) {
      const passed = world.fork();
      await this.#command.passBy(passed);
      difference = await differenceAt(passed);
    }
    if (difference) throw new Violation("the end state equals an unbroken run's", difference);
  }

  /** Where these commands end with no fault. */
  async #endOf(ways) {
    const key = ways.join();
    if (!this.#ends.has(key)) {
      const start = ways.length > 1 ? (await this.#endOf(ways.slice(0, -1))).world : this.#before;
      const world = start.fork();
      const [way, module] = ways.at(-1).split(" ");
      await this.#command[way](world, undefined, module);
      this.#ends.set(key, { world, state: await endByStatus(world) });
    }
    return this.#ends.get(key);
  }

  async #checkRelease(world) {
    this.story.push("every module is released");
    const command = new Command({ type: "releaseAll", allow: "cutover" }, this.#machine, world);
    const left = await statusesOf(world, await command.give(world));
    // Others' edits and their services' state can hold a module back, or make its originals unfit to run.
    const { marks, touched, faulted } = world.witness;
    const mayBeHeldBack = marks.length + touched.length + faulted.length > 0 || mayBlockRelease(world);
    if (left.length === 0 || !mayBeHeldBack) checkGivenBack(world);
  }

  /** A rotation's later phases are planned only once the first is delivered. */
  #checkForeseen(world, plan) {
    if (plan?.minted.some(({ name }) => name === "ca")) return;
    for (const detail of world.docker ? containersNotIn(plan, world, this.#before) : [])
      throw new Violation("nothing is disturbed that no plan named", `${detail} was not in the preview`);
    for (const { name, action } of world.witness.disturbed) {
      const isNamed = plan?.disruptions.some(({ target }) => target.replace("service:", "") === name);
      if (
        !isNamed &&
        !isUnforeseeable(this.#before, name) &&
        (name === "machine" || this.#before.services[name].running)
      )
        throw new Violation(
          "nothing is disturbed that no plan named",
          `${action} ${name} was not in the preview`,
        );
    }
  }
}

/** Keeps the world as it was before one effect, each as likely as the next. */
function samplerOf(world, random, isEligible = () => true) {
  let seen = 0;
  const sampler = {
    moment: undefined,
    effect: (verb, subject) => {
      if (isEligible() && random.below(++seen) === 0)
        sampler.moment = { world: world.fork(), at: `before: ${verb} ${subject}` };
    },
  };
  return sampler;
}
