// Many small files: a first apply, a no-op and one change, beside the peers that are installed and bare Node.
import { execFileSync, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { inScratch, median, PROGRAM, ROUNDS } from "../measure.js";
import { cfengine, ours, TOOLS } from "./tools.js";
import { checked, filesOf, requireWritten, withOneChanged } from "./work.js";

const SIZES = (process.env.BENCH_FILES ?? "100,1000,10000,100000").split(",").map(Number);
const RUNS = ["first", "noOp", "oneChange"];
const CHOSEN = process.env.BENCH_TOOLS?.toLowerCase().split(",");

/** No speed counts that comes from trusting a file's size and time. */
function requireHiddenEditSeen(folder, root, { path, content }) {
  const times = join(folder, "times");
  execFileSync("touch", ["-r", root + path, times]);
  fs.writeFileSync(root + path, content.replace("key", "KEY"));
  execFileSync("touch", ["-r", times, root + path]);
  const { status } = spawnSync(process.execPath, [
    PROGRAM,
    "apply",
    "-f",
    join(folder, "bench.yaml"),
    "--root",
    root,
  ]);
  if (status !== 3) throw new Error("an edit of the same size, with its time put back, was missed");
}

function round(tool, files) {
  return inScratch((folder) => {
    const root = join(folder, "root");
    fs.mkdirSync(root);
    const apply = tool.prepare(folder, root, files);
    const first = apply();
    const written = checked(root, files);
    const noOp = apply();
    requireWritten(0, written, checked(root, files));
    const changed = withOneChanged(files);
    const oneChange = tool.prepare(folder, root, changed)();
    requireWritten(1, written, checked(root, changed));
    if (tool === ours) requireHiddenEditSeen(folder, root, files[0]);
    return { first, noOp, oneChange };
  });
}

function isInstalled({ name, program }) {
  if (program === undefined || spawnSync("sh", ["-c", 'command -v "$0"', program]).status === 0) return true;
  console.log(`${name} is not installed, and is left out.`);
  return false;
}

function rowOf(count, tool, rounds) {
  const each = (measure, reduce, digits) =>
    RUNS.map((run) => reduce(rounds.map((one) => one[run][measure])).toFixed(digits)).join(" / ");
  return {
    files: count,
    tool: tool.name,
    rounds: rounds.length,
    "first apply / no-op / one change, s": each("seconds", median, 3),
    "peak MB": each("megabytes", (all) => Math.max(...all), 0),
  };
}

function printMultiples(results) {
  const [own, peer] = [results.get(ours), results.get(cfengine)];
  if (!own || !peer) return;
  const seconds = (rounds, run) => median(rounds.map((one) => one[run].seconds));
  const multiples = RUNS.map((run) => (seconds(peer, run) / seconds(own, run)).toFixed(2));
  console.log(`As a multiple of CFEngine's speed: ${multiples.join(" / ")}`);
}

export function run() {
  const installed = TOOLS.filter(({ name }) => CHOSEN?.includes(name.toLowerCase()) ?? true).filter(
    isInstalled,
  );
  for (const count of SIZES) {
    const files = filesOf(count);
    const results = new Map(
      installed.filter(({ maxFiles = count }) => count <= maxFiles).map((tool) => [tool, []]),
    );
    // In turn, so that a busy moment slows them all.
    for (let number = 0; number < ROUNDS; number++)
      for (const [tool, rounds] of results) if (number === 0 || !tool.isSlow) rounds.push(round(tool, files));
    console.table([...results].map(([tool, rounds]) => rowOf(count, tool, rounds)));
    printMultiples(results);
  }
}
