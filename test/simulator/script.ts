// A command that meets the faults which its step spells out, and none by chance.
import { comeUp, Command, finishIntent, statusesOf } from "./operator.ts";
import { checkPromises, closeCommand } from "./oracle/promises.ts";
import { sawInterruption } from "./oracle/system-witness.ts";
import { OTHERS } from "./others.ts";
import { Random } from "./random.ts";
import { Trials } from "./trial.ts";

const WAYS = {
  give: (command, world, hooks) => command.give(world, hooks),
  again: (command, world, hooks) => command.giveAgain(world, hooks),
  pass: (command, world, hooks) => command.passBy(world, hooks),
  resume: (_, world, hooks) => finishIntent(world, hooks),
};

/**
 * A script is a list of attempts. Each has a `way` of running Lightfoot, and may have:
 * - `fault` and `on`: every command that matches meets that fault, or with `once`, only the first;
 * - `full`: there is no room for a path that matches;
 * - `crash` and `before`: it is crashed before each effect that matches, and the script goes on from each of those;
 * - `after`: effects and commands count only once one has matched this;
 * - `others`: a step that others take after the crash, or with no crash, at the first or the given `wait` `after` an effect;
 * - `engine`: one that stands in for the present engine.
 * The step may also name the state that every module `ends` in, or ask with `sameEnd` for an unbroken run's end state.
 * Effects are matched by their words and not by their number, so that a script outlives changes to the engine.
 */
export class ScriptedTrials {
  story = [];
  checked;
  #machine;
  #before;
  #command;
  #tally;
  #reference;

  constructor(machine, world, step, tally) {
    if (step.sameEnd) this.#reference = new Trials(machine, world.fork(), step, tally);
    world.witness.sawCommandGiven();
    this.#machine = machine;
    this.#before = world;
    this.#command = new Command(step, machine, world);
    this.#tally = tally;
  }

  /** Checks every ending, and gives the last. */
  async play() {
    await this.#reference?.unbroken();
    let last;
    for await (const { world } of this.endings()) last = world;
    return last;
  }

  /** Yields each world in which the script ends, once it has been checked. `moment` is that of the first crash. */
  async *endings(world = this.#before.fork(), attempts = this.#command.step.script, story = [], moment) {
    const [attempt, ...rest] = attempts;
    this.story = story = [...story, attempt.way];
    const { moments, outcome } = await this.#attempt(world, attempt, story.at(-2)?.startsWith("power loss"));
    for (const each of moments) {
      this.#tally.crashPoints++;
      each.world.note(attempt.crash);
      sawInterruption(each.world);
      if (attempt.crash === "power loss") each.world.losePower(new Random(each.index));
      if (attempt.others) OTHERS[attempt.others.type](each.world, attempt.others);
      yield* this.endings(
        each.world,
        rest,
        [...story, `${attempt.crash} before: ${each.at}`],
        moment ?? each,
      );
    }
    if (attempt.crash) return;
    // A resume plans nothing, and so has no status to give.
    const statuses = attempt.way === "resume" ? undefined : await statusesOf(world, outcome);
    if (attempt.way === "resume" || rest.length === 0) {
      this.checked = world;
      checkPromises({ world, statuses, before: this.#before, machine: this.#machine });
    }
    if (rest.length > 0) return yield* this.endings(world, rest, story, moment);
    const other = statuses?.find(({ state }) => state !== (this.#command.step.ends ?? state));
    if (other) throw new Error(`${other.name} is ${other.state}: ${other.message}`);
    closeCommand(world, statuses, this.#machine);
    await this.#reference?.checkSameEnd(world, statuses);
    yield { world, statuses, moment };
  }

  async #attempt(
    world,
    { way, fault, on, once, full, crash, before, after, others, wait = 1, engine },
    hasBooted,
  ) {
    const moments = [];
    let [index, troubles, isOpen] = [0, 0, after === undefined];
    const hooks = {
      engine,
      effect(verb, subject) {
        const at = `${verb} ${subject}`;
        if (crash && isOpen && before.test(at)) moments.push({ world: world.fork(), at, index });
        isOpen ||= after.test(at);
        index++;
      },
      wait() {
        if (others && !crash && isOpen && ++troubles === wait) OTHERS[others.type](world, others);
      },
      commandFault: (subject, verb) =>
        isOpen && on?.test(`${verb} ${subject}`) && (++troubles === 1 || !once) ? fault : undefined,
      isFull: full && ((path) => full.test(path) && ++troubles > 0),
    };
    await comeUp(world, hooks, hasBooted);
    const outcome = await WAYS[way](this.#command, world, hooks);
    if ((crash && moments.length === 0) || ((on ?? full ?? (others && !crash)) && troubles === 0))
      throw new Error(`the script no longer meets its fault, at its attempt "${way}"`);
    return { moments, outcome };
  }
}
