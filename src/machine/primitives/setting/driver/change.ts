// What the drivers of the settings share.
import type { SettingClaim } from "#model/claim.ts";
import { Failure } from "#model/diagnostic.ts";
import { lastEvent, stepsOfGroups, type Progress } from "#model/intent.ts";
import { describeSetting, isAs, settingId, type Setting, type SettingOperation } from "#model/setting.ts";
import { operationsOf, type Step } from "#model/step.ts";
import { Stale, type Run } from "../../driver/run.ts";
import { invertSteps } from "../../inverse.ts";
import { readSetting, readSettings } from "./read.ts";

export function operationsOn(
  { steps }: { steps: readonly Step[] },
  type: Setting["type"],
): SettingOperation[] {
  return operationsOf(steps, "setting").filter(({ setting }) => setting.type === type);
}

/** Gives those that are still to do, and throws if someone has changed one of them since the plan. */
export async function requireUnchanged(
  { host }: Run,
  operations: readonly SettingOperation[],
): Promise<SettingOperation[]> {
  const states = await readSettings(
    host,
    operations.map(({ setting }) => setting),
  );
  return operations.filter(({ setting, before, after, sensitive }) => {
    const state = states.get(settingId(setting));
    if (state instanceof Failure) throw state;
    if (isAs(state, after)) return false;
    // Unless it is ours, a sysctl's value is the kernel's default, or came with a boot or with one of our commands.
    if (setting.type === "sysctl" || state?.unsettled || isAs(state, before)) return true;
    throw new Stale(`someone changed ${describeSetting(setting, sensitive)} since the plan`);
  });
}

/** Looks before it acts and afterwards, so that it can be run again. */
export async function changeSetting(
  run: Run,
  operation: SettingOperation,
  change: () => Promise<void>,
): Promise<void> {
  const { setting, after } = operation;
  const name = describeSetting(setting, operation.sensitive);
  if ((await requireUnchanged(run, [operation])).length === 0) return;
  run.listener.progress(`Changing ${name}`);
  await run.record({ event: "setting", id: settingId(setting) });
  await requireUnchanged(run, [operation]);
  await change();
  if (isAs(await readSetting(run.host, setting), after)) return;
  const advice = setting.type === "sysctl" ? `; write it as sysctl ${setting.name} prints it` : "";
  throw new Failure("NotAsSet", `${name} does not read back as it was set${advice}`);
}

export function wasBegun(events: readonly Progress[], setting: Setting): boolean {
  return lastEvent(events, "setting", ({ id }) => id === settingId(setting)) !== undefined;
}

/** The steps that give the settings which pass the test their former values. */
export function invertSettings(
  steps: readonly Step[],
  test: (operation: SettingOperation) => boolean,
): Step[] {
  return invertSteps(steps, (each) =>
    each.type === "setting" && test(each)
      ? {
          type: "setting",
          setting: each.setting,
          before: each.after,
          after: each.before,
          sensitive: each.sensitive,
        }
      : undefined,
  );
}

/** Every module's, with the values that they have once the intent is done. */
export function settingsOwned({ ledger, intent }: Run): Pick<SettingClaim, "setting" | "value">[] {
  const owned = new Map<string, Pick<SettingClaim, "setting" | "value">>();
  for (const { record } of [...ledger.claims.values(), ...stepsOfGroups(intent.stages.flat())])
    if (record?.primitive === "setting")
      owned.set(settingId(record.setting), { setting: record.setting, value: record.wrote });
  return [...owned.values()];
}
