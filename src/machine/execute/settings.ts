// The settings that are changed together with a module's files, and taken back with them.
import { changeAccount, ensureHome } from "../primitives/setting/driver/accounts/tools.ts";
import { changeKernelArguments } from "../primitives/setting/driver/boot-loader.ts";
import { observeDisk } from "../primitives/path/driver/disk.ts";
import { removeEmptyTree } from "../primitives/path/driver/folders.ts";
import { packageManagerOf } from "../primitives/setting/driver/packages/index.ts";
import { alreadyMet, readSetting } from "../primitives/setting/driver/read.ts";
import { writeSysctl } from "../primitives/setting/driver/sysctl.ts";
import { isRefusal } from "../../os/errors.ts";
import type { SettingClaim } from "../../model/claim.ts";
import { Failure } from "../../model/diagnostic.ts";
import { lastEvent, stepsOfGroups, type Group } from "../../model/intent.ts";
import { describeSetting, settingId, type Setting } from "../../model/setting.ts";
import { operationsOf } from "../../model/step.ts";
import { isAs, type SettingOperation } from "../../model/system.ts";
import { listed } from "../../model/wording.ts";
import { runningArguments } from "../primitives/disk/boot.ts";
import { Stale, type Run } from "./run.ts";
import { runTasks, undoTasks } from "./tasks.ts";

/** Before any file is validated or written, since the folders made for one go by whose folder they are in. */
export async function makeHomes({ host }: Run, group: Group): Promise<void> {
  for (const { setting, after, makesHome } of operationsOn(group, "user"))
    if (makesHome) await ensureHome(host, setting.name, after);
}

function removeUnusedHomes({ host }: Run, group: Group, kept: readonly string[]): void {
  for (const { setting, after, makesHome } of operationsOn(group, "user")) {
    try {
      if (makesHome && after && !kept.includes(settingId(setting))) removeEmptyTree(host.files, after);
    } catch (error) {
      // It was never made, or someone has put something in it.
      if (!isRefusal(error)) throw error;
    }
  }
}

/** Before the files, and after the stops, since a user with processes cannot be deleted. */
export async function changeUsers(run: Run, group: Group): Promise<void> {
  for (const operation of operationsOn(group, "user"))
    await changeSetting(run, operation, () => write(run, operation.setting, operation.after));
}

/** After the files and before any service. A command may load the kernel module that has a sysctl. */
export async function followWrites(run: Run, group: Group): Promise<void> {
  await markPackages(run, group);
  await runTasks(run, group);
  await setSysctls(run, operationsOn(group, "sysctl"));
  const operations = operationsOn(group, "kernelArgument");
  if (operations.length === 0) return;
  run.listener.progress("Setting the kernel's arguments");
  await run.record(
    ...operations.map(({ setting }) => ({ event: "setting" as const, id: settingId(setting) })),
  );
  await giveArguments(run, operations, "after");
  for (const { setting, after } of operations) {
    if (after === undefined || isAs(await readSetting(run.host, setting), after)) continue;
    throw new Failure("BootLoaderFailed", `the boot loader's first entry did not get ${setting.name}`);
  }
}

/** Before the commands, since one of them may be an `autoremove`. */
async function markPackages({ host }: Run, group: Group): Promise<void> {
  for (const { setting } of operationsOn(group, "package")) {
    await packageManagerOf(host).markManual(host, setting.name);
    if ((await readSetting(host, setting)).automatic)
      throw new Failure("NotAsSet", `${describeSetting(setting)} is still marked as a dependency`);
  }
}

/** To set one key can reset others, as ip_forward does accept_redirects. Those of ours are set again. */
async function setSysctls(run: Run, operations: readonly SettingOperation[]): Promise<void> {
  if (operations.length === 0) return;
  const changing = new Set(operations.map(({ setting }) => setting.name));
  const others = settingsOwned(run)
    .filter(({ setting }) => setting.type === "sysctl" && !changing.has(setting.name))
    .map(({ setting, value }): SettingOperation => ({
      type: "setting",
      setting,
      before: value,
      after: value,
    }));
  const intact = await alreadyMet(run.host, others);
  // Twice over, since a later key may reset an earlier one.
  for (const operation of [...operations, ...operations, ...intact])
    await changeSetting(run, operation, () => write(run, operation.setting, operation.after));
}

/** Every module's, with the values that they have once the intent is done. */
export function settingsOwned({ ledger, intent }: Run): Pick<SettingClaim, "setting" | "value">[] {
  const owned = new Map<string, Pick<SettingClaim, "setting" | "value">>();
  for (const { record } of [...ledger.claims.values(), ...stepsOfGroups(intent.stages.flat())])
    if (record?.primitive === "setting")
      owned.set(settingId(record.setting), { setting: record.setting, value: record.wrote });
  return [...owned.values()];
}

/** After any reboot. The machine may start from another entry, or by another loader, than the one that we changed. */
export function requireKernelArguments(run: Run, group: Group): void {
  const wanted = operationsOn(group, "kernelArgument").filter(({ after }) => after !== undefined);
  if (wanted.length === 0 || !run.hasBooted()) return;
  const running = runningArguments(observeDisk(run.host.files, run.host.user.uid));
  const missing = wanted.map(({ setting }) => setting.name).filter((name) => !running.includes(name));
  if (missing.length > 0)
    throw new Failure(
      "ArgumentsIgnored",
      `the machine has booted, and its kernel did not get ${listed(missing)}`,
    );
}

/** Looks before it acts and afterwards, so that it can be run again. */
export async function changeSetting(
  run: Run,
  operation: SettingOperation,
  change: () => Promise<void>,
): Promise<void> {
  const { setting, before, after } = operation;
  const name = describeSetting(setting, operation.sensitive);
  const state = await readSetting(run.host, setting);
  if (isAs(state, after)) return;
  // Unless it is ours, a sysctl's value is the kernel's default, or came with a boot or with one of our commands.
  if (setting.type !== "sysctl" && !isAs(state, before))
    throw new Stale(`someone changed ${name} since the plan`);
  run.listener.progress(`Changing ${name}`);
  await run.record({ event: "setting", id: settingId(setting) });
  await change();
  if (isAs(await readSetting(run.host, setting), after)) return;
  const advice = setting.type === "sysctl" ? `; write it as sysctl ${setting.name} prints it` : "";
  throw new Failure("NotAsSet", `${name} does not read back as it was set${advice}`);
}

/** After the files are back. Gives the steps that stay taken. */
export async function undoSettings(
  run: Run,
  group: Group,
  attempt: (work: () => Promise<void>) => Promise<void>,
): Promise<string[]> {
  const kept = await undoTasks(run, group, attempt);
  // A boot loads a sysctl from our file.
  const isBegun = ({ setting }: SettingOperation): boolean =>
    lastEvent(run.events, "setting", ({ id }) => id === settingId(setting)) !== undefined ||
    (setting.type === "sysctl" && run.hasBooted());
  const given = operationsOn(group, "kernelArgument").filter(isBegun);
  if (given.length > 0) await attempt(() => giveArguments(run, given, "before"));
  const others = [...operationsOn(group, "user"), ...operationsOn(group, "sysctl")];
  for (const operation of others.filter(isBegun)) {
    const { setting, before, after } = operation;
    await attempt(async () => {
      const state = await readSetting(run.host, setting);
      const isDeletion = setting.type === "user" && setting.field === undefined;
      if (isAs(state, before)) return;
      if (isDeletion || (setting.type === "user" && !isAs(state, after))) kept.push(settingId(setting));
      else await write(run, setting, before);
    });
  }
  for (const { setting } of operationsOn(group, "package"))
    await attempt(async () => {
      if ((await readSetting(run.host, setting)).automatic === false) kept.push(settingId(setting));
    });
  removeUnusedHomes(run, group, kept);
  return kept;
}

async function write({ host }: Run, setting: Setting, value: string | undefined): Promise<void> {
  if (setting.type !== "sysctl") await changeAccount(host, setting, value);
  else if (value !== undefined) writeSysctl(host.files, setting.name, value);
}

function giveArguments(
  run: Run,
  operations: readonly SettingOperation[],
  side: "before" | "after",
): Promise<void> {
  const namesOf = (isGiven: boolean): string[] =>
    operations.filter((each) => (each[side] !== undefined) === isGiven).map(({ setting }) => setting.name);
  return changeKernelArguments(run.host, { add: namesOf(true), remove: namesOf(false) });
}

export function operationsOn({ steps }: Group, type: Setting["type"]): SettingOperation[] {
  return operationsOf(steps, "setting").filter(({ setting }) => setting.type === type);
}
