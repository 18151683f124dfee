import type { Read } from "../../../model/consumer.ts";
import type { Mount } from "../../../model/container.ts";
import { isWithin } from "../../../model/paths.ts";
import { STATE_FOLDER } from "../../../model/state-folder.ts";

/** What these hold is no configuration. */
const UNREAD_FOLDERS = ["/proc", "/sys", "/dev", STATE_FOLDER];

function isRead(path: string): boolean {
  // A monitoring agent mounts / to look at the machine, and would otherwise restart for every file on it.
  if (path === "/" || /\.sock(et)?$/.test(path)) return false;
  return !UNREAD_FOLDERS.some((folder) => isWithin(path, folder));
}

/** A container's own reads, and one for each bind mount that they do not speak for. */
export function withMountedReads(own: readonly Read[], volumes: readonly Mount[]): Read[] {
  const mounted = new Set(volumes.flatMap(({ type, source }) => (type === "bind" && source ? [source] : [])));
  const implied = [...mounted].filter((path) => isRead(path) && !own.some((read) => read.path === path));
  return [
    ...own.map((read) => (mounted.has(read.path) ? { ...read, mounted: true } : read)),
    ...implied.map((path): Read => ({ path, onChange: "restart", mounted: true })),
  ];
}
