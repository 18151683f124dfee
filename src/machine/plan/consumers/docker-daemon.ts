import type { SharedFile } from "../../../formats/editing.ts";
import { unlessFailure, type Diagnostic } from "../../../model/diagnostic.ts";
import type { Disk } from "../../../model/disk.ts";
import type { Disruption } from "../../../model/disruption.ts";
import { bytesOf } from "../../../model/node.ts";
import type { Live } from "../../../model/observation.ts";
import type { Value } from "../../../model/value.ts";
import { counted } from "../../../model/wording.ts";
import { DAEMON_JSON, DOCKER_UNIT, flagFor } from "../../../config/programs/docker.ts";
import { runtimeBlast, wokenByRestart } from "../../primitives/container/blast.ts";
import { followed } from "../../primitives/disk/lookups.ts";
import { openFile } from "../../primitives/disk/shared-edit.ts";
import type { Obstacle } from "../../primitives/input.ts";
import { commandLineOf } from "../../primitives/service/units/command-line.ts";
import { fateOfDocker } from "./blast.ts";

export function daemonSetting(disk: Disk, key: string): Value | undefined {
  return askDaemonJson(disk, (file) => file.read({ type: "key", path: [key] }));
}

function askDaemonJson<T>(disk: Disk, ask: (file: SharedFile) => T): T | undefined {
  return unlessFailure(() =>
    ask(openFile(DAEMON_JSON, "json", bytesOf(disk.node(followed(disk, DAEMON_JSON))))),
  );
}

/**
 * Whether containers will outlive the daemon. We reload it before it stops, so our own change counts, and
 * the daemon that starts afterwards must have the setting too.
 */
export function liveRestoreAfter({ daemon }: Live, before: Disk, after: Disk): boolean {
  const inFile = daemonSetting(after, "live-restore") === true;
  const weTurnItOn = inFile && daemonSetting(before, "live-restore") !== true;
  const byFlag = /\s--live-restore(=true)?(\s|$)/.test(commandLineOf(after, DOCKER_UNIT));
  return (inFile || byFlag) && (daemon?.liveRestore === true || weTurnItOn);
}

/** Settings that are valid JSON, and that would bring Docker down. `keys` are those that change. */
export function fatalSetting(
  live: Live | undefined,
  after: Disk,
  keys: readonly string[],
): Obstacle | undefined {
  const refusal = (what: string): Obstacle => ({
    reason: "SettingRefused",
    message: `${DAEMON_JSON}: ${what}`,
  });
  if (keys.includes("live-restore") && live?.daemon?.swarm && daemonSetting(after, "live-restore") === true) {
    return refusal("a member of a swarm cannot start with live-restore on");
  }
  // A reload that loses the default runtime crashes Docker 20.10.
  const runtime =
    keys.includes("default-runtime") || keys.includes("runtimes")
      ? daemonSetting(after, "default-runtime")
      : undefined;
  if (
    typeof runtime === "string" &&
    runtime !== "runc" &&
    !Object.keys(daemonSetting(after, "runtimes") ?? {}).includes(runtime)
  ) {
    return refusal("default-runtime must be runc, or one of its runtimes");
  }
  return flagClash(after);
}

/** A key that is also a flag keeps Docker from starting, though the file is valid. */
function flagClash(after: Disk): Obstacle | undefined {
  const commandLine = commandLineOf(after, DOCKER_UNIT);
  for (const key of askDaemonJson(after, (file) => file.topKeys()) ?? []) {
    const flag = flagFor(key, commandLine);
    if (flag === undefined) continue;
    const message =
      `Docker would not start with ${key} in ${DAEMON_JSON}, since ${DOCKER_UNIT} also passes ${flag}; ` +
      "override its ExecStart in a drop-in, or leave the key out";
    return { reason: "FlagClash", message };
  }
  return undefined;
}

export function dockerWarnings(
  { daemon, containers }: Live,
  disruptions: readonly Disruption[],
): Diagnostic[] {
  if (daemon === undefined || fateOfDocker(disruptions) !== "restart") return [];
  const warnings: Diagnostic[] = [];
  const stopping = disruptions.filter(({ target }) => target.startsWith("container:")).length;
  const spared = stopping - runtimeBlast(daemon, containers, "restart", true, "").length;
  if (spared > 0 && !daemon.liveRestore && !daemon.swarm) {
    warnings.push({
      message: `live-restore would keep ${counted(spared, "container")} running while Docker restarts`,
      hint: `Turning it on needs only a reload:\nedits:\n  - path: ${DAEMON_JSON}\n    set: {live-restore: true}`,
    });
  }
  const woken = wokenByRestart(containers);
  if (woken.length > 0) {
    warnings.push({
      message: `Docker will start ${woken.join(", ")}, stopped now, for their restart policy is always`,
    });
  }
  return warnings;
}
