// What Docker's settings mean for its next start or reload.
import { DAEMON_JSON, DOCKER_UNIT } from "#config/programs/docker.ts";
import { unlessFailure } from "#model/diagnostic.ts";
import { bytesAt, type Disk } from "#model/disk.ts";
import type { Obstacle } from "#model/reason.ts";
import { sameValue, type Value } from "#model/value.ts";
import { keyAt, openFile } from "../disk/shared-edit.ts";
import type { Live } from "../input.ts";
import { commandLineOf } from "../service/units/command-line.ts";
import type { Daemon } from "#model/container.ts";
import { clashOf, flagsFor } from "./flags.ts";

export function daemonSetting(disk: Disk, key: string): Value | undefined {
  return keyAt(disk, DAEMON_JSON, "json", [key]);
}

/**
 * Whether containers keep running while the daemon restarts. We reload it before it stops, so our own change to the
 * setting counts. The daemon that starts afterwards must have the setting too.
 */
export function liveRestoreAfter({ daemon }: Live, before: Disk, after: Disk): boolean {
  const inFile = daemonSetting(after, "live-restore") === true;
  const weTurnItOn =
    inFile && daemonSetting(before, "live-restore") !== true && !losesRuntimesAtReload(before, after);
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
  const changesRuntimes = keys.includes("default-runtime") || keys.includes("runtimes");
  const problem = changesRuntimes ? runtimeProblem(live?.daemon, after) : undefined;
  return problem ? refusal(problem) : flagClash(after);
}

/** Version 23 lets containerd find the shim of any name such as `io.containerd.kata.v2`. Earlier ones have a list. */
const BUILT_IN = {
  newer: /^(runc|[^./][^/]*\.[^/]+)$/,
  older: /^(runc|io\.containerd\.(runc\.v2|runtime\.v1\.linux))$/,
};

/** A reload that loses the default runtime crashes Docker 20.10. */
function runtimeProblem(daemon: Daemon | undefined, after: Disk): string | undefined {
  const inFile = Object.keys(daemonSetting(after, "runtimes") ?? {});
  if (inFile.includes("runc")) return "Docker keeps the name runc for its own runtime";
  const runtime = settingOrFlag(after, "default-runtime") || "runc";
  const isOlder = daemon !== undefined && Number.parseInt(daemon.version, 10) < 23;
  // An older Docker checks the file on its own, before it adds the flags.
  const added = isOlder && daemonSetting(after, "default-runtime") ? [] : runtimesInFlags(after);
  const isKnown =
    typeof runtime !== "string" ||
    BUILT_IN[isOlder ? "older" : "newer"].test(runtime) ||
    [...inFile, ...added].includes(runtime);
  return isKnown ? undefined : "default-runtime must be one of Docker's own, or one of its runtimes";
}

function runtimesInFlags(disk: Disk): string[] {
  return flagsFor("runtimes", commandLineOf(disk, DOCKER_UNIT)).map(({ value }) => value.replace(/=.*/, ""));
}

function settingOrFlag(disk: Disk, key: string): Value | undefined {
  return daemonSetting(disk, key) ?? flagsFor(key, commandLineOf(disk, DOCKER_UNIT)).at(-1)?.value;
}

/** Docker merges the runtimes of its flags with the file's only when it starts. A reload goes by the file alone. */
export function losesRuntimesAtReload(...disks: Disk[]): boolean {
  return disks.some((disk) => {
    const [added, runtime] = [runtimesInFlags(disk), daemonSetting(disk, "default-runtime")];
    return (
      added.length > 0 &&
      (daemonSetting(disk, "runtimes") !== undefined || added.some((name) => name === runtime))
    );
  });
}

/** These make the default bridge. Docker leaves that as it is if it finds a container running when it starts. */
// prettier-ignore
const BRIDGE_KEYS = [
  "bip", "bip6", "bridge", "default-gateway", "default-gateway-v6", "fixed-cidr", "fixed-cidr-v6", "icc", "ip",
  "ip-masq", "ipv6", "mtu",
];

/** The setting that changes the default bridge, if any. `isUnloaded` tells of a key that was written before this plan. */
export function newBridgeOf(
  before: Disk,
  after: Disk,
  isUnloaded: (key: string) => boolean,
): string | undefined {
  return BRIDGE_KEYS.find(
    (key) => isUnloaded(key) || !sameValue(settingOrFlag(before, key), settingOrFlag(after, key)),
  );
}

/** A key that is also a flag keeps Docker from starting, though the file is valid. */
function flagClash(after: Disk): Obstacle | undefined {
  const settings = unlessFailure(() => openFile(DAEMON_JSON, "json", bytesAt(after, DAEMON_JSON)).meaning());
  const clash = clashOf({ ...(settings as Record<string, Value>) }, commandLineOf(after, DOCKER_UNIT));
  if (clash === undefined) return undefined;
  const message =
    `Docker would not start with ${clash.key} in ${DAEMON_JSON}, since ${DOCKER_UNIT} also passes ${clash.flag}; ` +
    "override its ExecStart in a drop-in, or leave the key out";
  return { reason: "FlagClash", message };
}
