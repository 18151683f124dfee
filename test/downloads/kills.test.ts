import { expect, test } from "vitest";
import { module } from "../support/documents.ts";
import { traced, withFaults } from "../support/faults.ts";
import { Machine, STATE } from "../support/machine.ts";
import { namesIn, serve, statusOf, tarOf, treeAt } from "./support.ts";

/** Every step, where the default takes only those that can leave the path or its slot in a new state. */
const IS_THOROUGH = process.env.EVERY_KILL !== undefined;
const TELLING =
  /^(run (perl|sh)|symlink|rename (\/opt|\S+\/content\/files)|unlink \S+\/waiting\/(data|bin\/app)|mkdir \S+\/waiting\/)/;

const OTHERS = { "data/db": "rows", "bin/app.log": "lines" };
const treeOf = (version) => ({ "bin/app": version, [`only-${version}`]: version });

async function killedAtEach({ isHealthy }, check) {
  const server = await serve();
  const version = async (name) =>
    module("app", {
      downloads: [
        { path: "/opt/app", ...server.offer(await tarOf(treeOf(name))), extract: true },
        { path: "/opt/tool", ...server.offer(name) },
      ],
      services: [
        {
          name: "app",
          commands: {
            restart: [
              "sh",
              "-c",
              `cat opt/app/bin/app opt/tool > running${isHealthy ? "" : "; grep -q 1 running"}`,
            ],
          },
          reads: [{ path: "/opt/app" }, { path: "/opt/tool" }],
        },
      ],
    });
  const machine = new Machine();
  await machine.apply(await version("1"));
  for (const [name, text] of Object.entries(OTHERS)) machine.write(`/opt/app/${name}`, text);
  const next = await version("2");
  const { steps } = await traced(machine.copy(), ["apply"], next);
  const undoing = isHealthy ? 0 : steps.findIndex((step) => step.startsWith("run sh"));
  const moments = [...steps.keys()].filter(
    (index) => IS_THOROUGH || (index > undoing && TELLING.test(steps[index - 1])),
  );
  expect(moments.length).toBeGreaterThan(8);
  for (const index of moments) {
    const twin = machine.copy();
    const moment = `killed before step ${index + 1}, ${steps[index]}`;
    expect(
      (await withFaults(twin, ["apply"], next, { FAULT_KILL_AT: String(index + 1) })).signal,
      moment,
    ).toBe("SIGKILL");
    expect(
      ["1", "2"].map((name) => ({ ...treeOf(name), ...OTHERS })),
      moment,
    ).toContainEqual(treeAt(twin, "/opt/app"));
    expect(twin.read("/opt/tool"), moment).toMatch(/^[12]$/);
    const cached = namesIn(twin, `${STATE}/content/files`).length;
    server.requests.length = 0;
    const result = await twin.apply(next);
    expect(server.requests.length, moment).toBe(4 - cached);
    expect([namesIn(twin, "/opt"), twin.has(`${STATE}/abandoned`)], moment).toEqual([["app", "tool"], false]);
    expect(
      Object.keys(OTHERS).map((name) => twin.stat(`/opt/app/${name.replace("/db", "")}`).isSymbolicLink()),
      moment,
    ).toEqual([false, false]);
    check(
      [statusOf(result), treeAt(twin, "/opt/app"), twin.read("/opt/tool"), twin.read("/running")],
      moment,
    );
  }
}

test(
  "killed amid an update, each path holds one whole version, and the service ends on the new one",
  { timeout: 900_000 },
  () =>
    killedAtEach({ isHealthy: true }, (end, moment) =>
      expect(end, moment).toEqual(["Ready AsDeclared", { ...treeOf("2"), ...OTHERS }, "2", "22"]),
    ),
);

test("killed amid an undo, the service ends on the old one", { timeout: 900_000 }, () =>
  killedAtEach({ isHealthy: false }, (end, moment) =>
    expect(end, moment).toEqual([expect.stringMatching(/^Failed/), { ...treeOf("1"), ...OTHERS }, "1", "11"]),
  ),
);
