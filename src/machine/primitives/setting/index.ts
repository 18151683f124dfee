import { addressOf, hasType } from "#model/address.ts";
import { must } from "#model/bug.ts";
import { claimsOn } from "#model/claim.ts";
import { Failure } from "#model/diagnostic.ts";
import type { SettingRecord } from "#model/ledger.ts";
import {
  describeSetting,
  isAs,
  isExclusivity,
  KERNEL,
  resourceOfSetting,
  settingId,
  type Setting,
  type SettingOperation,
} from "#model/setting.ts";
import type { Staying, Step } from "#model/step.ts";
import type { Lapsed, PlanDraft } from "../draft.ts";
import { keyClaims } from "../part/keys/claims.ts";
import { strayKeyClaims } from "../part/keys/exclusive.ts";
import { WAS_FIRST, type Primitive } from "../primitive.ts";
import { releaseOfCommand } from "./commands.ts";
import { judgeSettings } from "./judge.ts";
import { grubClaims, isOnCommandLine } from "./kernel.ts";

export const settingPrimitive: Primitive<SettingOperation, SettingRecord> = {
  judge(draft) {
    const claims = draft.claimsOn("setting");
    judgeSettings(draft, claims);
    for (const lapsed of draft.lapsed("setting"))
      draft.attempt(lapsed.owners, () =>
        draft.letGo(lapsed, (hasType(lapsed.id, "command") ? releaseOfCommand : releaseOf)(draft, lapsed)),
      );
    draft.addClaims([
      ...keyClaims(draft, claims),
      ...strayKeyClaims(draft, claims),
      ...grubClaims(draft, claims),
    ]);
  },
  needsSystem: ({ resource, record }) => !hasType(resource, "command") && !isOnlyNoted(record),
  demand({ setting, reboots }, { verdict, skipped }) {
    const { type, name } = setting;
    if (type === "command" && !skipped)
      return {
        target: addressOf(type, name),
        verb: "restart",
        reaction: "restart",
        because: "it is declared",
      };
    const because = `${name} ${verdict === "giveBack" ? "leaves" : "joins"} the command line`;
    return reboots
      ? { target: addressOf("service", KERNEL), verb: "reboot", reaction: "reboot", because }
      : undefined;
  },
  describe: ({ setting, check }, { sensitive, verdict }) =>
    check && (verdict === "drift" || verdict === "found")
      ? `what ${describeSetting(setting)} checks`
      : describeSetting(setting, sensitive),
  hasValueInId: ({ setting }) => Boolean(setting.item),
  overwritten: ({ setting, before }, { sensitive }) => ({
    isPart: setting.field !== undefined,
    was: sensitive || setting.type === "command" ? undefined : (before ?? "nothing"),
  }),
  staying: stayingSetting,
};

function isOnlyNoted(record: Step["record"]): boolean {
  return record?.primitive === "setting" && isExclusivity(record.setting);
}

function stayingSetting(record: SettingRecord, _: Step, draft: PlanDraft): Staying | undefined {
  const { setting, wrote, original, sensitive, skipped } = record;
  const { type, name, field } = setting;
  if (skipped || wrote === undefined || type === "command" || isExclusivity(setting)) return undefined;
  const what = describeSetting(setting, sensitive);
  if (isGivenBack(setting)) {
    const stays = isAs(draft.input.observation.settings?.states.get(settingId(setting)), wrote);
    return stays && wrote === original ? { what, because: WAS_FIRST } : undefined;
  }
  // The fields of a package or an account are not listed if the whole of it is.
  if (field !== undefined && draft.claimantsOf(settingId({ type, name })).length === 0) return undefined;
  const never = field === undefined ? `a ${type} is never removed unasked` : "it is never changed back";
  // The ledger forgets an account that is no longer declared, so one that is found may be of our own making.
  const found = type === "package" ? WAS_FIRST : "it already existed when this entry was added";
  return { what, because: wrote === original ? found : never };
}

/** Packages and accounts are only forgotten: to take one back could lose someone's data. */
export function isGivenBack({ type, field }: Setting): boolean {
  return type === "sysctl" || type === "kernelArgument" || field === "groups" || field === "hold";
}

function releaseOf(
  draft: PlanDraft,
  { id, record, owners, stays, isReleased }: Lapsed<SettingRecord>,
): Omit<Step, "id" | "module"> {
  const { setting, wrote, sensitive } = record;
  const revokes = (setting.field === "groups" && record.original !== undefined && !isReleased) || undefined;
  const original = revokes ? undefined : record.original;
  const { live, settings } = draft.input.observation;
  const resource = resourceOfSetting(setting);
  if (stays || !isGivenBack(setting) || wrote === original) return { resource, verdict: "leave" };

  const operation: SettingOperation = { type: "setting", setting, before: wrote, after: original, sensitive };
  if (setting.type === "kernelArgument") operation.reboots = !live || isOnCommandLine(draft.input, setting);
  if (live === undefined) return { resource, verdict: "giveBack", operation };

  const state = settings?.states.get(id);
  if (state instanceof Failure && state.reason !== "UnknownSysctl") throw state;
  const hasNoOriginal = record.skipped || (setting.type === "sysctl" && original === undefined);
  if (hasNoOriginal || state instanceof Failure) return { resource, verdict: "leave" };
  const staying = state?.primary ? stayingAsPrimary(draft, record, isReleased) : undefined;
  const revoked = revokes && { module: must(owners[0], "an owner") };
  if (isAs(state, wrote) || operation.reboots)
    return { resource, verdict: "giveBack", operation, revokes, revoked, staying };
  if (!isAs(state, original))
    draft.warn(
      `${describeSetting(setting, sensitive)} is no longer declared, and is left as it is because someone has changed it`,
    );
  return { resource, verdict: "leave" };
}

/** Removing a user from a group's member list has no effect if that is the user's primary group. */
function stayingAsPrimary(
  { input }: PlanDraft,
  { setting, sensitive }: SettingRecord,
  isReleased: boolean,
): Staying | undefined {
  const what = describeSetting(setting, sensitive);
  const claims = claimsOn(input.revision, "setting").filter(
    (claim) => claim.setting.type === "user" && claim.setting.name === setting.name,
  );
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
