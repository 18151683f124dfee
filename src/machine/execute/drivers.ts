import type { Group } from "#model/intent.ts";
import type { Setting } from "#model/setting.ts";
import type { Operation, Step } from "#model/step.ts";
import { artifacts } from "../primitives/artifact/driver/index.ts";
import { containers } from "../primitives/container/driver/index.ts";
import type { Driver } from "../primitives/driver/driver.ts";
import type { History, Job } from "../primitives/inverse.ts";
import { parts } from "../primitives/part/driver/index.ts";
import { paths } from "../primitives/path/driver/index.ts";
import { permissions } from "../primitives/permission/driver/index.ts";
import { services } from "../primitives/service/driver/index.ts";
import { accounts } from "../primitives/setting/driver/accounts/index.ts";
import { commands } from "../primitives/setting/driver/commands.ts";
import { kernelArguments, sysctls } from "../primitives/setting/driver/kernel.ts";
import { packages } from "../primitives/setting/driver/packages/index.ts";

/** A type of operation with no driver does not compile. Within a phase, the drivers run in this order. */
const BY_TYPE: Record<Exclude<Operation["type"], "setting"> | Setting["type"], Driver> = {
  artifact: artifacts,
  path: paths,
  part: parts,
  package: packages,
  group: accounts,
  user: accounts,
  command: commands,
  permission: permissions,
  directory: paths,
  sysctl: sysctls,
  kernelArgument: kernelArguments,
  run: services,
  container: containers,
};

export const DRIVERS: readonly Driver[] = [...new Set(Object.values(BY_TYPE))];

/** The work that takes a failed group back, with its jobs in the planned order. Packages and new accounts stay. */
export function invert(group: Group, history: History): { steps: Step[]; jobs: Job[] } {
  const inverses =
    group.handover && !group.handover.isSources ? [] : DRIVERS.map((driver) => driver.invert(group, history));
  const position = (job: Job): number => group.actions.findIndex(({ target }) => target === job.target);
  return {
    steps: inverses.flatMap(({ steps = [] }) => steps),
    jobs: inverses.flatMap(({ jobs = [] }) => jobs).toSorted((a, b) => position(a) - position(b)),
  };
}
