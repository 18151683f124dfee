import { addressOf } from "#model/address.ts";
import { groupNamedBy, type SettingClaim } from "#model/claim.ts";
import { Failure } from "#model/diagnostic.ts";
import { typeAt } from "#model/disk.ts";
import { isAs, NO_HOME, PRESENT, type NewAccount } from "#model/setting.ts";
import type { PlanDraft } from "../draft.ts";

/** `all` are every module's claims on the account. Undefined unless the claim is to have one. */
export function newAccountOf(
  { setting, value }: SettingClaim,
  all: readonly SettingClaim[],
): NewAccount | undefined {
  if ((setting.type !== "user" && setting.type !== "group") || setting.field || value === undefined)
    return undefined;
  const system = all.some((claim) => claim.system);
  const needsHome = all.some(({ setting: { field } }) => field === "home" || field === "sshAuthorizedKeys");
  const account: NewAccount = { system, hasHome: setting.type === "user" && (!system || needsHome) };
  for (const { setting: part, value: declared } of all)
    if (part.field && part.item === undefined && part.field !== "passwordHash")
      account[part.field] = declared;
  return account.home === NO_HOME ? { ...account, hasHome: false } : account;
}

/** Whether an existing user is given a home that does not exist. */
export function lacksHome(
  { input }: PlanDraft,
  { setting, value }: SettingClaim,
  present: string | undefined,
): boolean {
  if (setting.field !== "home" || value === undefined || value === NO_HOME || present === undefined)
    return false;
  return typeAt(input.observation.disk, value) === "absent";
}

export function requireGroup(
  draft: PlanDraft,
  claim: SettingClaim,
  declared: ReadonlyMap<string, unknown>,
): void {
  const group = groupNamedBy(claim);
  if (
    group === undefined ||
    declared.has(addressOf("group", group)) ||
    declared.has(addressOf("user", group))
  )
    return;
  const isThere = isAs(draft.input.observation.settings?.states.get(addressOf("group", group)), PRESENT);
  if (isThere || /^\d+$/.test(group) || draft.awaitsPackages(claim.origin.module)) return;
  const needed = claim.origin.sensitive ? "a group" : `the group ${group}`;
  throw new Failure(
    "UnknownAccount",
    `user ${claim.setting.name} needs ${needed}, which this machine does not have; declare it in groups`,
  );
}
