import { systemOf } from "../primitives/service/driver/controls.ts";
import { readNode } from "../primitives/path/driver/disk.ts";
import { isRefusal } from "../../os/errors.ts";
import { bytesOfText } from "../../model/bytes.ts";
import { lastEvent, type Action } from "../../model/intent.ts";
import { ABSENT, type Node } from "../../model/node.ts";
import { execStartOf } from "../primitives/service/units/exec-start.ts";
import { BOOT_LINK_FOLDER, UNIT_FOLDER } from "../primitives/service/units/files.ts";
import { instanceLeft, oweAfterUndo } from "./bring-back.ts";
import { controlFor, recordActed, restoreCollateral } from "./disturb.ts";
import { blastNow, hasDriftedInput, refuseIfUntouched, unplannedStops } from "./recheck.ts";
import type { Run } from "./run.ts";
import { writeOne } from "./writes.ts";
import { MACHINE, type Written } from "./written.ts";

const RESUME_UNIT = `${UNIT_FOLDER}/lightfoot-resume.service`;
const RESUME_LINK = `${BOOT_LINK_FOLDER}/lightfoot-resume.service`;

/** Ends the run with its intent open. The next one, after the boot, finishes it. */
export class Rebooting extends Error {}

/** `bootOfWrites` is the boot in which the writes ended. Any later one has loaded them. */
export async function reboot(
  run: Run,
  actions: readonly Action[],
  bootOfWrites: string | undefined,
  undoing: boolean,
): Promise<void> {
  const pending = actions.filter(
    ({ verb, skipped, target }) => verb === "reboot" && !skipped && !run.progressOn(target, undoing).done,
  );
  const [first] = pending;
  if (first === undefined) return;
  const system = systemOf(run.host);
  if (system.bootId() !== bootOfWrites) {
    await removeResumeUnit(run);
    await restoreCollateral(run, first, false);
    for (const action of pending) await recordActed(run, action, undoing);
    return;
  }
  const blast = await blastNow(run, first, "reboot");
  const isBegun = lastEvent(
    run.events,
    "acting",
    (event) => event.target === first.target && event.boot === bootOfWrites,
  );
  if (
    !undoing &&
    !isBegun &&
    (unplannedStops(run, blast).length > 0 || pending.some((action) => hasDriftedInput(run, action)))
  ) {
    if (!run.hasBooted()) refuseIfUntouched(run, first);
    for (const action of pending) {
      const { instance } = await controlFor(run, action, false).look();
      await run.record({ event: "owed", target: action.target, instance, because: action.because });
    }
    return;
  }
  await run.record({
    event: "acting",
    target: first.target,
    undoing,
    boot: bootOfWrites,
    restore: blast.restore,
  });
  await setPath(run, RESUME_UNIT, { type: "file", bytes: bytesOfText(resumeUnit(system.self)), mode: 0o644 });
  await setPath(run, RESUME_LINK, { type: "link", target: RESUME_UNIT });
  run.listener.notice("Rebooting. The change is finished after the boot; see lightfoot status.");
  await system.systemd.reboot();
  throw new Rebooting();
}

/** A machine that cannot be rebooted for an undo still runs with the files that were taken away. */
export async function rebootBackOrOwe(run: Run, actions: readonly Action[], written: Written): Promise<void> {
  try {
    await reboot(run, actions, written[MACHINE], true);
  } catch (error) {
    if (!isRefusal(error) || systemOf(run.host).bootId() !== written[MACHINE]) throw error;
    for (const action of actions) await oweAfterUndo(run, action, await instanceLeft(run, action));
    await removeResumeUnit(run);
    throw error;
  }
}

export async function removeResumeUnit(run: Run): Promise<void> {
  for (const path of [RESUME_LINK, RESUME_UNIT]) await setPath(run, path, ABSENT);
}

async function setPath(run: Run, path: string, to: Node): Promise<void> {
  const { files } = run.host;
  const place = files.place(path);
  await writeOne(run, { path: place, from: readNode(files, place), to });
}

function resumeUnit(self: readonly string[]): string {
  return `[Unit]
Description=Finish the change that Lightfoot rebooted for
After=multi-user.target

[Service]
Type=exec
ExecStart=${execStartOf([...self, "resume"])}
`;
}
