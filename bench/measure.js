import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const PROGRAM = process.env.LIGHTFOOT_PROGRAM ?? join(import.meta.dirname, "../dist/lightfoot.cjs");
export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 5);

/** The kernel's own count of a child's peak memory, which Node has no call for. */
const TIMER = `
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[2:], stdout=subprocess.DEVNULL)
seconds = time.perf_counter() - start
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
open(sys.argv[1], "w").write(f"{code} {seconds} {usage.ru_maxrss} {usage.ru_utime + usage.ru_stime}")`;

export function median(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

export function inScratch(work) {
  const folder = mkdtempSync(join(tmpdir(), "lightfoot-bench-"));
  try {
    return work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** A running process's own time, and that of the programs which it has run. The kernel counts in hundredths. */
export function processorSeconds(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks) / 100, 0);
}

/** What a running process holds now, or with `VmHWM`, at its highest. */
export function residentMegabytes(pid, field = "VmRSS") {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  return (Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)[1]) * 1024) / 1e6;
}

/** Wall seconds, the processor's seconds and peak megabytes of one command. `wrapper` goes around the timer, so it is not timed. */
export function timed(argv, { env = {}, wrapper = [] } = {}) {
  // The variable makes every start of Node 70 ms slower.
  const { NODE_EXTRA_CA_CERTS: _, ...inherited } = process.env;
  // What earlier runs left unsynced must not be charged to this one.
  spawnSync("sync");
  return inScratch((folder) => {
    const [command, ...args] = [...wrapper, "python3", "-c", TIMER, join(folder, "result"), ...argv];
    const { status } = spawnSync(command, args, {
      env: { ...inherited, ...env },
      stdio: ["ignore", "ignore", "inherit"],
    });
    const [code, seconds, kilobytes, processor] =
      status === 0 ? readFileSync(join(folder, "result"), "utf8").split(" ").map(Number) : [status];
    if (code !== 0) throw new Error(`${argv.join(" ")} exited ${code}`);
    return { seconds, processor, megabytes: (kilobytes * 1024) / 1e6 };
  });
}

export const lightfoot = (...args) => timed([process.execPath, PROGRAM, ...args]);
