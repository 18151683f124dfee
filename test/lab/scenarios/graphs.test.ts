// The plan is exact: what the built program names is what real systemd then disturbs.
import { afterAll, beforeAll, expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { type Lab, startLab } from "../support/lab.ts";
import { Operator } from "../support/operator.ts";
import { untilIdle } from "../support/systemd.ts";
import { setScenes, sight, type UnitGraph, unitGraph, unitText } from "../support/unit-graphs.ts";

const FIRST_SEED = Number(process.env.LAB_FIRST_SEED || 1);
const GRAPHS = 120;
/** systemd answers more slowly the more units it has, so the graphs take turns. */
const GRAPHS_A_HOST = 40;

let lab: Lab;
beforeAll(async () => void (lab = await startLab()));
afterAll(() => lab.stop());

/** A module that calls for the graph's job. */
function moduleOf({ seed, subject, action }: UnitGraph) {
  const path = `/etc/graphs/${seed}.conf`;
  if (action === "start" || action === "stop")
    return module(`g${seed}`, {
      services: [{ name: subject, state: action === "start" ? "running" : "stopped" }],
    });
  return module(`g${seed}`, {
    files: [{ path, content: "changed\n" }],
    services: [{ name: subject, reads: [{ path, onChange: action }] }],
  });
}

const firstSeeds = Array.from(
  { length: GRAPHS / GRAPHS_A_HOST },
  (_, index) => FIRST_SEED + index * GRAPHS_A_HOST,
);

test.for(firstSeeds)(
  `${GRAPHS_A_HOST} graphs from seed %i lose the runs that the plan named`,
  async (first) => {
    const graphs = Array.from({ length: GRAPHS_A_HOST }, (_, index) => unitGraph(first + index));
    const host = await lab.host();
    const operator = new Operator(host);
    await setScenes(host, graphs);
    const before = await sight(host);

    const plan = await operator.plan(graphs.map(moduleOf), "--take");
    const applied = await operator.apply(graphs.map(moduleOf), "--take", "--approve", plan.json.approval);
    await untilIdle(host);
    const after = await sight(host);
    await host.stop();

    for (const graph of graphs) {
      const name = `g${graph.seed}`;
      // A restart that systemd would refuse is Blocked in the plan, and disturbs nothing.
      const isRefused = plan.why(name).startsWith("CannotRestart");
      const named = (...actions: string[]) =>
        (isRefused ? [] : plan.json.disruptions)
          .filter(({ action, modules }) => modules.includes(name) && actions.includes(action))
          .map(({ target }) => target.replace("service:", ""))
          .toSorted();
      const units = graph.units.map((unit) => unit.name).toSorted();
      const lost = units.filter(
        (unit) => before.running.has(unit) && before.running.get(unit) !== after.running.get(unit),
      );
      const story = [
        `${graph.action} ${graph.subject}: ${applied.why(name)}`,
        ...graph.units.map(
          (unit) => `# ${unit.name}, ${before.running.has(unit.name) ? "up" : "down"}\n${unitText(unit)}`,
        ),
      ].join("\n");
      expect.soft(lost, story).toEqual(named("restart", "stop"));
      expect
        .soft(
          units.filter((unit) => after.reloaded.has(unit)),
          story,
        )
        .toEqual(named("reload"));
    }
    const comingBack = plan.json.disruptions.filter(
      ({ returns }) => returns === "itself" || returns === "restored",
    );
    expect(comingBack.length).toBeGreaterThan(0);
    expect(comingBack.filter(({ target }) => !after.running.has(target.replace("service:", "")))).toEqual([]);
  },
);
