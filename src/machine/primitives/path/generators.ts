// Signs that another program generates a file, and would overwrite our changes.
import { textOf, type Bytes } from "#model/bytes.ts";
import type { Disk } from "#model/disk.ts";
import { isPrivate, type Node } from "#model/node.ts";
import { isWithin } from "#model/paths.ts";

const HEADER_BYTES = 1024;
const GENERATED = /^\s*(?:#|;|\/\/).*?\b(?:generated|managed|created|written|maintained) by ([\w./@-]+)/im;

/** The programs behind the folders that links into /run most often lead to. */
const RUN_FOLDERS: [string, string][] = [
  ["/run/systemd/resolve", "systemd-resolved"],
  ["/run/NetworkManager", "NetworkManager"],
  ["/run/resolvconf", "resolvconf"],
  ["/run/connman", "ConnMan"],
  ["/run/netconfig", "netconfig"],
];

/** The program that makes the file which the path is a link to, if the link leads into /run. */
export function generatorBehindLink(disk: Disk, path: string): string | undefined {
  const place = disk.place(path);
  const reached = disk.follow(path);
  if (isWithin(place, "/run") || !isWithin(reached, "/run")) return undefined;
  return RUN_FOLDERS.find(([folder]) => isWithin(reached, folder))?.[1] ?? "another program";
}

/** The program that a file's opening comments name as its author. */
export function generatorInHeader(node: Node): string | undefined {
  if (node.type !== "file") return undefined;
  const name = GENERATED.exec(textOf(node.bytes.slice(0, HEADER_BYTES) as Bytes))?.[1];
  if (name === undefined || /^(lightfoot|hand)/i.test(name)) return undefined;
  return isPrivate(node) ? "another program" : name.replace(/\.$/, "");
}
