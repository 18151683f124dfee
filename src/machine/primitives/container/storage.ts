// The settings that decide which containers, images and volumes Docker sees.
import { DAEMON_JSON, DOCKER_UNIT } from "#config/programs/docker.ts";
import { cleanPath, type Daemon } from "#model/container.ts";
import { followed, type Disk } from "#model/disk.ts";
import { sameValue, type Value } from "#model/value.ts";
import { keyAt } from "../disk/shared-edit.ts";
import { commandLineOf } from "../service/units/command-line.ts";

interface StorageSetting {
  /** Its keys in daemon.json, the current one first. A dot leads into a table. */
  keys: [string, ...string[]];
  flags: string[];
  /** Whether the daemon already runs with the value. Absent where `docker info` does not tell. */
  shows?: (daemon: Daemon, value: Value | undefined, disk: Disk) => boolean;
  /** The part of the value that says where the data is. */
  part?: (value: Value | undefined) => Value;
}

const textOr = (value: Value | undefined, usual: string): string =>
  typeof value === "string" && value !== "" ? value : usual;

const SETTINGS: StorageSetting[] = [
  {
    keys: ["data-root", "graph"],
    flags: ["--data-root", "--graph", "-g"],
    shows: ({ storage }, value, disk) =>
      followed(disk, cleanPath(textOr(value, "/var/lib/docker"))) ===
      // With remapped users, the data is in a folder that is named after their ids.
      followed(disk, storage.remapsUsers ? storage.root.replace(/\/\d+\.\d+$/, "") : storage.root),
  },
  {
    keys: ["storage-driver"],
    flags: ["--storage-driver", "-s"],
    shows: ({ storage }, value) =>
      textOr(value, storage.inContainerd ? "overlayfs" : "overlay2") === storage.driver,
  },
  {
    keys: ["userns-remap"],
    flags: ["--userns-remap"],
    shows: ({ storage }, value) => Boolean(value) === storage.remapsUsers,
    part: (value) => value || null,
  },
  {
    keys: ["features.containerd-snapshotter"],
    flags: ["--feature[= ]containerd-snapshotter"],
    shows: ({ storage }, value) => (value === true || value === "true") === storage.inContainerd,
  },
  { keys: ["containerd"], flags: ["--containerd"], part: (value) => value ?? null },
  { keys: ["containerd-namespace"], flags: ["--containerd-namespace"], part: (value) => value ?? "moby" },
  {
    keys: ["storage-opts"],
    flags: ["--storage-opt"],
    part: (value) =>
      [value ?? []].flat().filter((option) => /^(dm\.\w+dev|zfs\.fsname)=/i.test(textOr(option, ""))),
  },
];

/**
 * The setting that would make Docker start with other storage, if any. The files are also compared with the running
 * daemon, since a start loads changes that others made and never restarted for.
 */
export function newStorageOf(daemon: Daemon, before: Disk, after: Disk): string | undefined {
  const [was, will] = [settingsOn(before), settingsOn(after)];
  return SETTINGS.find((setting) => {
    const [old, next] = [was(setting), will(setting)];
    if (old === undefined && next === undefined) return false;
    const { shows, part } = setting;
    return (
      shows?.(daemon, next, after) === false || (part !== undefined && !sameValue(part(old), part(next)))
    );
  })?.keys[0];
}

/** As `newStorageOf`, for a stopped daemon, where only the files can be compared. */
export function changedStorageOf(before: Disk, after: Disk): string | undefined {
  const [was, will] = [settingsOn(before), settingsOn(after)];
  return SETTINGS.find((setting) => {
    const { part = (value): Value => value ?? null } = setting;
    return !sameValue(part(was(setting)), part(will(setting)));
  })?.keys[0];
}

/** Identifies the storage, in words that a person can search for. */
export function nameOfStorage({ storage }: Daemon): string {
  return `${storage.root} (${storage.driver})`;
}

function settingsOn(disk: Disk): (setting: StorageSetting) => Value | undefined {
  const commandLine = commandLineOf(disk, DOCKER_UNIT);
  const flag = (name: string): string | undefined =>
    new RegExp(`\\s${name}(?:=|\\s+)["']?([^\\s"']+)`).exec(commandLine)?.[1];
  const path = flag("--config-file") ?? DAEMON_JSON;
  const key = (name: string): Value | undefined => keyAt(disk, path, "json", name.split("."));
  return ({ keys, flags }) => [...flags.map(flag), ...keys.map(key)].find((value) => value !== undefined);
}
