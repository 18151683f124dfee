import type { Daemon } from "#model/container.ts";
import type { Value } from "#model/value.ts";
import { addressOf } from "#model/address.ts";

export const DOCKER_UNIT = "docker.service";
export const DOCKER_TARGET = addressOf("service", DOCKER_UNIT);
export const DAEMON_JSON = "/etc/docker/daemon.json";

interface ReloadedKey {
  /** A reload ignores most deleted keys, so such a key is first set to this value, which is Docker's default. */
  neutral?: Value;
  /** Whether the running daemon has the value. Absent where `docker info` does not tell. */
  shows?: (daemon: Daemon, value: Value) => boolean;
}

const wordsIn = (value: Value): string[] =>
  Array.isArray(value) ? value.filter((item) => typeof item === "string") : [];
const sameSet = (a: string[], b: string[]): boolean =>
  a.every((item) => b.includes(item)) && b.every((item) => a.includes(item));

/** Docker adds the loopback ranges, drops a scheme, and spells a range by its first address. */
const registryNames = (entries: string[]): string[] =>
  entries
    .map((entry) => entry.replace(/^https?:\/\//i, "").replace(/^.*\//, "/"))
    .filter((entry) => entry !== "/8" && entry !== "/128");

/** catalog/programs/docker.yaml lists the keys that a reload takes. */
const RELOADED = new Map<string, ReloadedKey>([
  ["debug", { neutral: false, shows: (daemon, value) => daemon.debug === value }],
  ["default-cgroupns-mode", { neutral: "private" }],
  ["default-ipc-mode", { neutral: "private" }],
  ["default-runtime", { neutral: "runc", shows: (daemon, value) => daemon.defaultRuntime === value }],
  ["default-shm-size", { neutral: "64M" }],
  [
    "insecure-registries",
    {
      neutral: [],
      shows: (daemon, value) =>
        sameSet(registryNames(daemon.insecureRegistries), registryNames(wordsIn(value))),
    },
  ],
  ["labels", { neutral: [], shows: (daemon, value) => sameSet(daemon.labels, wordsIn(value)) }],
  ["live-restore", { neutral: false, shows: (daemon, value) => daemon.liveRestore === value }],
  [
    "registry-mirrors",
    {
      neutral: [],
      shows: (daemon, value) =>
        sameSet(
          daemon.mirrors,
          wordsIn(value).map((url) => url.replace(/\/?$/, "/")),
        ),
    },
  ],
  [
    "runtimes",
    {
      neutral: {},
      shows: (daemon, value) => Object.keys(value ?? {}).every((name) => daemon.runtimes.includes(name)),
    },
  ],
  ["shutdown-timeout", { neutral: 15 }],
]);

export function neutralValueOf(key: string): Value | undefined {
  return RELOADED.get(key)?.neutral;
}

/** False only where the daemon is seen to have another value. */
export function daemonShows(daemon: Daemon, key: string, value: Value): boolean {
  return RELOADED.get(key)?.shows?.(daemon, value) ?? true;
}
