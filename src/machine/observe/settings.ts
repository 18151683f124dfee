import { claimsOn, groupNamedBy, type SettingClaim } from "#model/claim.ts";
import { Failure } from "#model/diagnostic.ts";
import { groupBy } from "#model/group-by.ts";
import { recordsOn } from "#model/ledger.ts";
import {
  isAs,
  phaseOf,
  PRESENT,
  settingId,
  type Setting,
  type SettingsSeen,
  type Transaction,
} from "#model/setting.ts";
import type { Host } from "../host/host.ts";
import type { PlanInput } from "../primitives/input.ts";
import { desiredPackagesOf, transactionFor } from "../primitives/setting/driver/packages/transaction.ts";
import { asFailure, readSettings } from "../primitives/setting/driver/read.ts";
import { isGivenBack } from "../primitives/setting/index.ts";
import { holdOf } from "../primitives/setting/package-changes.ts";

/** The package database is asked once. Its manager is asked only for a module whose packages are not as declared. */
export async function observeSettings(
  host: Host,
  { revision, ledger, underway }: Pick<PlanInput, "revision" | "ledger" | "underway">,
): Promise<SettingsSeen | undefined> {
  const claims = claimsOn(revision, "setting");
  const held = recordsOn(ledger, "setting").flatMap(({ setting }) => settingsToRelease(setting));
  const users = revision.consumers.flatMap(({ task }): Setting[] =>
    task?.user === undefined ? [] : [{ type: "user", name: task.user }],
  );
  const named = [...claims.flatMap(settingsBehind), ...held, ...users];
  if (named.length === 0) return undefined;
  const isReadable = ({ type }: Setting): boolean => host.system !== undefined || type === "user";
  const states = await readSettings(host, named.filter(isReadable));

  const unmet = claims.filter(({ setting, value }) => {
    const state = phaseOf(setting, value) === "packages" ? states.get(settingId(setting)) : undefined;
    return state && !(state instanceof Failure) && !isAs(state, value) && !underway.has(settingId(setting));
  });
  const transactions = new Map<string, Transaction>();
  for (const [module, own] of groupBy(unmet, ({ origin }) => origin.module)) {
    const desired = desiredPackagesOf(own).map((each) => ({
      ...each,
      isHeld: isAs(states.get(settingId(holdOf(each))), PRESENT),
    }));
    const transaction = await transactionFor(host, desired).catch(asFailure);
    if (transaction instanceof Failure)
      for (const { setting } of own) states.set(settingId(setting), transaction);
    else transactions.set(module, transaction);
  }
  return { states, transactions };
}

/** The settings to read for a release. A user's keys are revoked in the home that the user has now. */
function settingsToRelease(setting: Setting): Setting[] {
  if (setting.type === "user" && setting.field === undefined)
    return (["home", "uid"] as const).map((field) => ({ ...setting, field }));
  return isGivenBack(setting) ? [setting] : [];
}

/** A claim's own setting, and the others that are needed to judge it. */
function settingsBehind(claim: SettingClaim): Setting[] {
  const { setting } = claim;
  const { type, name, field } = setting;
  if (type === "package") return [setting, holdOf(setting)];
  if (field === "sshAuthorizedKeys" || field === "exclusiveKeys")
    return (["home", "uid", "primaryGroup"] as const).map((each) => ({ type, name, field: each }));
  const group = groupNamedBy(claim);
  return group === undefined ? [setting] : [setting, { type: "group", name: group }];
}
