// `npm run simulate -- [--points N] [--seed N] [--histories N] [--jobs N] [--trace] [--bail] [--no-shrink]`.
// Plays seeded histories, by default on every core.
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { availableParallelism, constants, tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { bundleSimulator } from "../test/simulator/bundle.js";

const PROGRESS_EVERY_MS = 30_000;

function serveSeeds() {
  const { emptyTally, simulate } = createRequire(import.meta.url)(workerData);
  parentPort.on("message", async ({ seed, shrinks }) => {
    const tally = emptyTally();
    parentPort.postMessage({ violation: await simulate(seed, tally, { shrinks }), tally });
  });
}

function readOptions() {
  const defaults = { points: "1000000", seed: "1", histories: "Infinity", jobs: `${availableParallelism()}` };
  const options = Object.fromEntries(
    Object.entries(defaults).map(([name, value]) => [name, { type: "string", default: value }]),
  );
  const flags = { trace: { type: "boolean" }, bail: { type: "boolean" }, "no-shrink": { type: "boolean" } };
  const {
    trace,
    bail,
    "no-shrink": isWhole,
    ...counts
  } = parseArgs({ options: { ...options, ...flags } }).values;
  const entries = Object.entries(counts).map(([name, text]) => [name, Number(text)]);
  for (const [name, value] of entries) if (!(value > 0)) throw new Error(`--${name} takes a positive number`);
  return { ...Object.fromEntries(entries), trace, bail, shrinks: !isWhole };
}

function summaryOf(total, violations) {
  const count = (name) => (total[name] ?? 0).toLocaleString("en-US");
  return (
    `${count("crashPoints")} crash points (${count("duringRecovery")} during a recovery) and ${count("mishaps")} ` +
    `other faults, in ${count("commands")} commands of ${count("histories")} histories (${count("thorough")} crashed at every effect); ${count("compared")} end ` +
    `states compared; ${violations} violations; ${Math.round(process.uptime())} s`
  );
}

/** Gives the exit code. A signal ends the run, and the histories that it cuts short are not counted. */
async function explore(bundle, { points, seed, histories, jobs, trace, bail, shrinks }) {
  const [total, failing, unfinished] = [{}, [], new Set()];
  let next = seed;
  const progress = setInterval(
    () => console.error(summaryOf(total, failing.length)),
    PROGRESS_EVERY_MS,
  ).unref();
  const isOver = () =>
    total.crashPoints >= points || next >= seed + histories || (bail && failing.length > 0);
  const work = async (worker) => {
    while (!isOver()) {
      const own = next++;
      unfinished.add(own);
      worker.postMessage({ seed: own, shrinks });
      const [{ violation, tally }] = await once(worker, "message");
      unfinished.delete(own);
      for (const [name, count] of Object.entries(tally)) total[name] = (total[name] ?? 0) + count;
      if (violation === undefined) continue;
      failing.push(own);
      if (trace) console.log(violation.trace);
      console.log(`${violation.report}\n`);
    }
  };
  const workers = Array.from(
    { length: jobs },
    () => new Worker(import.meta.filename, { workerData: bundle }),
  );
  // A signal to the group arrives twice, since npm passes it on, so the listeners stay.
  const signalled = new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, resolve);
  });
  const signal = await Promise.race([signalled, Promise.all(workers.map(work)).then(() => undefined)]);
  clearInterval(progress);
  console.log(`Seeds ${seed} to ${next - 1}: ${summaryOf(total, failing.length)}`);
  if (signal) console.log(`Stopped by ${signal}. Unfinished, and not counted: ${[...unfinished].join(", ")}`);
  if (failing.length > 0) console.log(`Failing seeds: ${failing.toSorted((a, b) => a - b).join(", ")}`);
  await Promise.all(workers.map((worker) => worker.terminate()));
  if (failing.length > 0) return 1;
  return signal ? 128 + constants.signals[signal] : 0;
}

if (isMainThread) {
  const options = readOptions();
  const folder = mkdtempSync(join(tmpdir(), "lightfoot-simulator-"));
  try {
    process.exitCode = await explore(await bundleSimulator(folder), options);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
} else serveSeeds();
