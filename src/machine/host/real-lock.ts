import { spawn } from "node:child_process";
import fs from "node:fs";
import { Failure } from "#model/diagnostic.ts";
import { readOrNothing, unlessGone } from "./proc.ts";
import type { RealFiles } from "./real-files.ts";

const { O_RDONLY, O_CREAT } = fs.constants;
const RETRY_MS = 100;
const FLOCK_TIMEOUT_MS = 30_000;

/**
 * Node has no flock(2), so flock(1) takes the lock on a descriptor that it inherits from us. The lock
 * belongs to that open file, and the kernel frees it when we close it or die.
 */
export async function lockFile(
  files: RealFiles,
  path: string,
  waitMs: number,
  onWait: (holder: string) => void,
): Promise<() => void> {
  const outside = files.root + files.place(path);
  const descriptor = files.open(path, O_RDONLY | O_CREAT);
  try {
    const deadline = Date.now() + waitMs;
    for (let attempt = 0; !(await tryLock(descriptor)); attempt++) {
      if (Date.now() >= deadline) {
        throw new Failure("Locked", `${holderOf(outside)} holds the lock; try again when it has finished`);
      }
      if (attempt === 0) onWait(holderOf(outside));
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
    return () => fs.closeSync(descriptor);
  } catch (error) {
    fs.closeSync(descriptor);
    throw error;
  }
}

function tryLock(descriptor: number): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const child = spawn("flock", ["-n", "3"], {
      stdio: ["ignore", "ignore", "ignore", descriptor],
      timeout: FLOCK_TIMEOUT_MS,
      killSignal: "SIGKILL",
    });
    child.on("error", () => {
      reject(
        new Failure("NoFlock", "the flock program, which takes the lock, was not found; install util-linux"),
      );
    });
    child.on("exit", (code) => {
      if (code === 0 || code === 1) resolve(code === 0);
      else
        reject(
          new Failure("NoFlock", "flock could not lock the state folder; is it on a local file system?"),
        );
    });
  });
}

/** Asks the kernel, so that taking the lock writes nothing and a dead holder leaves no stale name. */
function holderOf(outside: string): string {
  const list = (folder: string): string[] => unlessGone(() => fs.readdirSync(folder)) ?? [];
  for (const pid of list("/proc").filter((name) => /^\d+$/.test(name))) {
    const holds = (descriptor: string): boolean =>
      fs.readlinkSync(`/proc/${pid}/fd/${descriptor}`) === outside &&
      fs.readFileSync(`/proc/${pid}/fdinfo/${descriptor}`, "utf8").includes("FLOCK");
    if (list(`/proc/${pid}/fd`).some((descriptor) => unlessGone(() => holds(descriptor)))) {
      const words = readOrNothing(`/proc/${pid}/cmdline`).split("\0");
      const command = words.slice(2).find((word) => /^[a-z]+$/.test(word));
      return `process ${pid}${command ? ` (lightfoot ${command})` : ""}`;
    }
  }
  return "another process";
}
