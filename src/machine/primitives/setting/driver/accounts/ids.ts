import { permissionsOfClaim, type Claim } from "#model/claim.ts";
import type { Host } from "../../../../host/host.ts";
import type { Accounts } from "../../../input.ts";
import { accountTable } from "./files.ts";

/** The ids of the owners and groups that the claims name. Undefined unless we are root. */
export async function observeAccounts(host: Host, claims: readonly Claim[]): Promise<Accounts | undefined> {
  if (host.user.uid !== 0) return undefined;
  const [users, groups] = [new Set<string>(), new Set<string>()];
  for (const claim of claims) {
    const { owner, group } = permissionsOfClaim(claim);
    if (typeof owner === "string") users.add(owner);
    if (typeof group === "string") groups.add(group);
  }
  return { users: await idsOf(host, "passwd", users), groups: await idsOf(host, "group", groups) };
}

async function idsOf(
  host: Host,
  database: "passwd" | "group",
  names: ReadonlySet<string>,
): Promise<Map<string, number>> {
  if (names.size === 0) return new Map();
  const lines = [...(await accountTable(host, database, [...names]))].filter(([, line]) =>
    /^\d+$/.test(line[2] ?? ""),
  );
  return new Map([["root", 0], ...lines.map(([name, line]): [string, number] => [name, Number(line[2])])]);
}
