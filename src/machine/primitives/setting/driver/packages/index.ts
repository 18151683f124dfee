import { addressOf } from "#model/address.ts";
import { bytesOfText } from "#model/bytes.ts";
import { Failure } from "#model/diagnostic.ts";
import { distinctBy } from "#model/distinct.ts";
import { nameOfGroup, stepsOfGroups, type Group, type Leftover } from "#model/intent.ts";
import { nameOf, parentOf } from "#model/paths.ts";
import { describeSetting, settingId, type PackageChange, type SettingOperation } from "#model/setting.ts";
import { operationsOf } from "#model/step.ts";
import { isRefusal } from "#os/errors.ts";
import { removeTree } from "../../../../store/private-files.ts";
import { forEachPass, type Driver } from "../../../driver/driver.ts";
import type { Pass } from "../../../driver/pass.ts";
import type { Run } from "../../../driver/run.ts";
import { removeIfEmpty } from "../../../path/driver/folders.ts";
import { makeFolders } from "../../../path/driver/new-folders.ts";
import { reloadSystemd } from "../../../service/driver/written.ts";
import { DONE_TO, isSamePackage } from "../../package-changes.ts";
import { changeSetting, invertSettings, operationsOn, wasBegun } from "../change.ts";
import { alreadyMet, readSetting } from "../read.ts";
import { recordBrought, thereAlready } from "./brought.ts";
import { installPackages } from "./install.ts";
import type { Installed } from "./manager.ts";
import { packageManagerOf } from "./managers.ts";
import { loadSources } from "./sources.ts";

/** Under a mask, a script's `systemctl enable` fails and leaves its package half configured. This only skips the start. */
const NEVER_STARTS = bytesOfText("[Unit]\nConditionPathExists=!/\n");

/** What was there before this process ran any script, from the install until the end of the writes. */
const BEFORE = new WeakMap<Run, Set<string>>();

export const packages: Driver = {
  apply: {
    async install(passes, run) {
      const own = prerequisitesAmong(passes);
      if (own.length === 0) return;
      BEFORE.set(run, await thereAlready(run));
      await forEachPass(keepFromStarting)(own);
      await installPackages(
        run,
        own.filter((pass) => pass.isLive && operationsOn(pass, "package").length > 0),
      );
      run.survey = undefined;
    },
    // By now the masks are written, and the accounts are made.
    async write(passes, run) {
      const own = prerequisitesAmong(passes);
      const before = BEFORE.get(run);
      if (own.length === 0 || before === undefined) return;
      for (const pass of own) await allowToStart(pass);
      const users = own.flatMap((pass) => (pass.isLive ? operationsOn(pass, "user") : []));
      const homed = users.flatMap(({ setting, account }) => (account?.hasHome ? setting.name : []));
      await recordBrought(run, before, homed).catch((error: unknown) => {
        // What cannot be looked at is not known to have been brought, so it holds its module.
        if (!isRefusal(error)) throw error;
      });
    },
    // Before the commands, since one of them may be an `autoremove`.
    mark: forEachPass(async (pass) => {
      const { host } = pass.run;
      await loadSources(pass);
      for (const hold of operationsOn(pass, "package").filter(isHold))
        await changeSetting(pass.run, hold, () =>
          packageManagerOf(host).setHold(host, hold.setting.name, { isHeld: hold.after !== undefined }),
        );
      for (const { setting } of operationsOn(pass, "package").filter(({ marks }) => marks)) {
        await packageManagerOf(host).markManual(host, setting.name);
        if ((await readSetting(host, setting)).automatic)
          throw new Failure("NotAsSet", `${describeSetting(setting)} is still marked as a dependency`);
      }
    }),
  },
  // A package that ended as declared is ours although its group failed, or its former version would look like drift.
  async look({ run, group }) {
    const operations = operationsOn(group, "package");
    const met = await alreadyMet(run.host, operations);
    // One that is there in another version than ours was installed by someone else.
    const unmet = operations.flatMap((each) => (met.includes(each) ? [] : each.setting.name));
    const taken: string[] = [];
    for (const { setting, marks } of met.filter((each) => !unmet.includes(each.setting.name)))
      if (!marks || (await readSetting(run.host, setting)).automatic === false)
        taken.push(settingId(setting));
    return { taken, left: await packagesLeft(run, group) };
  },
  // A package's scripts cannot be run backwards.
  invert: ({ steps }, { events }) => ({
    steps: invertSettings(steps, (each) => isHold(each) && wasBegun(events, each.setting)),
  }),
};

function isHold({ setting }: SettingOperation): boolean {
  return setting.field === "hold";
}

function prerequisitesAmong(passes: readonly Pass[]): Pass[] {
  return passes.filter(({ group, steps }) => group.handover && !group.handover.isSources && steps.length > 0);
}

/** A unit that is to be masked must not be started by the package that brings it. */
async function keepFromStarting(pass: Pass): Promise<void> {
  const { files } = pass.run.host;
  const dropins = dropinsOf(pass);
  for (const path of dropins) {
    makeFolders(files, parentOf(path));
    removeTree(files, path);
    files.create(path, NEVER_STARTS, { mode: 0o644 });
  }
  if (dropins.length > 0) await reloadSystemd(pass.run);
}

async function allowToStart(pass: Pass): Promise<void> {
  const { files } = pass.run.host;
  const dropins = dropinsOf(pass);
  for (const path of dropins) removeTree(files, path);
  removeIfEmpty(files, dropins.map(parentOf), () => false);
  // Systemd is not reloaded for the writes of a group that has failed, whose unit must be free to start again.
  if (dropins.length > 0 && !pass.isLive)
    await reloadSystemd(pass.run).catch((error: unknown) => pass.fail(error));
}

/** Masks are the only paths that go with packages. */
function dropinsOf({ steps }: Pass): string[] {
  return operationsOf(steps, "path").map(
    ({ path }) => `/run/systemd/system/${nameOf(path)}.d/zz-lightfoot.conf`,
  );
}

/** What else a package manager that failed has changed. A declared package's own step tells of it. */
async function packagesLeft({ host, events, intent }: Run, group: Group): Promise<Leftover[]> {
  const begun = events.flatMap((event) =>
    event.event === "packages" && event.groups.includes(nameOfGroup(group)) ? event.changes : [],
  );
  if (begun.length === 0) return [];
  const installed = await packageManagerOf(host).installed(host);
  const others = stepsOfGroups(intent.stages.flat().filter((other) => other !== group));
  const told = [
    ...(await alreadyMet(host, operationsOn(group, "package"))),
    ...operationsOn({ steps: others }, "package"),
  ];
  return distinctBy(begun, ({ name }) => name).flatMap((change) => {
    const fate = fateOf(change, installed.get(change.name));
    if (!fate || told.some(({ setting }) => isSamePackage(change.name, setting.name))) return [];
    return { resource: addressOf("package", change.name), message: `package ${change.name} ${fate}` };
  });
}

function fateOf({ action, version }: PackageChange, now: Installed | undefined): string | undefined {
  if (now?.unsettled) return action === "remove" ? "is half removed" : "is half configured";
  const isDone =
    action === "remove"
      ? now === undefined
      : now && (action !== "upgrade" || now.versions.includes(version ?? ""));
  return isDone ? `was ${DONE_TO[action]}` : undefined;
}
