// `npm run simulate -- [--points N] [--seed N] [--histories N] [--trace]`. Plays seeded histories on every core.
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { bundleSimulator } from "../test/simulator/bundle.js";

const PROGRESS_EVERY_MS = 30_000;

function serveSeeds() {
  const { emptyTally, simulate } = createRequire(import.meta.url)(workerData);
  parentPort.on("message", async (seed) => {
    const tally = emptyTally();
    parentPort.postMessage({ violation: await simulate(seed, tally), tally });
  });
}

function readOptions() {
  const defaults = { points: "1000000", seed: "1", histories: "Infinity" };
  const options = Object.fromEntries(
    Object.entries(defaults).map(([name, value]) => [name, { type: "string", default: value }]),
  );
  const { trace, ...counts } = parseArgs({ options: { ...options, trace: { type: "boolean" } } }).values;
  const entries = Object.entries(counts).map(([name, text]) => [name, Number(text)]);
  for (const [name, value] of entries) if (!(value > 0)) throw new Error(`--${name} takes a positive number`);
  return { ...Object.fromEntries(entries), trace };
}

function summaryOf(total, violations) {
  const count = (name) => (total[name] ?? 0).toLocaleString("en-US");
  return (
    `${count("crashPoints")} crash points (${count("duringRecovery")} during a recovery) and ${count("mishaps")} ` +
    `other faults, in ${count("commands")} commands of ${count("histories")} histories (${count("thorough")} crashed at every effect); ${count("compared")} end ` +
    `states compared; ${violations} violations; ${Math.round(process.uptime())} s`
  );
}

async function explore(bundle, { points, seed, histories, trace }) {
  const total = {};
  let [next, violations] = [seed, 0];
  const progress = setInterval(() => console.error(summaryOf(total, violations)), PROGRESS_EVERY_MS).unref();
  const work = async () => {
    const worker = new Worker(import.meta.filename, { workerData: bundle });
    while ((total.crashPoints ?? 0) < points && next < seed + histories) {
      worker.postMessage(next++);
      const [{ violation, tally }] = await once(worker, "message");
      for (const [name, count] of Object.entries(tally)) total[name] = (total[name] ?? 0) + count;
      if (violation === undefined) continue;
      violations++;
      if (trace) console.log(violation.trace);
      console.log(`${violation.report}\n`);
    }
    await worker.terminate();
  };
  await Promise.all(Array.from({ length: availableParallelism() }, work));
  clearInterval(progress);
  console.log(`Seeds ${seed} to ${next - 1}: ${summaryOf(total, violations)}`);
  return violations;
}

if (isMainThread) {
  const options = readOptions();
  const folder = mkdtempSync(join(tmpdir(), "lightfoot-simulator-"));
  try {
    process.exitCode = (await explore(await bundleSimulator(folder), options)) > 0 ? 1 : 0;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
} else serveSeeds();
