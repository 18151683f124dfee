import type { Host } from "../host/host.ts";
import type { Claim } from "../model/claim.ts";
import type { Disk } from "../model/disk.ts";
import type { Accounts } from "../model/observation.ts";
import { followed } from "../plan/consumers/files-read.ts";

const GETENT_TIMEOUT_MS = 10_000;

/** The ids of the owners and groups that the claims name. Undefined unless we are root. */
export async function observeAccounts(
  host: Host,
  disk: Disk,
  claims: readonly Claim[],
): Promise<Accounts | undefined> {
  if (host.user.uid !== 0) return undefined;
  const [users, groups] = [new Set<string>(), new Set<string>()];
  for (const claim of claims) {
    const permissions =
      claim.primitive === "path" ? claim.wish : "permissions" in claim ? claim.permissions : undefined;
    if (permissions && "owner" in permissions && typeof permissions.owner === "string")
      users.add(permissions.owner);
    if (permissions && "group" in permissions && typeof permissions.group === "string")
      groups.add(permissions.group);
  }
  return {
    users: await idsOf(host, disk, "passwd", users),
    groups: await idsOf(host, disk, "group", groups),
  };
}

async function idsOf(
  host: Host,
  disk: Disk,
  database: string,
  names: ReadonlySet<string>,
): Promise<Map<string, number>> {
  if (names.size === 0) return new Map();
  const file = disk.node(followed(disk, `/etc/${database}`));
  const ids = new Map([["root", 0], ...entriesIn(file.type === "file" ? file.bytes : "")]);
  const missing = [...names].filter((name) => !ids.has(name));
  // A directory service knows of more accounts, but only those of the running system.
  if (missing.length === 0 || host.system === undefined) return ids;
  const { stdout } = await host.commands.run(["getent", database, "--", ...missing], GETENT_TIMEOUT_MS);
  return new Map([...ids, ...entriesIn(stdout)]);
}

/** Last to first, since the first entry for a name is the one that counts. */
export function entriesIn(text: string): [string, number][] {
  return [...text.matchAll(/^([^:\n]+):[^:\n]*:(\d+):/gm)]
    .map(([, name = "", id]): [string, number] => [name, Number(id)])
    .toReversed();
}
