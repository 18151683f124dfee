// Kills a released engine at every step of a command, and lets the present one take over.
import { baseName } from "../simulator/host/containers.ts";
import { Command, statusesOf } from "../simulator/operator.ts";
import { Violation } from "../simulator/oracle/promises.ts";
import { differenceOf, endState } from "../simulator/oracle/state.ts";
import { machineAsFound, OTHERS } from "../simulator/others.ts";
import { ScriptedTrials } from "../simulator/script.ts";
import { adapted, recording, replaying } from "./recording.ts";

/** A kill before a sync leaves what a kill after it does. */
const ANY_CHANGE = /^(?!sync )/;

function disturbancesIn({ witness, docker }) {
  const jobs = docker?.events.filter(
    ({ verb, by }) => by === "lightfoot" && /^(start|stop|restart|reload)$/.test(verb),
  );
  return [
    ...witness.disturbed.map(({ action, name }) => `${action} ${name}`),
    ...(jobs ?? []).map(({ verb, container }) => `${verb} container ${baseName(container)}`),
  ];
}

async function* endingsOf({ machine, steps }, engine, lastScript) {
  let world = machineAsFound(machine);
  for (const step of steps) {
    if (step.type in OTHERS) {
      OTHERS[step.type](world, step);
      continue;
    }
    const given = { way: "give", engine, ...step.trouble };
    const script = step === steps.at(-1) ? lastScript(given) : [given];
    const trials = new ScriptedTrials(machine, world, { ...step, script }, { crashPoints: 0 });
    try {
      if (step === steps.at(-1)) yield* trials.endings();
      else world = await trials.play();
    } catch (error) {
      error.message += `\n${trials.story.join("\n")}`;
      throw error;
    }
  }
}

const killedThen = (engine) => (given) => [
  { ...given, crash: "kill", before: ANY_CHANGE },
  { way: "again", engine },
];

const unbroken = async (history, engine) =>
  (await endingsOf(history, engine, (given) => [given]).next()).value;

/** Gives the lines of a recording. The first has what the released engine's own recovery disturbs, from each kill on. */
export async function record(history, released) {
  const [engine, lines, disturbed] = [adapted(released), [], []];
  await unbroken(history, recording(engine, lines));
  for await (const { world, moment } of endingsOf(history, replaying(lines), killedThen(engine))) {
    const all = disturbancesIn(world);
    if (disturbed.at(-1)?.all.join() !== all.join()) disturbed.push({ from: moment.index, all });
  }
  return [disturbed, ...lines];
}

/** Throws unless every promise holds, with no extra disturbance. Gives the number of kills. */
export async function takeOver(history, [disturbed, ...lines]) {
  const { world: settled } = await unbroken(history, replaying(lines));
  const expected = await stateOf(settled);
  let kills = 0;
  for await (const { world, moment } of endingsOf(history, replaying(lines), killedThen(undefined))) {
    const { all } = disturbed.findLast(({ from }) => from <= moment.index);
    const extra = all.reduce(withoutOne, disturbancesIn(world));
    const wrong =
      extra.length > 0 ? `an extra ${extra.join()}` : differenceOf(await stateOf(world), expected);
    if (wrong)
      throw new Violation("an upgrade changes nothing", `${wrong}, after a kill before: ${moment.at}`);
    kills++;
  }
  const earlier = disturbancesIn(settled);
  await new Command(history.steps.at(-1), history.machine, settled).passBy(settled);
  const wrong =
    earlier.reduce(withoutOne, disturbancesIn(settled)).join() ||
    differenceOf(await stateOf(settled), expected);
  if (wrong) throw new Violation("an upgrade changes nothing", `${wrong}, at the first pass`);
  return kills;
}

const stateOf = async (world) => endState(world, await statusesOf(world));
const withoutOne = (list, item) => (list.includes(item) ? list.toSpliced(list.indexOf(item), 1) : list);
