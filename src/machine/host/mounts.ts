import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { posix } from "node:path";
import { isWithin } from "../../model/paths.ts";
import { errorCode } from "../../os/errors.ts";

/** One line of mountinfo, as proc(5) describes it. */
interface MountEntry {
  device: string;
  /** What is mounted, by its path inside the device's file system. */
  root: string;
  point: string;
}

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
  const lines = unlessGone(() => readFileSync(`/proc/${pid}/mountinfo`, "utf8"))?.match(/.+/g) ?? [];
  return lines.map((line) => {
    const [, , device = "", root = "", point = ""] = line.split(" ", 5).map(unescaped);
    return { device, root, point };
  });
}

function unescaped(field: string): string {
  return field.replaceAll(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8)));
}

/** A process can end at any moment, and another user's is closed to anyone but root. */
function unlessGone(read: () => string): string | undefined {
  try {
    return read();
  } catch (error) {
    if (errorCode(error) === undefined) throw error;
    return undefined;
  }
}
