import { mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { bundleSimulator } from "./bundle.js";
import { historyOf } from "./history.ts";
import { PLANTED } from "./planted.js";

/** A bundle runs several times faster than the test runner's own modules, and can have a bug planted in it. */
async function simulatorWith(...patches) {
  const folder = mkdtempSync(join(tmpdir(), "lightfoot-simulator-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return createRequire(import.meta.url)(await bundleSimulator(folder, patches));
}

test("no promise is broken at 10,000 crash points", async () => {
  const { explore, simulate, emptyTally } = await simulatorWith();
  const tally = emptyTally();
  // A whole history that is crashed at every effect has tens of thousands of crash points, so this is its first command.
  const thorough = historyOf(120);
  expect(await explore({ ...thorough, steps: thorough.steps.slice(0, 1) }, tally)).toBeUndefined();
  for (let seed = 1; tally.crashPoints < 10_000; seed++)
    if (historyOf(seed).share < 1) expect((await simulate(seed, tally))?.report).toBeUndefined();
  expect(tally.thorough).toBeGreaterThan(0);
  expect(tally.duringRecovery).toBeGreaterThan(1000);
  expect(tally.mishaps).toBeGreaterThan(50);
});

test.for([
  { seed: 2804, when: "a boot starts a unit that was stopped for the change" },
  { seed: 2880, when: "others restart a service that was waiting for a reboot" },
])("an undo loses no restart when $when", async ({ seed }) => {
  const { simulate, emptyTally } = await simulatorWith();
  expect((await simulate(seed, emptyTally()))?.report).toBeUndefined();
});

test.for(PLANTED)("it is caught, and shrunk, when $bug", async ({ patches, seed, promise }) => {
  const { simulate, emptyTally } = await simulatorWith(...patches);
  const violation = await simulate(seed, emptyTally());
  expect(violation?.promise).toBe(promise);
  expect(violation.steps).toBeLessThanOrEqual(5);
  expect(violation.report).toContain(`--seed ${seed} `);
});
