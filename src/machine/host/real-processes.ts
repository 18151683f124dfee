import { lstatSync, readdirSync, readlinkSync, statSync } from "node:fs";
import { once } from "#model/once.ts";
import type { NetworkNamespace, Process } from "#model/process.ts";
import { networkOf } from "./proc-net.ts";
import { readOrNothing, unlessGone } from "./proc.ts";

/** In /proc/PID/stat, counted from the state, which follows the program's name. */
const TERMINAL_FIELD = 4;
const OWNER_WRITES = 0o200;
/** An executable mapping in /proc/PID/maps. Before rpm renames a file into place, it has a suffix such as `;5f3a9c01`. */
const DELETED_CODE = /^\S+ ..x. \S+ \S+ \d+ +(\/.*?)(?:;[\da-f]{8})? \(deleted\)$/gm;

/** Every process but our own. */
export function runningProcesses(): Process[] {
  const networks = new Map<string | undefined, NetworkNamespace>();
  // systemd's own place tells which hierarchy it keeps its units in, and where their tree begins.
  const tree =
    /^(\d+:(?:name=systemd)?:.*\/)init\.scope$/m.exec(readOrNothing("/proc/1/cgroup"))?.[1] ?? "0::/";
  const root = once(() => identityOf("/"));
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name) && name !== String(process.pid))
    .map((pid): Process => {
      const read = (name: string): string => readOrNothing(`/proc/${pid}/${name}`);
      const link = (name: string): string | undefined =>
        unlessGone(() => readlinkSync(`/proc/${pid}/${name}`))?.replace(/ \(deleted\)$/, "");
      const descriptors = once(() =>
        (unlessGone(() => readdirSync(`/proc/${pid}/fd`)) ?? []).map((fd) => ({
          fd,
          target: link(`fd/${fd}`) ?? "",
        })),
      );
      // The mode of a descriptor's link tells how the file was opened.
      const isReadOnly = (fd: string): boolean =>
        unlessGone(() => lstatSync(`/proc/${pid}/fd/${fd}`).mode & OWNER_WRITES) === 0;
      return {
        pid: Number(pid),
        ...ownersIn(read("cgroup"), tree),
        argv: once(() => read("cmdline").split("\0").filter(Boolean)),
        environment: once(() => read("environ").split("\0").filter(Boolean)),
        executable: once(() => link("exe")),
        workingFolder: once(() => link("cwd")),
        isInteractive: once(() => {
          const fields = read("stat").replace(/^.*\) /s, "");
          return (fields.split(" ")[TERMINAL_FIELD] ?? "0") !== "0";
        }),
        sharesRoot: once(() => identityOf(`/proc/${pid}/root`) === root()),
        openFiles: once(() =>
          descriptors().flatMap(({ fd, target }) =>
            /^\/(?!dev\/|proc\/|sys\/)/.test(target) && isReadOnly(fd) ? target : [],
          ),
        ),
        writtenFiles: once(() =>
          descriptors().flatMap(({ fd, target }) =>
            target.startsWith("/") && !isReadOnly(fd) ? target : [],
          ),
        ),
        deletedCode: once(() => Array.from(read("maps").matchAll(DELETED_CODE), ([, path = ""]) => path)),
        parent: once(() => Number(/^PPid:\s*(\d+)/m.exec(read("status"))?.[1])),
        sockets: once(
          () => new Set(descriptors().flatMap(({ target }) => /^socket:\[(\d+)/.exec(target)?.[1] ?? [])),
        ),
        network: once(() => {
          const id = link("ns/net");
          const network = networks.get(id) ?? networkOf(pid);
          networks.set(id, network);
          return network;
        }),
      };
    });
}

/** Reads /proc/PID/cgroup. Units below the first one belong to a container or to a user's own systemd. */
function ownersIn(cgroups: string, tree: string): Pick<Process, "unit" | "container"> {
  const line = cgroups.split("\n").find((each) => each.startsWith(tree)) ?? "";
  const first = line
    .slice(tree.length)
    .split("/")
    .find((name) => !name.endsWith(".slice"));
  return {
    // systemd puts an underscore before a name that the kernel could take for its own.
    unit: first?.endsWith(".service") ? first.replace(/^_/, "") : undefined,
    container: /[/-]([\da-f]{64})(?:\.scope)?(?:\/|$)/m.exec(cgroups)?.[1],
  };
}

function identityOf(folder: string): string | undefined {
  const stat = unlessGone(() => statSync(folder));
  return stat && `${stat.dev} ${stat.ino}`;
}
