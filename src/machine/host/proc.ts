import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { posix } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isWithin } from "#model/paths.ts";
import { errorCode } from "#os/errors.ts";
import type { CommandOptions } from "./commands.ts";
import { parseMountInfo, type MountEntry } from "#model/disk.ts";

/**
 * Gives a test of whether a file or a folder is itself mounted somewhere, as it is in a container. The kernel is
 * asked, since it knows the containers of every runtime, and answers when Docker does not.
 */
export function mountedPlaces(): (place: string) => boolean {
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  const byNamespace = new Map(
    pids.map((pid) => [unlessGone(() => readlinkSync(`/proc/${pid}/ns/mnt`)), pid]),
  );
  const mounted = new Set(
    [...byNamespace.values()].flatMap(mountsOf).map(({ device, root }) => device + root),
  );
  const own = mountsOf("self").toSorted((a, b) => a.point.length - b.point.length);
  return (place) => {
    const above = own.findLast(({ point }) => isWithin(place, point));
    return !!above && mounted.has(above.device + posix.join(above.root, posix.relative(above.point, place)));
  };
}

function mountsOf(pid: string): MountEntry[] {
  return parseMountInfo(readOrNothing(`/proc/${pid}/mountinfo`));
}

/** A process can end at any moment, and only root may read another user's. */
export function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (errorCode(error) === undefined) throw error;
    return undefined;
  }
}

/** By protocol, the kernel's number for the state of a socket that waits for clients. */
const WAITING = { tcp: "0A", udp: "07" };

/** The ports that something on the machine listens on, each as `80/tcp`. */
export function listeningPorts(): Set<string> {
  const ports = new Set<string>();
  for (const [protocol, state] of Object.entries(WAITING)) {
    // There is no second table where IPv6 is turned off.
    for (const table of [`/proc/net/${protocol}`, `/proc/net/${protocol}6`].filter(existsSync)) {
      const sockets = readFileSync(table, "utf8").matchAll(/^ *\d+: \w+:(\w+) \S+ (\w+)/gm);
      for (const [, port = "", now] of sockets)
        if (now === state) ports.add(`${parseInt(port, 16)}/${protocol}`);
    }
  }
  return ports;
}

// A command keeps running if we are killed. These functions let a later run find it and wait for it.

const POLL_MS = 100;
/** In /proc/PID/stat, counted from the state, which follows the program's name. */
const START_TIME_FIELD = 19;
/** The state of a process that is gone, or is a zombie. */
const HAS_ENDED = /^Z?$/;

/** Pids are reused, so the name includes the start time and the boot id. */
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

export function readOrNothing(path: string): string {
  return unlessGone(() => readFileSync(path, "utf8")) ?? "";
}
