import { Failure } from "../../../model/diagnostic.ts";
import type { SettingRecord } from "../../../model/ledger.ts";
import { describeSetting, resourceOfSetting, settingId, type Setting } from "../../../model/setting.ts";
import type { Staying, Step } from "../../../model/step.ts";
import { isAs, type SettingOperation } from "../../../model/system.ts";
import type { Draft, Lapsed } from "../draft.ts";
import { needsReboot } from "./kernel.ts";

/** Packages, accounts and commands are only forgotten: to take one back could lose someone's data. */
export function isGivenBack({ type, field }: Setting): boolean {
  return type === "sysctl" || type === "kernelArgument" || field === "groups";
}

export function releaseSettings(draft: Draft): void {
  for (const lapsed of draft.lapsed("setting"))
    draft.attempt(lapsed.owners, () => draft.letGo(lapsed, releaseOf(draft, lapsed)));
}

function releaseOf(
  draft: Draft,
  { id, record, owners, stays, isReleased }: Lapsed<SettingRecord>,
): Omit<Step, "id" | "module"> {
  const { setting, wrote, sensitive } = record;
  const revokes = (setting.field === "groups" && record.original !== undefined && !isReleased) || undefined;
  const original = revokes ? undefined : record.original;
  const { live, settings } = draft.input.observation;
  const resource = resourceOfSetting(setting);
  if (stays || !isGivenBack(setting) || wrote === original) return { resource, verdict: "leave" };

  const operation: SettingOperation = { type: "setting", setting, before: wrote, after: original, sensitive };
  if (setting.type === "kernelArgument")
    operation.reboots = !live || needsReboot(draft.input, setting, false);
  if (live === undefined) return { resource, verdict: "giveBack", operation, skipped: true };

  const state = settings?.states.get(id);
  if (state instanceof Failure && state.reason !== "UnknownSysctl") throw state;
  const hasNoOriginal = record.skipped || (setting.type === "sysctl" && original === undefined);
  if (hasNoOriginal || state instanceof Failure) return { resource, verdict: "leave" };
  const staying = state?.primary ? keptAsPrimary(draft, record, isReleased) : undefined;
  const revoked = revokes && { module: owners[0]! };
  if (isAs(state, wrote) || operation.reboots)
    return { resource, verdict: "giveBack", operation, revokes, revoked, staying };
  if (!isAs(state, original))
    draft.warn(
      `${describeSetting(setting, sensitive)} is no longer declared, and is left as it is because someone has changed it`,
    );
  return { resource, verdict: "leave" };
}

/** No change to a group's list of members takes a user out of its primary group. */
function keptAsPrimary(
  { input }: Draft,
  { setting, sensitive }: SettingRecord,
  isReleased: boolean,
): Staying | undefined {
  const what = describeSetting(setting, sensitive);
  const claims = input.revision.modules
    .flatMap((module) => module.claims.filter((claim) => claim.primitive === "setting"))
    .filter((claim) => claim.setting.type === "user" && claim.setting.name === setting.name);
  if (claims.some((claim) => claim.setting.field === undefined && claim.value === undefined))
    return undefined;
  const primary = claims.find((claim) => claim.setting.field === "primaryGroup");
  if (primary && !isAs(input.observation.settings?.states.get(settingId(primary.setting)), primary.value))
    return undefined;
  if (primary || isReleased) return { what, because: "that is its primary group" };
  throw new Failure(
    "PrimaryGroup",
    `${what} cannot be revoked, since that is its primary group; declare another primaryGroup, or change it with usermod -g`,
  );
}
