// What the lab needs of the machine that runs it.
import { existsSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { execute, outputOf } from "./processes.ts";

const SUITES = ["bookworm", "trixie"] as const;
const TOOLS = [
  "apt-get",
  "chroot",
  "flock",
  "ip",
  "nsenter",
  "pivot_root",
  "setpriv",
  "ssh",
  "unshare",
  "wget",
];

export type Suite = (typeof SUITES)[number];

export const PROJECT = fileURLToPath(new URL("../../../", import.meta.url));
export const CACHE = resolve(process.env.LIGHTFOOT_LAB || join(tmpdir(), "lightfoot-lab"));

export function script(name: string): string {
  return join(PROJECT, "test/lab/scripts", name);
}

export function chosenSuite(): Suite {
  const name = process.env.LAB_SUITE || "bookworm";
  const suite = SUITES.find((known) => known === name);
  if (!suite) throw new Error(`LAB_SUITE is "${name}". Use ${SUITES.join(" or ")}.`);
  return suite;
}

export function checkMachine(): void {
  if (process.getuid?.() !== 0) throw new Error("The lab makes namespaces and mounts, so run it as root.");
  const folders = (process.env.PATH ?? "").split(delimiter);
  const missing = TOOLS.filter((tool) => !folders.some((folder) => existsSync(join(folder, tool))));
  if (missing.length > 0) {
    throw new Error(
      `The lab needs ${missing.join(", ")} on the PATH. On Debian, run test/lab/install-tools.sh.`,
    );
  }
}

/** The lab's cgroups go under our own, so that any limit on us holds for the hosts too. */
export function ownCgroup(): string {
  const mount = /^\S+ (\S+) cgroup2 /m.exec(readFileSync("/proc/self/mounts", "utf8"))?.[1];
  const path = /^0::(.*)$/m.exec(readFileSync("/proc/self/cgroup", "utf8"))?.[1];
  if (!mount || !path) throw new Error("The lab needs cgroup v2, and none is mounted.");
  return join(mount, path);
}

/** Our own cgroup in each v1 hierarchy that the machine has mounted. */
export function ownV1Cgroups(): { controllers: string; folder: string }[] {
  const mounts = [...readFileSync("/proc/self/mounts", "utf8").matchAll(/^\S+ (\S+) cgroup (\S+)/gm)];
  const memberships = [...readFileSync("/proc/self/cgroup", "utf8").matchAll(/^\d+:([^:\n]+):(.*)$/gm)];
  return memberships.flatMap(([, controllers = "", path = ""]) => {
    const mount = mounts.find(([, , options]) => `,${options},`.includes(`,${controllers},`))?.[1];
    return mount ? [{ controllers, folder: join(mount, path) }] : [];
  });
}

/** Builds the hosts' root file system unless it is cached, and returns its folder. */
export async function rootOf(suite: Suite): Promise<string> {
  const argv = ["bash", script("build-root.sh"), CACHE, suite];
  outputOf(argv, await execute(argv));
  return join(CACHE, `root-${suite}`);
}

/** The same with more packages, as the list of an overlay's lower folders. */
export async function rootWith(suite: Suite, packages: string[]): Promise<string> {
  const root = await rootOf(suite);
  if (packages.length === 0) return root;
  const argv = ["bash", script("build-layer.sh"), CACHE, suite, ...packages];
  return `${outputOf(argv, await execute(argv)).trim()}:${root}`;
}

/** Fetches Kubernetes and etcd unless they are cached, and returns the folder of their programs. */
export async function kubernetesTools(): Promise<string> {
  const argv = ["bash", script("fetch-kubernetes.sh"), CACHE];
  outputOf(argv, await execute(argv));
  return join(CACHE, "kubernetes/bin");
}
