// A host that was serving before Lightfoot came, and ways to look at it with none of Lightfoot's code.
import { afterAll, afterEach, beforeAll } from "vitest";
import { IDLE } from "../../containers/lab-docker.ts";
import { DAEMON_JSON, reloadDocker } from "./docker.ts";
import { type Host, type Lab, startLab } from "./lab.ts";
import { Operator } from "./operator.ts";

export const IMAGE = "lab.test/busybox:1";

export const THEIR_DAEMON_JSON = `{
    "insecure-registries": ["old.lan:5000"],
    "labels": [ "rack=7" ]
}
`;
export const THEIR_HOSTS = "127.0.0.1\tlocalhost\n10.77.0.200\tbackup.lan backup  # the NAS\n";

const THEIR_CONTAINERS = {
  "their-always": "--restart=always",
  "their-no": "--restart=no",
  "their-on-failure": "--restart=on-failure",
  "their-rm": "--rm",
  "their-unless-stopped": "--restart=unless-stopped",
};

/** What a plan says of them when Docker restarts without live-restore, sorted. */
export const THEIR_FATES = [
  "restart container:their-always itself",
  "restart container:their-no restored",
  "restart container:their-on-failure restored",
  "restart container:their-unless-stopped itself",
  "stop container:their-rm never",
];
export const THEIR_SURVIVORS = Object.keys(THEIR_CONTAINERS).filter((name) => name !== "their-rm");

export interface Site {
  lab: Lab;
  host: Host;
  operator: Operator;
}

/** One host for all the tests of a file. After each, the modules are released and `their-rm` runs again. */
export function livedInHost(): Site {
  const site = {} as Site;
  beforeAll(async () => {
    site.lab = await startLab();
    site.host = await site.lab.host();
    site.operator = new Operator(site.host);
    await site.host.write("/etc/hosts", THEIR_HOSTS);
    await reloadDocker(site.host, THEIR_DAEMON_JSON);
    await site.host.importBusybox(IMAGE);
    await runTheirContainers(site.host);
  });
  afterEach(async () => {
    await site.operator.releaseAll();
    await runTheirContainers(site.host);
  });
  afterAll(() => site.lab.stop());
  return site;
}

async function runTheirContainers(host: Host): Promise<void> {
  const running = await pids(host);
  for (const [name, flag] of Object.entries(THEIR_CONTAINERS))
    if (!(name in running)) await runContainer(host, name, flag);
}

export function runContainer(host: Host, name: string, ...flags: string[]): Promise<string> {
  return host.run(["docker", "run", "--detach", "--name", name, ...flags, IMAGE, ...IDLE]);
}

/** The main process of each running container, by name. */
export async function pids(host: Host): Promise<Record<string, string>> {
  const lines = await host.run("docker ps -q | xargs -r docker inspect --format '{{.Name}} {{.State.Pid}}'");
  return Object.fromEntries(Array.from(lines.matchAll(/^\/(\S+) (\d+)$/gm), ([, name, pid]) => [name, pid]));
}

export function containerField(host: Host, name: string, field: string): Promise<string> {
  return host.run(["docker", "container", "inspect", "--format", `{{${field}}}`, name]);
}

export function daemonField(host: Host, field: string): Promise<string> {
  return host.run(["docker", "info", "--format", `{{${field}}}`]);
}

export function unitProperty(host: Host, unit: string, property = "InvocationID"): Promise<string> {
  return host.run(["systemctl", "show", "--value", "--property", property, unit]);
}

export const daemonEdit = (set: object) => ({ edits: [{ path: DAEMON_JSON, set }] });
export const idleContainer = (name: string, more = {}) => ({ name, image: IMAGE, command: IDLE, ...more });
