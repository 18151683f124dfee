import { ProgramFailure } from "../../../host/demand.ts";
import { showUnit, systemOf } from "../../service/driver/controls.ts";
import { observeDisk, readNode } from "../../path/driver/disk.ts";
import { commandLineOfProcess } from "../../service/driver/processes.ts";
import { bytesOf } from "#model/node.ts";
import type { Value } from "#model/value.ts";
import { listed } from "#model/wording.ts";
import { daemonSetting, losesRuntimesAtReload } from "../daemon.ts";
import { flagsFor } from "../flags.ts";
import { withBytes } from "../../disk/after.ts";
import { editFile } from "../../disk/shared-edit.ts";
import { DAEMON_JSON, daemonShows, DOCKER_UNIT, neutralValueOf } from "#config/programs/docker.ts";
import type { Run } from "../../driver/run.ts";
import { tornPaths, writeOne } from "../../path/driver/writes.ts";

const RELOAD_TIMEOUT_MS = 60_000;
const READ_BACK_MS = 30_000;
const POLL_MS = 50;
/** The journal is slow to read, and a reload that is accepted seldom takes this long. */
const POLLS_A_JOURNAL_READ = 5;
const REFUSAL = /unable to configure the Docker daemon|configuration validation failed|Error reconfiguring/;

/**
 * Reloads Docker, and reads the result back, since a reload exits 0 whatever the daemon made of the file.
 * `keys` are those that changed. A deleted one would stay in force, so for one reload it holds its default.
 */
export async function reloadDocker(run: Run, keys: readonly string[]): Promise<void> {
  const { files } = run.host;
  const path = files.follow(DAEMON_JSON);
  const disk = observeDisk(files, run.host.user.uid);
  const unit = await showUnit(run.host, DOCKER_UNIT);
  const commandLine = commandLineOfProcess(files, unit?.mainPid) ?? unit?.execStart.join(" ") ?? "";
  const wanted = new Map<string, Value>();
  const deleted = new Map<string, Value>();
  for (const key of keys) {
    const value = daemonSetting(disk, key);
    const neutral = flagsFor(key, commandLine).length === 0 ? neutralValueOf(key) : undefined;
    if (value !== undefined) wanted.set(key, value);
    else if (neutral !== undefined) deleted.set(key, neutral);
  }
  if (deleted.size > 0) {
    const now = readNode(files, path);
    const puts = [...deleted].map(([key, after]) => ({
      format: "json" as const,
      part: { type: "key" as const, path: [key] },
      edit: "put" as const,
      after,
    }));
    const { bytes } = editFile(path, { bytes: bytesOf(now), memory: undefined }, puts);
    if (bytes !== undefined)
      await run.record({ event: "interim", path, interim: bytes, final: bytesOf(now) });
    await writeOne(run, { path, from: now, to: withBytes(now, bytes, []) });
  }
  try {
    await reloadAndRead(run, new Map([...wanted, ...deleted]));
  } finally {
    await endInterim(run);
  }
}

/** Puts the file back as it should end, also after a run that was killed while it held the defaults. */
export async function endInterim(run: Run): Promise<void> {
  const interim = run.events.findLast(({ event }) => event === "interim" || event === "interimDone");
  if (interim?.event !== "interim") return;
  const { path, final } = interim;
  const now = readNode(run.host.files, path);
  const isOurs = bytesOf(now) === interim.interim || bytesOf(now) === final || tornPaths(run).has(path);
  if (isOurs) await writeOne(run, { path, from: now, to: withBytes(now, final, []) });
  await run.record({ event: "interimDone" });
}

async function reloadAndRead({ host }: Run, expected: ReadonlyMap<string, Value>): Promise<void> {
  const { systemd, docker } = systemOf(host);
  const since = host.clock.now();
  await systemd.act("reload", DOCKER_UNIT, RELOAD_TIMEOUT_MS);
  const deadline = host.clock.now() + READ_BACK_MS;
  for (let polls = 1; ; polls++) {
    const isAccepted = await docker.hasReloaded(since, host.clock.now());
    const daemon = await docker.info();
    const missing = [...expected]
      .filter(([key, value]) => !daemonShows(daemon, key, value))
      .map(([key]) => key);
    if (isAccepted && missing.length === 0) return;
    const isLate = host.clock.now() >= deadline;
    const log =
      isLate || polls % POLLS_A_JOURNAL_READ === 0 ? await systemd.lastWords(DOCKER_UNIT, REFUSAL) : "";
    const refusal = refusalSince(since, log);
    if (isLate || refusal !== undefined) {
      const what = isAccepted ? `did not take ${listed(missing)} from` : "refused";
      throw new ProgramFailure(
        "ReloadFailed",
        `Docker ${what} ${DAEMON_JSON}`,
        refusal ?? log.replace(/^.*\n/s, ""),
      );
    }
    await host.clock.sleep(POLL_MS);
  }
}

/** The daemon logs `time="..." level=error msg="..."`. Its earlier refusals are still in the journal. */
function refusalSince(since: number, log: string): string | undefined {
  const [, time = "", words] = [...log.matchAll(/^time="(.+?)" level=error msg="(.+)"$/gm)].at(-1) ?? [];
  return Date.parse(time) >= since ? words?.replaceAll(/\\(["\\])/g, "$1") : undefined;
}

/** Containers meet the live-restore of the daemon that stops, so that one must have the file's setting first. */
export async function reloadBeforeRestart(run: Run, keys: readonly string[]): Promise<void> {
  const daemon = await systemOf(run.host).docker.info();
  const disk = observeDisk(run.host.files, run.host.user.uid);
  if (losesRuntimesAtReload(disk)) return;
  const inFile = daemonSetting(disk, "live-restore") === true;
  const reloaded = keys.filter((key) => neutralValueOf(key) !== undefined);
  await reloadDocker(run, [
    ...new Set([...reloaded, ...(inFile === daemon.liveRestore ? [] : ["live-restore"])]),
  ]);
}
