import type { Origin, Permissions } from "#model/claim.ts";
import { Failure } from "#model/diagnostic.ts";
import { FUTURE_ID, isWorldReadable, type Access } from "#model/node.ts";
import { HIDDEN } from "#model/redaction.ts";
import type { PlanDraft } from "../draft.ts";

export const FOLDER_MODE = 0o755;

export function defaultFileMode({ sensitive }: Origin): number {
  return sensitive ? 0o600 : 0o644;
}

export function accessOf(
  draft: PlanDraft,
  { path, origin }: { path: string; origin: Origin },
  permissions: Permissions,
  undeclaredMode: number,
): Access {
  const { owner, group, mode = undeclaredMode } = permissions;
  const { accounts, imagined, live } = draft.input.observation;
  if (owner === undefined && group === undefined) return { mode };
  if (accounts === undefined) {
    if (!imagined) draft.warn("owner and group are left alone, since only root can give a file away");
    return { mode };
  }
  const idOf = (account: string | number | undefined, kind: "user" | "group"): number | undefined => {
    const id = typeof account === "string" ? accounts[`${kind}s`].get(account) : account;
    if (id !== undefined || account === undefined) return id;
    // The name may also be a module's name or a common word, which the redactor would not hide.
    const name = origin.sensitive ? HIDDEN : account;
    if (!draft.awaited.has(origin.module))
      throw new Failure(
        "UnknownAccount",
        `${path} needs the ${kind} ${name}, which this machine does not have`,
      );
    if (!live) draft.warn(`nothing is given to the ${kind} ${name}, which is not made under --root`);
    return live && FUTURE_ID;
  };
  return { mode, uid: idOf(owner, "user"), gid: idOf(group, "group") };
}

export function warnIfExposed(draft: PlanDraft, path: string, { sensitive }: Origin, mode: number): void {
  if (!sensitive || !isWorldReadable(mode)) return;
  draft.warn(
    `${path} gets a secret, and is world-readable`,
    "A file that is already there keeps its mode. Tighten it, for example with chmod o-r.",
  );
}
