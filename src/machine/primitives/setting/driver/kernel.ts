import { Failure } from "#model/diagnostic.ts";
import { isAs, settingId, type SettingOperation } from "#model/setting.ts";
import { listed } from "#model/wording.ts";
import { runningArguments } from "../../disk/boot.ts";
import { forEachPass, type Driver } from "../../driver/driver.ts";
import type { Pass } from "../../driver/pass.ts";
import { observeDisk } from "../../path/driver/disk.ts";
import { changeKernelArguments } from "./boot-loader.ts";
import { changeSetting, invertSettings, operationsOn, settingsOwned, wasBegun } from "./change.ts";
import { alreadyMet, readSetting } from "./read.ts";
import { writeSysctl } from "./sysctl.ts";

/** They are set after the commands, since one of those may load the kernel module that has a sysctl. */
export const sysctls: Driver = {
  apply: { kernel: forEachPass(setSysctls) },
  // A value that could not be set back does not outlast the next boot, so it is not recorded as ours.
  look: () => Promise.resolve({ taken: [] }),
  invert: ({ steps }, { events, hasBooted }) => ({
    // A boot loads a sysctl from our file.
    steps: invertSettings(
      steps,
      ({ setting, before }) =>
        setting.type === "sysctl" && before !== undefined && (hasBooted || wasBegun(events, setting)),
    ),
  }),
};

export const kernelArguments: Driver = {
  apply: { kernel: forEachPass(setArguments), verify: forEachPass(requireArguments) },
  // The next plan reads the boot loader's entry and the running kernel.
  look: () => Promise.resolve({ taken: [] }),
  invert: ({ steps }, { events }) => ({
    steps: invertSettings(
      steps,
      ({ setting }) => setting.type === "kernelArgument" && wasBegun(events, setting),
    ),
  }),
};

/** To set one key can reset others, as ip_forward does accept_redirects. Those of ours are set again. */
async function setSysctls(pass: Pass): Promise<void> {
  const { run } = pass;
  const operations = operationsOn(pass, "sysctl");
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
  for (const operation of [...operations, ...operations, ...intact]) {
    const { setting, after } = operation;
    const write = async (): Promise<void> => {
      if (after !== undefined) writeSysctl(run.host.files, setting.name, after);
    };
    await pass.attempt(() => changeSetting(run, operation, write));
  }
}

async function setArguments(pass: Pass): Promise<void> {
  const { run } = pass;
  const operations = operationsOn(pass, "kernelArgument");
  if (operations.length === 0) return;
  run.listener.progress("Setting the kernel's arguments");
  await run.record(
    ...operations.map(({ setting }) => ({ event: "setting" as const, id: settingId(setting) })),
  );
  const added = operations.filter(({ after }) => after !== undefined);
  const removed = operations.filter(({ after }) => after === undefined);
  await changeKernelArguments(run.host, { add: namesOf(added), remove: namesOf(removed) });
  for (const { setting, after } of added)
    if (!isAs(await readSetting(run.host, setting), after))
      throw new Failure("BootLoaderFailed", `the boot loader's first entry did not get ${setting.name}`);
}

/** After any reboot. The machine may start from another entry, or by another loader, than the one that we changed. */
async function requireArguments(pass: Pass): Promise<void> {
  const { run, undoing } = pass;
  const wanted = operationsOn(pass, "kernelArgument").filter(({ after }) => after !== undefined);
  if (wanted.length === 0 || undoing || !run.hasBooted()) return;
  const running = runningArguments(observeDisk(run.host.files, run.host.user.uid));
  const missing = namesOf(wanted).filter((name) => !running.includes(name));
  if (missing.length > 0)
    throw new Failure(
      "ArgumentsIgnored",
      `the machine has booted, and its kernel did not get ${listed(missing)}`,
    );
}

function namesOf(operations: readonly SettingOperation[]): string[] {
  return operations.map(({ setting }) => setting.name);
}
