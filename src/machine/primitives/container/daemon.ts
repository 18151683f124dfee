// What Docker's settings mean for its next start or reload.
import { DAEMON_JSON, DOCKER_UNIT, flagFor } from "../../../config/programs/docker.ts";
import type { SharedFile } from "../../../formats/index.ts";
import { unlessFailure } from "../../../model/diagnostic.ts";
import { followed, type Disk } from "../../../model/disk.ts";
import { bytesOf } from "../../../model/node.ts";
import type { Live } from "../../../model/observation.ts";
import type { Obstacle } from "../../../model/reason.ts";
import type { Value } from "../../../model/value.ts";
import { openFile } from "../disk/shared-edit.ts";
import { commandLineOf } from "../service/units/command-line.ts";

export function daemonSetting(disk: Disk, key: string): Value | undefined {
  return askDaemonJson(disk, (file) => file.read({ type: "key", path: [key] }));
}

function askDaemonJson<T>(disk: Disk, ask: (file: SharedFile) => T): T | undefined {
  return unlessFailure(() =>
    ask(openFile(DAEMON_JSON, "json", bytesOf(disk.node(followed(disk, DAEMON_JSON))))),
  );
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
