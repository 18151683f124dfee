import { editsOf } from "../../disk/group-edits.ts";
import type { Driver } from "../../driver/driver.ts";
import type { Pass } from "../../driver/pass.ts";
import { invertSteps } from "../../inverse.ts";
import { SharedFileWrite } from "./shared-file.ts";

/** By a stage's first pass. The write remembers what the check validated, so that no validator runs twice. */
const CHECKED = new WeakMap<Pass, SharedFileWrite[]>();

export const parts: Driver = {
  apply: {
    async check(passes) {
      for (const file of filesOf(passes)) await file.check();
    },
    async write(passes) {
      const [pass] = passes;
      for (const file of filesOf(passes)) {
        if (pass?.undoing) await file.undo(pass.group).catch((error: unknown) => pass.fail(error, file.path));
        else await file.write();
      }
    },
  },
  look: (pass) => Promise.resolve({ taken: filesOf([pass]).flatMap((file) => file.stepsHeld(pass.group)) }),
  // A file is written again without the group's edits, which restores its bytes exactly. So the steps only name it.
  invert: ({ steps }) => ({ steps: invertSteps(steps, (each) => (each.type === "part" ? each : undefined)) }),
};

function filesOf(passes: readonly Pass[]): SharedFileWrite[] {
  const [first] = passes;
  if (first === undefined) return [];
  const places = new Set(editsOf(passes.map(({ group }) => group)).map(({ path }) => path));
  const files =
    CHECKED.get(first) ?? [...places].map((path) => new SharedFileWrite(first.run, first.stage, path));
  CHECKED.set(first, files);
  return files;
}
