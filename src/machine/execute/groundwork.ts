import {
  changeAccount,
  ensureHome,
  makeAccount,
  wasMadeAs,
} from "../primitives/setting/driver/accounts/tools.ts";
import { readNode } from "../primitives/path/driver/disk.ts";
import { alreadyMet, readSetting } from "../primitives/setting/driver/read.ts";
import { isRefusal } from "../../os/errors.ts";
import { nameOfGroup, stepsOfGroups, type Group } from "../../model/intent.ts";
import { satisfies } from "../../model/node.ts";
import { describeSetting, settingId } from "../../model/setting.ts";
import { operationsOf, pathId } from "../../model/step.ts";
import type { SettingOperation } from "../../model/system.ts";
import { recordBrought, thereAlready } from "./brought.ts";
import { withMasks } from "./masks.ts";
import { packagesLeft } from "./packages-left.ts";
import { installPackages } from "./packages.ts";
import { Stale, type Run } from "./run.ts";
import { changeSetting, operationsOn } from "./settings.ts";
import { changesOf } from "./writes.ts";

/** Takes a stage of groundwork to its end. What it has done stays, also in a group that fails. */
export async function layGroundwork(run: Run, groups: readonly Group[]): Promise<void> {
  if (stepsOfGroups(groups).length > 0) await takeSteps(run, groups);
  for (const group of groups) {
    const outcome = run.hasFailed(group) && {
      kept: await doneAnyway(run, group),
      left: await packagesLeft(run, group),
    };
    await run.record({ event: "closed", group: nameOfGroup(group), ...outcome });
  }
}

async function takeSteps(run: Run, groups: readonly Group[]): Promise<void> {
  const before = await thereAlready(run);
  await withMasks(run, groups, () =>
    installPackages(
      run,
      groups.filter((group) => !run.hasFailed(group) && operationsOn(group, "package").length > 0),
    ),
  );
  const homed: string[] = [];
  for (const type of ["group", "user"] as const)
    for (const group of groups)
      for (const operation of operationsOn(group, type)) {
        await run.attempt(group, () => provide(run, operation));
        if (operation.account?.hasHome && !run.hasFailed(group)) homed.push(operation.setting.name);
      }
  run.survey = undefined;
  await recordBrought(run, before, homed).catch((error: unknown) => {
    // What cannot be looked at is not known to have been brought, so it holds its module.
    if (!isRefusal(error)) throw error;
  });
}

/** These are ours although their group failed, or to go back to the former version would look like drift. */
async function doneAnyway({ host }: Run, group: Group): Promise<string[]> {
  const masks = changesOf(group).filter(({ path, to }) => satisfies(readNode(host.files, path), to));
  const done = masks.map(({ path }) => pathId(path));
  for (const { setting, account } of await alreadyMet(host, operationsOf(group.steps, "setting")))
    if (account === undefined || (await wasMadeAs(host, setting, account))) done.push(settingId(setting));
  return done;
}

async function provide(run: Run, operation: SettingOperation): Promise<void> {
  const { host } = run;
  const { setting, account, after } = operation;
  if (account === undefined) return changeSetting(run, operation, () => changeAccount(host, setting, after));
  if ((await readSetting(host, setting)).value === undefined) {
    run.listener.progress(`Making ${describeSetting(setting)}`);
    await makeAccount(host, setting, account);
  } else if (!(await wasMadeAs(host, setting, account)))
    throw new Stale(`someone made ${describeSetting(setting)} since the plan`);
  // useradd makes the home last, so a crash can leave a user without one.
  if (account.hasHome) await ensureHome(host, setting.name);
}
