import { MACHINE } from "#model/address.ts";
import { bytesOfText } from "#model/bytes.ts";
import { ABSENT, type Node } from "#model/node.ts";
import { isRefusal } from "#os/errors.ts";
import type { Pass } from "../../driver/pass.ts";
import type { Run } from "../../driver/run.ts";
import type { Job } from "../../inverse.ts";
import { readNode } from "../../path/driver/disk.ts";
import { writeOne } from "../../path/driver/writes.ts";
import { execStartOf } from "../units/command-line.ts";
import { BOOT_LINK_FOLDER } from "../units/files.ts";
import { UNIT_FOLDER } from "../units/names.ts";
import { systemOf } from "./controls.ts";
import { instanceOf, restoreCollateral } from "./disturb.ts";
import { approvedBlast, blastNow } from "./recheck.ts";

const RESUME_UNIT = `${UNIT_FOLDER}/lightfoot-resume.service`;
const RESUME_LINK = `${BOOT_LINK_FOLDER}/lightfoot-resume.service`;

/** Ends the run with its intent open. The next one, after the boot, finishes it. */
export class Rebooting extends Error {}

/** One reboot serves all of the pass's jobs that need one. Any boot after the writes counts. */
export async function reboot(pass: Pass): Promise<void> {
  const { run } = pass;
  const jobs = pass.jobs.filter((job) => job.verb === "reboot" && !pass.progressOn(job).done && !pass.isIdle);
  const [first] = jobs;
  if (first && systemOf(run.host).bootId() === pass.written?.[MACHINE]) {
    await beginReboot(pass, { ...first, guards: jobs.flatMap(({ guards }) => guards) });
    throw new Rebooting();
  }
  if (pass.group.actions.some((action) => action.verb === "reboot" && pass.hasTouched(action)))
    await removeResumeUnit(run);
  if (first) await restoreCollateral(pass, first);
  for (const job of jobs) await pass.recordActed(job, await instanceOf(pass, job));
}

async function beginReboot(pass: Pass, job: Job): Promise<void> {
  const { run, undoing } = pass;
  const system = systemOf(run.host);
  try {
    // Once we have asked for a reboot, what is running tells nothing about what others have done.
    const restore = pass.hasTouched(job)
      ? (await blastNow(run, job, "reboot")).restore
      : await approvedBlast(pass, job, "reboot");
    await run.record({ event: "acting", target: job.target, undoing, boot: system.bootId(), restore });
    await setPath(run, RESUME_UNIT, {
      type: "file",
      bytes: bytesOfText(resumeUnit(system.self)),
      mode: 0o644,
    });
    await setPath(run, RESUME_LINK, { type: "link", target: RESUME_UNIT });
    run.listener.notice("Rebooting. The change is finished after the boot; see lightfoot status.");
    await system.systemd.reboot();
  } catch (error) {
    // Going forward, the undo that follows removes it.
    if (undoing && isRefusal(error) && pass.hasTouched(job)) await removeResumeUnit(run);
    throw error;
  }
}

async function removeResumeUnit(run: Run): Promise<void> {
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
