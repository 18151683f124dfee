import { expect, test } from "vitest";
import { module, secret } from "../support/documents.ts";
import { killedAtEachStep } from "../support/faults.ts";
import { Machine, STATE } from "../support/machine.ts";

/** The service notes what it loaded, so a lost restart shows as a difference between machines. */
const version = (number) => [
  secret("shared", { password: `password-${number}` }),
  module("app", {
    onFound: "take",
    files: [
      {
        path: "/etc/app/app.conf",
        template: true,
        content: "{{ secrets.shared.password }}\n",
        validate: ["test", "-s", "{}"],
      },
      number === 1 ? { path: "/etc/old/one.conf", content: "1" } : { path: "/etc/motd", content: "taken\n" },
    ],
    links: [{ path: "/etc/app/current", target: `v${number}` }],
    edits: [{ path: "/etc/hosts", set: { db: `10.0.1.${number}` } }],
    services: [
      {
        name: "app",
        commands: { restart: ["sh", "-c", "cat etc/app/app.conf etc/hosts > loaded; echo restart >> log"] },
        reads: [{ path: "/etc/app/app.conf" }, { path: "/etc/hosts" }],
      },
    ],
  }),
];

async function applied(...versions) {
  const machine = new Machine();
  for (const number of versions) expect((await machine.apply(version(number))).code).toBe(0);
  machine.takeLog();
  return machine;
}

async function expectConverged(machine, documents, expected) {
  const result = await machine.apply(documents);
  expect([result.code, result.json.modules]).toMatchObject([0, [{ state: "Ready" }]]);
  expect(machine.snapshot()).toEqual(expected);
  const stored = Object.keys(machine.snapshot({ withState: true })).filter((path) => path.startsWith(STATE));
  expect(stored.filter((path) => /intent|journal|\/tmp\//.test(path))).toEqual([]);
}

test("killed before each step of a change, the next run converges, going on or going back", async () => {
  const [one, two] = [await applied(1), await applied(1, 2)];
  const [old, changed] = [one.snapshot(), two.snapshot()];
  const steps = await killedAtEachStep(one, ["apply"], version(2), async (machine) => {
    const goingBack = machine.copy();
    const status = await machine.json("status");
    expect([status.code, status.json.modules[0].state]).toEqual([0, expect.stringMatching(/Ready|Pending/)]);
    await expectConverged(machine, version(2), changed);
    expect(machine.takeLog().length).toBeOneOf([1, 2]);
    await expectConverged(goingBack, version(1), old);
  });
  expect(steps).toBeGreaterThan(50);
}, 600_000);
