// What a package manager that failed has changed all the same. Nothing takes that back.
import { packageManagerOf } from "../primitives/setting/driver/packages/index.ts";
import type { Installed } from "../primitives/setting/driver/packages/manager.ts";
import { alreadyMet } from "../primitives/setting/driver/read.ts";
import { distinctBy } from "../../model/distinct.ts";
import { nameOfGroup, stepsOfGroups, type Group, type Leftover } from "../../model/intent.ts";
import { operationsOf } from "../../model/step.ts";
import type { PackageChange } from "../../model/system.ts";
import { DONE_TO, isSamePackage } from "../primitives/setting/package-changes.ts";
import type { Run } from "./run.ts";

/** Asks the package database. A declared package that ended as declared is left out, since its own step tells of it. */
export async function packagesLeft({ host, events, intent }: Run, group: Group): Promise<Leftover[]> {
  const begun = events.flatMap((event) =>
    event.event === "packages" && event.groups.includes(nameOfGroup(group)) ? event.changes : [],
  );
  if (begun.length === 0) return [];
  const installed = await packageManagerOf(host).installed(host);
  const operationsIn = (groups: Group[]): ReturnType<typeof operationsOf<"setting">> =>
    operationsOf(stepsOfGroups(groups), "setting").filter(({ setting }) => setting.type === "package");
  const told = [
    ...(await alreadyMet(host, operationsIn([group]))),
    ...operationsIn(intent.stages.flat().filter((other) => other !== group)),
  ];
  return distinctBy(begun, ({ name }) => name).flatMap((change) => {
    const fate = fateOf(change, installed.get(change.name));
    if (!fate || told.some(({ setting }) => isSamePackage(change.name, setting.name))) return [];
    return { resource: `package:${change.name}`, message: `package ${change.name} ${fate}` };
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
