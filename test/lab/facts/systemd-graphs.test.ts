import { afterAll, beforeAll, expect, test } from "vitest";
import { isRunning, type Unit } from "../../../src/model/unit.ts";
import { simulate, unitBlast } from "../../../src/machine/primitives/service/units/blast.ts";
import { withDeclared } from "../../../src/machine/primitives/service/units/declared.ts";
import { startLab, type Lab } from "../support/lab.ts";
import { chosenSuite } from "../support/machine.ts";
import { askSystemd } from "../support/systemd.ts";
import {
  inRounds,
  setScenes,
  sight,
  unitGraph,
  unitText,
  type Sighting,
  type UnitGraph,
} from "../support/unit-graphs.ts";

const FIRST_SEED = Number(process.env.LAB_FIRST_SEED || 1);
const GRAPHS = 200;
/** A socket that passes on a reload, a restart that systemd refuses, and a oneshot whose end stops another unit. */
const RARE_SEEDS = [205, 226, 846];

const seeds = new Set([...Array.from({ length: GRAPHS }, (_, index) => FIRST_SEED + index), ...RARE_SEEDS]);
const graphs = [...seeds].map(unitGraph);
let lab: Lab;
let units: Map<string, Unit>;
let before: Sighting;
let afterJob: Sighting;
let afterRestore: Sighting;

const blastOf = ({ subject, action }: UnitGraph, from = units) =>
  unitBlast(from, subject, action).map((each) => ({ ...each, name: each.target.replace("service:", "") }));
const named = (graph: UnitGraph, ...fates: (string | undefined)[]) =>
  blastOf(graph).flatMap(({ name, returns }) => (fates.includes(returns) ? [name] : []));
const others = ({ units: all, subject }: UnitGraph, isWanted: (name: string) => boolean) =>
  all.map(({ name }) => name).filter((name) => name !== subject && isWanted(name));
const lostRun = (from: Sighting, to: Sighting) => (name: string) =>
  from.running.has(name) && from.running.get(name) !== to.running.get(name);

function expectSame(graph: UnitGraph, foretold: string[], seen: string[]) {
  const scene = graph.units.map(
    (unit) => `# ${unit.name}, ${before.running.has(unit.name) ? "up" : "down"}\n${unitText(unit)}`,
  );
  const story = `${graph.action} ${graph.subject} (seed ${graph.seed})\n${scene.join("")}`;
  expect.soft(foretold.toSorted(), story).toEqual(seen.toSorted());
}

beforeAll(async () => {
  lab = await startLab();
  const host = await lab.host();
  await setScenes(host, graphs);
  before = await sight(host);
  units = await askSystemd(host, `systemd.survey(${JSON.stringify(graphs.map(({ subject }) => subject))})`);
  for (const action of ["start", "stop", "restart", "reload"] as const) {
    await inRounds(
      host,
      action,
      graphs.map((graph) => (graph.action === action ? [graph.subject] : [])),
    );
  }
  afterJob = await sight(host);
  await inRounds(
    host,
    "start",
    graphs.map((graph) => named(graph, "restored")),
  );
  afterRestore = await sight(host);
});
afterAll(() => lab.stop());

test("the units named are those that stopped or got a new InvocationID", () => {
  for (const graph of graphs) {
    expectSame(graph, named(graph, "itself", "restored", "never"), others(graph, lostRun(before, afterJob)));
  }
});

test("the units named for a reload are those that reloaded", () => {
  for (const graph of graphs) {
    expectSame(
      graph,
      named(graph, undefined),
      others(graph, (name) => afterJob.reloaded.has(name)),
    );
  }
});

test("the units said to start are those that started", () => {
  const started = (name: string) =>
    !before.running.has(name) && (afterJob.running.has(name) || afterJob.ran.has(name));
  for (const graph of graphs) {
    const { unit, outcome } = simulate(units, graph.subject, graph.action);
    const said = [...outcome.started].filter((each) => each !== unit && !isRunning(each));
    expectSame(graph, said.map(({ name }) => name).toSorted(), others(graph, started));
  }
});

test("each unit returns as was said, and restoring stops nothing more", () => {
  for (const graph of graphs) {
    const lost = others(graph, lostRun(before, afterJob));
    const down = (sighting: Sighting) => lost.filter((name) => !sighting.running.has(name));
    const comesAlong = (name: string) => !units.get(name)?.canStart && afterRestore.running.has(name);
    expectSame(
      graph,
      named(graph, "restored", "never"),
      down(afterJob).filter((name) => !comesAlong(name)),
    );
    expectSame(graph, named(graph, "never"), down(afterRestore));
    expectSame(graph, [], graph.units.map(({ name }) => name).filter(lostRun(afterJob, afterRestore)));
  }
});

test("the unit files alone foretell what the loaded units do", () => {
  const files = graphs.flatMap((graph) => graph.units);
  const declared = withDeclared(
    new Map(),
    new Map(files.map((file) => [file.name, { before: [], after: [file.sections] }])),
  );
  for (const [name, unit] of declared) {
    const { activeState = "inactive", systemdVersion } = units.get(name) ?? {};
    declared.set(name, { ...unit, activeState, systemdVersion });
  }
  const fates = (graph: UnitGraph, from: typeof units) =>
    blastOf(graph, from).map(({ name, returns }) => `${name} ${returns}`);
  for (const graph of graphs) expectSame(graph, fates(graph, declared), fates(graph, units));
});

test("the graphs put every relation to work", () => {
  const all = graphs.flatMap((graph) => blastOf(graph));
  const relations = [
    "Requires",
    "Requisite",
    "BindsTo",
    "PartOf",
    "Conflicts",
    "PropagatesStopTo",
    "PropagatesReloadTo",
  ];
  expect(all.map(({ because }) => /\((\w+)\)/.exec(because)?.[1])).toEqual(expect.arrayContaining(relations));
  expect(graphs.filter((graph) => blastOf(graph).length > 0).length).toBeGreaterThan(GRAPHS / 2);
  expect([...units.values()].filter((unit) => /^g\d/.test(unit.name) && isRunning(unit))).toHaveLength(
    before.running.size,
  );
  // In these graphs only PropagatesStopTo leaves a unit to restore, and systemd 252 ignores it on a restart.
  const fates = ["itself", "never", ...(chosenSuite() === "bookworm" ? [] : ["restored"])];
  expect(all.map(({ returns }) => returns)).toEqual(expect.arrayContaining(fates));
});
