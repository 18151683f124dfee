import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Boots } from "./boots.ts";
import { Daemon, type DaemonOptions } from "./daemon.ts";
import { Host } from "./host.ts";
import { LabCluster } from "./lab-cluster.ts";
import {
  CACHE,
  checkMachine,
  chosenSuite,
  ownCgroup,
  ownV1Cgroups,
  rootWith,
  script,
  type Suite,
} from "./machine.ts";
import { argvOf, type Command, execute, firstLine, type Outcome, outcomeOf, outputOf } from "./processes.ts";
import { type Registry, serveRegistry } from "./registry.ts";

export type { Daemon, Host, LabCluster, Outcome, Registry };
export { waitUntil } from "./processes.ts";

const REGISTRY_NUMBER = 10;
const LAUNCHER = '#!/bin/sh\nexec /usr/local/bin/node /opt/lightfoot/lightfoot.cjs "$@"\n';

interface Place {
  folder: string;
  cgroup: string;
  /** How the names of the lab's cgroups begin, in each v1 hierarchy. */
  v1Cgroups: { controllers: string; prefix: string }[];
  /** The network namespace, as a path. */
  network: string;
  dist: string;
  clearAway(): Promise<void>;
}

interface HostOptions {
  name?: string;
  suite?: Suite;
  /** Debian packages that it has from the start. Their units are neither enabled nor started. */
  packages?: string[];
  /** Gives it the memory and CPU controllers that a kubelet needs. */
  forKubelet?: boolean;
  /** A single executable, which it gets in the place of Node and the build. */
  executable?: string;
  /** With `false`, it has neither Node nor the build. */
  hasNode?: boolean;
}

/** Starts a network of its own for hosts. Outside vitest, give `dist`, the folder of the build to put on them. */
export async function startLab(options: { dist?: string } = {}): Promise<Lab> {
  checkMachine();
  const dist = options.dist ?? (await import("vitest")).inject("dist");
  const id = `${process.pid}-${randomBytes(4).toString("hex")}`;
  const folder = join(CACHE, "running", id);
  const cgroup = join(ownCgroup(), `lightfoot-lab-${id}`);
  const v1Cgroups = ownV1Cgroups().map((own) => ({
    ...own,
    prefix: join(own.folder, `lightfoot-lab-${id}`),
  }));
  const prefixes = v1Cgroups.map(({ prefix }) => prefix);
  // Detached, so that it outlives a runner that is killed with its whole process group.
  const keeper = spawn("unshare", ["--net", "bash", script("keep-lab.sh"), folder, cgroup, ...prefixes], {
    detached: true,
  });
  const outcome = outcomeOf(keeper);
  await firstLine(keeper, outcome);
  const clearAway = async () => {
    keeper.stdin.end();
    await outcome;
  };
  return new Lab({ folder, cgroup, v1Cgroups, network: `/proc/${keeper.pid}/ns/net`, dist, clearAway });
}

export class Lab {
  readonly #place: Place;
  readonly #hosts: Host[] = [];
  readonly #daemons: Daemon[] = [];
  #cluster: Promise<LabCluster> | undefined;
  #lastNumber = REGISTRY_NUMBER;
  #registry: Promise<Registry> | undefined;

  constructor(place: Place) {
    this.#place = place;
  }

  /** Boots a new host. Addresses count up from 10.77.0.11. */
  host(options: HostOptions = {}): Promise<Host> {
    const number = ++this.#lastNumber;
    return this.#boot(options.name ?? `host${number}`, number, options);
  }

  /** The lab's one registry, at 10.77.0.10, which boots when it is first asked for. */
  registry(): Promise<Registry> {
    this.#registry ??= this.#boot("registry", REGISTRY_NUMBER).then(serveRegistry);
    return this.#registry;
  }

  /** The lab's one Kubernetes control plane, at 10.77.0.1, which starts when it is first asked for. */
  cluster(): Promise<LabCluster> {
    this.#cluster ??= LabCluster.start(this.enter, join(this.#place.folder, "api.sock"));
    return this.#cluster;
  }

  /** Runs one of this machine's programs, on its own files, as a client on the lab's network at 10.77.0.1. */
  client(command: Command): Promise<Outcome> {
    return execute([...this.enter, ...argvOf(command)]);
  }

  /** The same, for a program that keeps running. It ends with the lab. */
  start(command: Command, options?: DaemonOptions): Daemon {
    const daemon = new Daemon([...this.enter, ...argvOf(command)], options);
    this.#daemons.push(daemon);
    return daemon;
  }

  /** Logs in to a host as root over real SSH, with a throwaway key. */
  async ssh(host: Host, command: string): Promise<Outcome> {
    const key = join(this.#place.folder, `key-${host.address}`);
    if (!existsSync(key)) {
      const generate = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key];
      outputOf(generate, await execute(generate));
      await host.run("mkdir -p /root/.ssh; cat >>/root/.ssh/authorized_keys", readFileSync(`${key}.pub`));
      writeFileSync(
        `${key}.known`,
        `${host.address} ${await host.read("/etc/ssh/ssh_host_ed25519_key.pub")}`,
      );
    }
    const options = [
      "BatchMode=yes",
      "IdentitiesOnly=yes",
      "IdentityAgent=none",
      `UserKnownHostsFile=${key}.known`,
    ];
    const flags = ["-F", "/dev/null", "-i", key, ...options.flatMap((option) => ["-o", option])];
    return this.client(["ssh", ...flags, `root@${host.address}`, command]);
  }

  /** Ends every host and deletes its files. The same happens by itself when this process ends. */
  async stop(): Promise<void> {
    await Promise.allSettled([...this.#daemons, ...this.#hosts].map((part) => part.stop()));
    await Promise.allSettled([this.#cluster?.then((cluster) => cluster.stop())]);
    await this.#place.clearAway();
  }

  /** The words that put a command on the lab's network. */
  get enter(): string[] {
    return ["nsenter", `--net=${this.#place.network}`];
  }

  async #boot(name: string, number: number, options: HostOptions = {}): Promise<Host> {
    const { suite = chosenSuite(), packages = [], forKubelet, executable, hasNode = true } = options;
    const v1Cgroups = forKubelet ? this.#place.v1Cgroups : [];
    const base = await rootWith(suite, packages);
    const folder = join(this.#place.folder, `host${number}`);
    if (executable) cpSync(executable, join(folder, "upper/usr/local/bin/lightfoot"));
    else if (hasNode) installBuild(this.#place.dist, join(folder, "upper"));
    const settings = {
      HOST_NAME: name,
      HOST_NUMBER: String(number),
      HOST_FOLDER: folder,
      HOST_BASE: base,
      HOST_V1_CGROUPS: v1Cgroups.map(({ controllers, prefix }) => `${controllers}:${prefix}`).join(" "),
      LAB_NETWORK: this.#place.network,
      LAB_NODE: executable || !hasNode ? "" : process.execPath,
    };
    const boots = new Boots(settings, join(this.#place.cgroup, `host${number}`));
    const host = new Host({ name, address: `10.77.0.${number}`, suite }, boots);
    this.#hosts.push(host);
    await host.waitForBoot();
    return host;
  }
}

function installBuild(dist: string, root: string): void {
  cpSync(dist, join(root, "opt/lightfoot"), { recursive: true });
  mkdirSync(join(root, "usr/local/bin"), { recursive: true });
  writeFileSync(join(root, "usr/local/bin/lightfoot"), LAUNCHER, { mode: 0o755 });
}
