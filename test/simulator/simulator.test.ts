import { mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { bundleSimulator } from "./bundle.js";
import { PLANTED } from "./planted.js";

/** A bundle runs several times faster than the test runner's own modules, and can have a bug planted in it. */
async function simulatorWith(...patches) {
  const folder = mkdtempSync(join(tmpdir(), "lightfoot-simulator-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return createRequire(import.meta.url)(await bundleSimulator(folder, patches));
}

test("no promise is broken at 10,000 crash points", async () => {
  const { simulate, emptyTally } = await simulatorWith();
  const tally = emptyTally();
  for (let seed = 20; tally.crashPoints < 10_000; seed++)
    expect((await simulate(seed, tally))?.report).toBeUndefined();
  expect(tally.thorough).toBeGreaterThan(0);
  expect(tally.duringRecovery).toBeGreaterThan(1000);
  expect(tally.mishaps).toBeGreaterThan(50);
});

test.for(PLANTED)("it is caught, and shrunk, when $bug", async ({ patches, seed, promise }) => {
  const { simulate, emptyTally } = await simulatorWith(...patches);
  const violation = await simulate(seed, emptyTally());
  expect(violation?.promise).toBe(promise);
  expect(violation.steps).toBeLessThanOrEqual(5);
  expect(violation.report).toContain(`--seed ${seed} `);
});
