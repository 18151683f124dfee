import { changeAccount, ensureHome, makeAccount } from "../../drivers/accounts/tools.ts";
import { alreadyMet, readSetting } from "../../drivers/settings.ts";
import { nameOfGroup, type Group } from "../../model/intent.ts";
import { describeSetting, settingId } from "../../model/setting.ts";
import { operationsOf } from "../../model/step.ts";
import type { SettingOperation } from "../../model/system.ts";
import { installPackages } from "./packages.ts";
import type { Run } from "./run.ts";
import { changeSetting, operationsOn } from "./settings.ts";

/** Takes a stage of groundwork to its end. What it has done stays, also in a group that fails. */
export async function layGroundwork(run: Run, groups: readonly Group[]): Promise<void> {
  await installPackages(
    run,
    groups.filter((group) => !run.hasFailed(group) && operationsOn(group, "package").length > 0),
  );
  for (const type of ["group", "user"] as const)
    for (const group of groups)
      for (const operation of operationsOn(group, type))
        await run.attempt(group, () => provide(run, operation));
  run.host.files.refresh();
  run.survey = undefined;
  // Rounded up, since the times of files are finer than the clock's.
  const at = Math.ceil(run.host.clock.now()) + 1;
  for (const group of groups) {
    const kept = run.hasFailed(group) ? await doneAnyway(run, group) : undefined;
    await run.record({ event: "closed", group: nameOfGroup(group), kept, at });
  }
}

/** These are ours although their group failed, or to go back to the former version would look like drift. */
async function doneAnyway({ host }: Run, { steps }: Group): Promise<string[]> {
  const done = await alreadyMet(host, operationsOf(steps, "setting"));
  return done.map(({ setting }) => settingId(setting));
}

async function provide(run: Run, operation: SettingOperation): Promise<void> {
  const { host } = run;
  const { setting, account, after } = operation;
  if (account === undefined) return changeSetting(run, operation, () => changeAccount(host, setting, after));
  if ((await readSetting(host, setting)).value === undefined) {
    run.listener.progress(`Making ${describeSetting(setting)}`);
    await makeAccount(host, setting, account);
  }
  // useradd makes the home last, so a crash can leave a user without one.
  if (account.hasHome) await ensureHome(host, setting.name);
}
