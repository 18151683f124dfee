import { historyOf } from "./history.ts";
import { writeData } from "./host/containers.ts";
import { Violation } from "./oracle/promises.ts";
import { machineAsFound, OTHERS } from "./others.ts";
import { Random } from "./random.ts";
import { ScriptedTrials } from "./script.ts";
import { CRASHES, MISHAPS, Trials } from "./trial.ts";

const HOUR_MS = 60 * 60 * 1000;
/** Each mishap is tried once for so many effects of a command. */
const EFFECTS_A_MISHAP = 8;
const FAULTS = [...CRASHES, ...MISHAPS];

export const emptyTally = () => ({
  histories: 0,
  thorough: 0,
  commands: 0,
  crashPoints: 0,
  duringRecovery: 0,
  mishaps: 0,
  compared: 0,
});

/**
 * Plays a history, and gives the first violation. Steps before `from` are broken only
 * in the one way that the history goes on from. The others meet only the given faults besides.
 */
export async function explore({ machine, steps, share }, tally = emptyTally(), from = 0, faults = FAULTS) {
  let world = machineAsFound(machine);
  tally.histories++;
  if (share === 1) tally.thorough++;
  for (const [index, step] of steps.entries()) {
    world.now += HOUR_MS;
    if (world.docker) writeData(world);
    if (step.type in OTHERS) {
      OTHERS[step.type](world, step);
      continue;
    }
    const trials = new (step.script ? ScriptedTrials : Trials)(machine, world, step, tally);
    try {
      tally.commands++;
      world = await (step.script ? trials.play() : play(trials, step, share, index >= from ? faults : []));
    } catch (error) {
      const violation =
        error instanceof Violation ? error : new Violation("every crash converges", error.stack);
      return {
        index,
        promise: violation.promise,
        message: violation.message,
        fault: trials.fault,
        story: trials.story,
        trace: traceOf(trials.checked),
      };
    }
  }
  return undefined;
}

/** Journal records are shown without their envelope. */
function traceOf(world) {
  const lines = [];
  for (let link = world?.trace; link; link = link.earlier)
    lines.push(link.line.replace(/^\s*\{.*?"body":/, "  ").trimEnd());
  return lines.toReversed().join("\n");
}

/** Gives the world to go on from. That is often a recovered one, so that damage which lies hidden shows later. */
async function play(trials, step, share, faults) {
  const unbroken = await trials.unbroken();
  const rounds = Math.ceil(trials.moments.length / EFFECTS_A_MISHAP);
  const ways = [
    ...trials.moments.flatMap((_, index) =>
      CRASHES.map((fault) => ({ fault, meet: () => trials.crashed(index, fault) })),
    ),
    ...MISHAPS.flatMap((fault) =>
      Array.from({ length: rounds }, (_, round) => ({ fault, meet: () => trials.troubled(fault, round) })),
    ),
  ];
  const random = new Random(step.seed);
  const chosen = step.unbroken || random.chance(0.3) ? undefined : random.pick(ways);
  let next = unbroken;
  for (const way of ways) {
    if (way === chosen) next = await way.meet();
    else if (random.chance(share) && faults.includes(way.fault)) await way.meet();
  }
  return next;
}

/** Simpler histories: one step fewer, one step unbroken, one module fewer in a step, a plainer machine. */
function* simpler(history) {
  const { machine, steps } = history;
  const withStep = (index, step) => ({ ...history, steps: steps.with(index, step) });
  for (let index = steps.length - 2; index >= 0; index--)
    yield { ...history, steps: steps.toSpliced(index, 1) };
  for (const [index, step] of steps.entries()) {
    if (!step.unbroken && !(step.type in OTHERS)) yield withStep(index, { ...step, unbroken: true });
    for (const variant of step.variants?.length > 1 ? step.variants : [])
      yield withStep(index, { ...step, variants: step.variants.filter((each) => each !== variant) });
  }
  for (const list of ["found", "mounted", "insistent", "containers"]) {
    for (const index of machine[list]?.keys() ?? [])
      yield { ...history, machine: { ...machine, [list]: machine[list].toSpliced(index, 1) } };
  }
}

/** The simplest history that we can find which breaks the same promise, under the same kind of fault. */
export async function shrink(history, violation) {
  const cut = { ...history, steps: history.steps.slice(0, violation.index + 1) };
  for (const candidate of simpler(cut)) {
    const found = await explore(candidate, emptyTally(), candidate.steps.length - 1, [violation.fault]);
    if (found?.promise === violation.promise) return shrink(candidate, found);
  }
  return { history: cut, violation };
}

export function reportOf({ history: { seed, machine, steps }, violation }) {
  return [
    `Seed ${seed} breaks a promise: ${violation.message}`,
    `  machine ${JSON.stringify(machine)}`,
    ...steps.map((step, index) => `  ${index + 1}. ${JSON.stringify({ ...step, seed: undefined })}`),
    ...violation.story.map((event) => `     ${event}`),
    `Run it again with: npm run simulate -- --seed ${seed} --histories 1 --trace`,
  ].join("\n");
}

/** Explores one seed. A violation comes back shrunk, unless that is not wanted. */
export async function simulate(seed, tally, { shrinks = true } = {}) {
  const history = historyOf(seed);
  const violation = await explore(history, tally);
  if (violation === undefined) return undefined;
  const cut = { ...history, steps: history.steps.slice(0, violation.index + 1) };
  const shrunk = shrinks ? await shrink(cut, violation) : { history: cut, violation };
  return {
    promise: violation.promise,
    steps: shrunk.history.steps.length,
    report: reportOf(shrunk),
    trace: shrunk.violation.trace,
  };
}
