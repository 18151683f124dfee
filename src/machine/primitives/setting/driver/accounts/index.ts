import { describeSetting, isAs, settingId, type SettingOperation } from "#model/setting.ts";
import type { Step } from "#model/step.ts";
import { isRefusal } from "#os/errors.ts";
import { forEachPass, type Driver } from "../../../driver/driver.ts";
import type { Pass } from "../../../driver/pass.ts";
import { Stale, type Run } from "../../../driver/run.ts";
import { removeEmptyTree } from "../../../path/driver/folders.ts";
import { changeSetting, invertSettings, operationsOn, wasBegun } from "../change.ts";
import { readSetting } from "../read.ts";
import { changeAccount, ensureHome, finishUser, makeAccount, wasMadeAs } from "./tools.ts";

export const accounts: Driver = {
  apply: {
    // Before any file is validated or written, since the folders made for one go by whose folder they are in.
    install: forEachPass(async (pass) => {
      for (const { setting, after, makesHome } of operationsOn(pass, "user"))
        if (makesHome) await ensureHome(pass.run.host, setting.name, after);
    }),
    // After the stops, since a user with processes cannot be deleted. One module's user may join another's group.
    async accounts(passes, run) {
      for (const type of ["group", "user"] as const)
        for (const pass of passes)
          for (const operation of operationsOn(pass, type)) await pass.attempt(() => provide(run, operation));
      for (const pass of passes) if (pass.undoing) await pass.attempt(() => removeUnusedHomes(pass));
    },
  },
  async look({ run, group }) {
    const taken: string[] = [];
    for (const { setting, before, after, account } of operationsIn(group)) {
      const isBegun = wasBegun(run.events, setting);
      if (!isBegun && !group.handover) continue;
      const state = await readSetting(run.host, setting);
      // What someone has changed since we set it is ours, and has drifted.
      const isChanged = isAs(state, after) || (isBegun && !isAs(state, before));
      if (isChanged && (account === undefined || (await wasMadeAs(run.host, setting, account))))
        taken.push(settingId(setting));
    }
    return { taken };
  },
  // A user that was deleted cannot be made again as it was.
  invert: ({ steps }, { events }) => ({
    steps: invertSettings(
      steps,
      ({ setting }) => setting.type === "user" && setting.field !== undefined && wasBegun(events, setting),
    ),
  }),
};

function operationsIn(work: { steps: readonly Step[] }): SettingOperation[] {
  return [...operationsOn(work, "group"), ...operationsOn(work, "user")];
}

async function provide(run: Run, operation: SettingOperation): Promise<void> {
  const { host } = run;
  const { setting, account, after } = operation;
  if (account === undefined) return changeSetting(run, operation, () => changeAccount(host, setting, after));
  if ((await readSetting(host, setting)).value === undefined) {
    run.listener.progress(`Making ${describeSetting(setting)}`);
    return makeAccount(host, setting, account);
  }
  if (setting.type === "user") await finishUser(host, setting, account);
  if (!(await wasMadeAs(host, setting, account)))
    throw new Stale(`someone made ${describeSetting(setting)} since the plan`);
}

async function removeUnusedHomes({ run: { host }, group }: Pass): Promise<void> {
  for (const { setting, after, makesHome } of operationsOn(group, "user")) {
    if (!makesHome || after === undefined || isAs(await readSetting(host, setting), after)) continue;
    try {
      removeEmptyTree(host.files, after);
    } catch (error) {
      // It was never made, or someone has put something in it.
      if (!isRefusal(error)) throw error;
    }
  }
}
