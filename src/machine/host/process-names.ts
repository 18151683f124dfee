// A command goes on when we are killed. By its name, a later run can find it and wait for it.
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { CommandOptions } from "./commands.ts";

const POLL_MS = 100;
/** In /proc/PID/stat, counted from the state, which follows the program's name. */
const START_TIME_FIELD = 19;
/** No state at all, or that of a zombie. */
const HAS_ENDED = /^Z?$/;

/** Numbers are used again, so it has the start time and the boot too. */
export function nameOfProcess(pid: number): string {
  return `${pid} ${statusOf(pid)[START_TIME_FIELD]} ${readOrNothing("/proc/sys/kernel/random/boot_id").trim()}`;
}

/** After the timeout its process group is killed, as the run that started it would have done. */
export async function awaitEnd(
  earlier: NonNullable<CommandOptions["after"]>,
  timeoutMs: number,
): Promise<void> {
  const pid = Number.parseInt(earlier.process, 10);
  const isRunning = (): boolean =>
    pid > 1 && !HAS_ENDED.test(statusOf(pid)[0] ?? "") && nameOfProcess(pid) === earlier.process;
  if (isRunning()) earlier.onWait(pid);
  for (const deadline = Date.now() + timeoutMs; isRunning(); await sleep(POLL_MS)) {
    if (Date.now() >= deadline) return void process.kill(-pid, "SIGKILL");
  }
}

function statusOf(pid: number): string[] {
  return readOrNothing(`/proc/${pid}/stat`)
    .replace(/^.*\) /s, "")
    .split(" ");
}

function readOrNothing(path: string): string {
  try {
    return fs.readFileSync(path, "utf8");
  } catch {
    return "";
  }
}
