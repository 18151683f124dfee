import type { Origin, Permissions } from "../../model/claim.ts";
import { Failure } from "../../model/diagnostic.ts";
import type { Access } from "../../model/node.ts";
import type { Draft } from "./draft.ts";

export const FOLDER_MODE = 0o755;

export function defaultFileMode({ sensitive }: Origin): number {
  return sensitive ? 0o600 : 0o644;
}

/** The declared permissions in numbers. */
export function accessOf(
  draft: Draft,
  path: string,
  permissions: Permissions,
  undeclaredMode: number,
): Access {
  const { owner, group, mode = undeclaredMode } = permissions;
  const { accounts, imagined } = draft.input.observation;
  if (owner === undefined && group === undefined) return { mode };
  if (accounts === undefined) {
    if (!imagined) draft.warn("owner and group are left alone, since only root can give a file away");
    return { mode };
  }
  return {
    mode,
    uid: idOf(owner, accounts.users, "user", path),
    gid: idOf(group, accounts.groups, "group", path),
  };
}

function idOf(
  account: string | number | undefined,
  ids: ReadonlyMap<string, number>,
  kind: "user" | "group",
  path: string,
): number | undefined {
  if (typeof account !== "string") return account;
  const id = ids.get(account);
  if (id !== undefined) return id;
  throw new Failure(
    "UnknownAccount",
    `${path} needs the ${kind} ${account}, which this machine does not have`,
  );
}

export function warnIfExposed(draft: Draft, path: string, { sensitive }: Origin, mode: number): void {
  if (!sensitive || (mode & 0o004) === 0) return;
  draft.warn(
    `${path} gets a secret, and is world-readable`,
    "A file that is already there keeps its mode. Tighten it, for example with chmod o-r.",
  );
}
