import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll } from "vitest";
import { EngineClient } from "../../../src/machine/host/real-docker.ts";
import { onHost } from "../../containers/lab-docker.ts";
import { CONTRACT_TAGS, dockerContract } from "../../host/docker-contract.ts";
import { type Host, type Lab, startLab } from "../support/lab.ts";

/** The program of every simulated image. It logs what it has loaded. */
const PROGRAM = `
  load() {
    loaded=$(cat /conf/* /single 2>/dev/null)
    echo $loaded
    case "$RELEASE $MODE $loaded" in *fatal*) exit 1; esac
  }
  trap "exit 0" TERM
  trap load HUP
  printf '#!/bin/sh\\n[ "$MODE" != unhealthy ]\\n' >/bin/probe && chmod +x /bin/probe
  load
  while :; do sleep 1000 & wait; done`;

const imageOf = (tag: string) => `127.0.0.1:5000/app:${tag}`;

let lab: Lab;
let host: Host;

beforeAll(async () => {
  lab = await startLab();
  host = await lab.host();
  const storage = { filesystem: { rootdirectory: "/srv/images" } };
  await host.write(
    "/srv/registry.yml",
    JSON.stringify({ version: "0.1", storage, http: { addr: "127.0.0.1:5000" } }),
  );
  await host.run(`
    systemd-run docker-registry serve /srv/registry.yml
    timeout 60 sh -c 'until ss -Hltn sport = :5000 | grep -q .; do sleep 0.05; done'`);
  for (const tag of CONTRACT_TAGS) {
    const command = `CMD ${JSON.stringify(["sh", "-c", PROGRAM])}`;
    await host.importBusybox(imageOf(tag), ["VOLUME /cache", `ENV RELEASE=${tag}`, command]);
    await host.run(`docker push ${imageOf(tag)} && docker rmi ${imageOf(tag)}`);
  }
});
afterAll(() => lab.stop());

/** The real client runs here, which saves a process for each call. Only a signal must be sent from the host itself. */
const docker = new Proxy(
  {
    async signal(id: string) {
      const reason = await onHost(host, "reasonOfHangUp", id);
      if (reason) throw Object.assign(new Error(reason), { reason });
    },
    wasAskedToStop: (daemon, container) =>
      client().wasAskedToStop({ ...daemon, storage: { root: host.reach(daemon.storage.root) } }, container),
  },
  { get: (own, method) => own[method] ?? ((...words) => client()[method](...words)) },
);

/** Each boot has a socket of its own. */
const client = () => new EngineClient(host.reach("/run/docker.sock"), { readMs: 60_000 });

dockerContract("the real Docker", () => ({
  docker,
  imageOf,
  isMounted: (path) => onHost(host, "isMounted", path),
  listeningPorts: () => onHost(host, "ports"),
  write: (path, text) => host.write(path, text),
  remove: (path) => host.run(["rm", "-d", path]),
  runByHand: (name, { rm, networkOf }) =>
    host.run(
      `docker run -d --name ${name} -v /data ${rm ? "--rm" : `--network container:${networkOf}`} ${imageOf("1")}`,
    ),
  writeData: (name) => host.run(`docker exec ${name} touch /data/${name}`),
  dataIn: (name) => host.run(`docker exec ${name} ls /data`),
  isConnected: async (name) => (await host.run(`docker exec ${name} ls /sys/class/net`)).includes("eth0"),
  reboot: () => host.reboot(),
  losePower: () => host.crash(),
  pause: () => sleep(50),
}));
