import { expect, test } from "vitest";
import { loadSimulator } from "./bundle.js";
import { historyOf } from "./history.ts";
import { apply, machineWith, PINNED, variant } from "./pinned.js";
import { PINNED_SYSTEM } from "./pinned-system.js";
import { IDLE_UNDO, PLANTED } from "./planted.js";

const present = await loadSimulator();

test("no promise is broken at 10,000 crash points", async () => {
  const { explore, simulate, emptyTally } = present;
  const tally = emptyTally();
  // A whole history that is crashed at every effect has tens of thousands of crash points, so this has one command.
  const steps = [apply([variant("cache", "unhealthy")])];
  expect(await explore({ machine: machineWith(["cache"]), steps, share: 1 }, tally)).toBeUndefined();
  for (let seed = 1; tally.crashPoints < 10_000; seed++)
    if (historyOf(seed).share < 1) expect((await simulate(seed, tally))?.report).toBeUndefined();
  expect(tally.thorough).toBeGreaterThan(0);
  expect(tally.duringRecovery).toBeGreaterThan(1000);
  expect(tally.mishaps).toBeGreaterThan(50);
});

test.for(PINNED)("no promise is broken when $when (seed $seed)", async ({ machine, steps }) => {
  const violation = await present.explore({ machine, steps, share: 0 });
  expect(violation?.message, violation?.trace).toBeUndefined();
});

test.for(PINNED_SYSTEM)("no promise is broken when $when", async ({ machine, steps, share = 0, faults }) => {
  const violation = await present.explore({ machine, steps, share }, undefined, 0, faults);
  expect(violation?.message, violation?.trace).toBeUndefined();
});

test.for(PLANTED)("it is caught when $bug", async ({ patches, history, fault, promise }) => {
  const { explore, emptyTally } = await loadSimulator(patches);
  expect((await explore(history, emptyTally(), 0, [fault]))?.promise).toBe(promise);
});

test("an undo that only reports a dead service is caught on several seeds, and shrunk", async () => {
  const { explore, shrink, reportOf } = await loadSimulator([IDLE_UNDO]);
  const caught = [];
  for (let seed = 1; seed < 1000 && caught.length < 4; seed++) {
    const whole = historyOf(seed);
    const last = whole.steps.findIndex(({ variants }) => variants?.some(({ flaw }) => flaw === "fatal"));
    if (last < 0 || last > 2) continue;
    const steps = whole.steps.slice(0, last + 1).map((step) => ({ ...step, unbroken: true }));
    const history = { ...whole, steps, share: 0 };
    const violation = await explore(history);
    if (violation?.promise === "what was running still runs") caught.push({ history, violation });
  }
  expect(caught).toHaveLength(4);
  const { history, violation } = caught.find((each) => each.violation.index > 0) ?? caught[0];
  const shrunk = await shrink(history, violation);
  expect(shrunk.history.steps.map(({ variants }) => variants.length)).toEqual([1]);
  expect(reportOf(shrunk)).toContain(`--seed ${history.seed} `);
});
