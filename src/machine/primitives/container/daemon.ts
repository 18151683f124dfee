// What Docker's settings mean for its next start or reload.
import { DAEMON_JSON, DOCKER_UNIT, flagFor } from "#config/programs/docker.ts";
import { unlessFailure } from "#model/diagnostic.ts";
import { bytesAt, type Disk } from "#model/disk.ts";
import type { Obstacle } from "#model/reason.ts";
import type { Value } from "#model/value.ts";
import { keyAt, openFile } from "../disk/shared-edit.ts";
import type { Live } from "../input.ts";
import { commandLineOf } from "../service/units/command-line.ts";

export function daemonSetting(disk: Disk, key: string): Value | undefined {
  return keyAt(disk, DAEMON_JSON, "json", [key]);
}

/**
 * Whether containers keep running while the daemon restarts. We reload it before it stops, so our own change to the
 * setting counts. The daemon that starts afterwards must have the setting too.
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
  const changesRuntimes = keys.includes("default-runtime") || keys.includes("runtimes");
  const runtime = changesRuntimes ? daemonSetting(after, "default-runtime") : undefined;
  const known = ["runc", ...Object.keys(daemonSetting(after, "runtimes") ?? {})];
  if (typeof runtime === "string" && !known.includes(runtime))
    return refusal("default-runtime must be runc, or one of its runtimes");
  return flagClash(after);
}

/** A key that is also a flag keeps Docker from starting, though the file is valid. */
function flagClash(after: Disk): Obstacle | undefined {
  const commandLine = commandLineOf(after, DOCKER_UNIT);
  const keys = unlessFailure(() => openFile(DAEMON_JSON, "json", bytesAt(after, DAEMON_JSON)).topKeys());
  for (const key of keys ?? []) {
    const flag = flagFor(key, commandLine);
    if (flag === undefined) continue;
    const message =
      `Docker would not start with ${key} in ${DAEMON_JSON}, since ${DOCKER_UNIT} also passes ${flag}; ` +
      "override its ExecStart in a drop-in, or leave the key out";
    return { reason: "FlagClash", message };
  }
  return undefined;
}
