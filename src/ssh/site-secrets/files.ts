// Durable writes and a lock, with only what both Linux and macOS have.
import { randomBytes, randomInt } from "node:crypto";
import * as fs from "node:fs";
import { hostname } from "node:os";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { errorCode } from "#os/errors.ts";

const LOCK = ".lightfoot-lock.";
/** The lock is held for one write. One that is this old was left by a process that has gone. */
const STALE_MS = 120_000;

export function writeNewFile(path: string, text: string, mode: number): void {
  fs.writeFileSync(path, text, { flag: "wx", mode });
  sync(path);
}

export function sync(path: string): void {
  const descriptor = fs.openSync(path, "r");
  try {
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Call it with the lock, since the temporary name is fixed. That way a kill leaves no litter for long. */
export function replaceFile(path: string, text: string): void {
  const temporary = join(dirname(path), `.${basename(path)}.new`);
  fs.rmSync(temporary, { force: true });
  writeNewFile(temporary, text, 0o666);
  fs.renameSync(temporary, path);
  sync(dirname(path));
}

/**
 * Each contender makes a file with a name of its own, and goes ahead only if it then sees no other. Since no name is
 * used twice, removing the file of a dead process can never remove that of a live one.
 */
export async function whileLocked<T>(folder: string, work: () => T): Promise<T> {
  for (;;) {
    const own = `${LOCK}${process.pid}.${randomBytes(6).toString("hex")}.${encodeURIComponent(hostname())}`;
    fs.writeFileSync(join(folder, own), "", { flag: "wx" });
    try {
      const now = fs.statSync(join(folder, own)).mtimeMs;
      const others = fs.readdirSync(folder).filter((name) => name.startsWith(LOCK) && name !== own);
      const left = others.filter((name) => isAbandoned(folder, name, now));
      for (const name of left) fs.rmSync(join(folder, name), { force: true });
      if (left.length === others.length) return work();
    } finally {
      fs.rmSync(join(folder, own), { force: true });
    }
    await sleep(randomInt(10, 100));
  }
}

function isAbandoned(folder: string, name: string, now: number): boolean {
  const stats = fs.lstatSync(join(folder, name), { throwIfNoEntry: false });
  if (!stats || Math.abs(now - stats.mtimeMs) > STALE_MS) return true;
  const [pid, , ...host] = name.slice(LOCK.length).split(".");
  if (host.join(".") !== encodeURIComponent(hostname())) return false;
  try {
    return !process.kill(Number(pid), 0);
  } catch (error) {
    return errorCode(error) === "ESRCH";
  }
}
