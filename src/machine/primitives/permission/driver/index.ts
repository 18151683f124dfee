import { Failure } from "#model/diagnostic.ts";
import { groupBy } from "#model/group-by.ts";
import {
  PERMISSION_FIELDS,
  permissionId,
  permissionOf,
  SET_ID_BITS,
  type PermissionOperation,
} from "#model/permission.ts";
import { operationsOf } from "#model/step.ts";
import type { Stat } from "#model/disk.ts";
import type { Files } from "../../../host/files.ts";
import { forEachPass, type Driver } from "../../driver/driver.ts";
import type { Pass } from "../../driver/pass.ts";
import { Stale } from "../../driver/run.ts";
import { invertSteps } from "../../inverse.ts";
import { describePermission } from "../index.ts";

const setAll = forEachPass(setPermissions);

/** They are set before an edit can put a secret in the file, and again after all that may bring or replace it. */
export const permissions: Driver = {
  apply: {
    check: forEachPass(requireUnchanged),
    accounts: setAll,
    write: setAll,
    kernel: setAll,
    afterServices: forEachPass(async (pass) => {
      await setPermissions(pass);
      requireFiles(pass);
    }),
  },
  look({ run, group }) {
    const taken = operationsOf(group.steps, "permission").filter(
      ({ file, field, before, after }) =>
        before !== after && permissionOf(statOf(run.host.files, file), field) === after,
    );
    return Promise.resolve({ taken: taken.map(({ file, field }) => permissionId(file, field)) });
  },
  invert: ({ steps }) => ({
    steps: invertSteps(steps, (each) =>
      each.type === "permission" && each.before !== undefined
        ? { ...each, before: each.after, after: each.before }
        : undefined,
    ),
  }),
};

/** The plan resolved every link, so one on the way now leads to something that is not ours. */
function statOf(files: Files, file: string): Stat | undefined {
  files.refresh();
  const stat = files.place(file) === file ? files.stat(file) : undefined;
  return stat?.type === "file" ? stat : undefined;
}

/** Whether the file has neither value. A change of owner clears the set-id bits until the mode is set. */
function isChanged(stat: Stat | undefined, { field, before, after }: PermissionOperation): boolean {
  const now = permissionOf(stat, field);
  if (now === undefined || before === undefined || before === after) return false;
  return ![before, after].some(
    (value) => now === value || (field === "mode" && now === (value & ~SET_ID_BITS)),
  );
}

function requireUnchanged({ run, steps }: Pass): Promise<void> {
  const changed = operationsOf(steps, "permission").find((each) =>
    isChanged(statOf(run.host.files, each.file), each),
  );
  return changed
    ? Promise.reject(new Stale(`someone changed ${describePermission(changed)} since the plan`))
    : Promise.resolve();
}

async function setPermissions(pass: Pass): Promise<void> {
  const { files } = pass.run.host;
  for (const [file, operations] of groupBy(operationsOf(pass.steps, "permission"), (each) => each.file)) {
    try {
      const stat = statOf(files, file);
      if (stat === undefined) continue;
      // An undo leaves what someone has changed since.
      const own = operations.filter((each) => !pass.undoing || !isChanged(stat, each));
      const access = Object.fromEntries(own.map(({ field, after }) => [PERMISSION_FIELDS[field], after]));
      if (own.some(({ field, after }) => permissionOf(stat, field) !== after))
        files.setAccess(file, { mode: stat.mode, ...access });
      // Also if it was found done, since the run that did it may not have synced it.
      await files.sync([file]);
    } catch (error) {
      pass.fail(error, file);
    }
  }
}

function requireFiles({ run, steps, undoing }: Pass): void {
  const declared = operationsOf(
    steps.filter(({ record }) => record),
    "permission",
  );
  const missing = undoing ? undefined : declared.find(({ file }) => !statOf(run.host.files, file));
  if (missing)
    throw new Failure(
      "MissingFile",
      `${missing.file} has only its mode or owner declared, and nothing has brought it`,
    );
}
