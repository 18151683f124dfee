// Real connections, from units, containers and another host, to what a plan would stop.
import { afterAll, beforeAll, expect, test } from "vitest";
import { asText, module } from "../../support/documents.ts";
import { type Host, type Lab, startLab, waitUntil } from "../support/lab.ts";
import { idleContainer, IMAGE, runContainer } from "../support/lived-in.ts";
import { exited, Operator, type Report, succeeded } from "../support/operator.ts";

let lab: Lab;
let host: Host;
let other: Host;
let operator: Operator;

/** Accepts on each of its arguments, and keeps the connections. `fd` is the socket that systemd passes. */
const SERVER = `for (const at of process.argv.slice(2))
  require("net").createServer((socket) => socket.on("error", () => {})).listen(at === "fd" ? { fd: 3 } : Number(at) || at);`;
/** Connects to each HOST:PORT or path, and then leaves a mark. */
const CLIENT = `const [mark, ...places] = process.argv.slice(2);
  const connect = (at) => new Promise((done) => {
    const [, host, port] = /^(.*):(\\d+)$/.exec(at) ?? [];
    require("net").connect(port ? { host, port } : at, done).on("error", () => setTimeout(() => done(connect(at)), 100));
  });
  Promise.all(places.map(connect)).then(() => require("fs").writeFileSync(mark, ""));
  setInterval(() => {}, 1e6);`;

beforeAll(async () => {
  lab = await startLab();
  [host, other] = await Promise.all([lab.host(), lab.host()]);
  operator = new Operator(host);
  await host.importBusybox(IMAGE);
  await host.write("/srv/server.js", SERVER);
  for (const each of [host, other]) await each.write("/srv/client.js", CLIENT);
});
afterAll(() => lab.stop());

async function connect(from: Host, unit: string, ...places: string[]) {
  await from.run(["systemd-run", "--unit", unit, "node", "/srv/client.js", `/run/${unit}.ready`, ...places]);
  await waitUntil(`${unit} has connected`, () => from.exists(`/run/${unit}.ready`));
}

async function connectContainer(name: string, address: string, port: number, ...flags: string[]) {
  await runContainer(host, name, ...flags);
  await host.run(["docker", "exec", "--detach", name, "sh", "-c", `sleep 9999 | nc ${address} ${port}`]);
  await waitUntil(`${name} has connected`, async () =>
    (await host.run(["docker", "exec", name, "netstat", "-tn"])).includes("ESTABLISHED"),
  );
}

const machine = (name: string, address: string) => ({
  apiVersion: "lightfoot.dev/v1",
  kind: "Machine",
  metadata: { name },
  spec: { address },
});
const service = (name: string, command: string, version: number, more = {}) => ({
  name,
  unit: `[Service]\nRuntimeDirectory=${name}\nEnvironment=VERSION=${version}\nExecStart=/usr/local/bin/node /srv/server.js ${command}\n`,
  state: "running",
  ...more,
});
const clientsOf = ({ json }: Report, target: string) =>
  json.disruptions.find((each) => each.target === target).clients;

test("a unit's clients are units, containers, Machines and addresses, and no part of the approval", async () => {
  const documents = (version: number) => [
    machine(host.name, host.address),
    machine("web-2", other.address),
    module("db", { services: [service("db", "5432 /run/db/sock", version)] }),
  ];
  await operator.converge(documents(1));
  const idle = await operator.plan(documents(2), "--allow", "none");
  expect(clientsOf(idle, "service:db.service")).toEqual([]);

  await connect(other, "remote", ...Array(5).fill(`${host.address}:5432`));
  await connect(
    host,
    "api",
    "127.0.0.1:5432",
    "::1:5432",
    `${host.address}:5432`,
    "/run/db/sock",
    "/run/db/sock",
  );
  await connectContainer("shop", "172.17.0.1", 5432);
  const outsider = lab.start(["bash", "-c", `exec 3<>/dev/tcp/${host.address}/5432; exec sleep 9999`]);
  await waitUntil("the outsider has connected", async () =>
    (await host.run("ss -Htn")).includes("10.77.0.1]"),
  );
  const clients = [
    { from: "web-2", port: 5432, connections: 5 },
    { from: "service:api.service", port: 5432, connections: 3 },
    { from: "service:api.service", socket: "/run/db/sock", connections: 2 },
    { from: "10.77.0.1", port: 5432, connections: 1 },
    { from: "container:shop", port: 5432, connections: 1 },
  ];
  const busy = await operator.plan(documents(2), "--allow", "none");
  expect(clientsOf(busy, "service:db.service")).toEqual(clients);
  expect(busy.json.approval).toBe(idle.json.approval);
  const sentence = "restarting db drops 12 connections from web-2, api, 10.77.0.1 and container shop";
  for (const format of [[], ["--format", "markdown"]])
    expect(await host.run(["lightfoot", "plan", "-f", "-", ...format], asText(documents(2)))).toContain(
      sentence,
    );

  const applied = succeeded(
    await operator.apply(documents(2), "--allow", "none", "--approve", idle.json.approval),
  );
  expect(clientsOf(applied, "service:db.service")).toEqual(clients);
  expect((await host.attempt('grep -r 10.77.0.1\\" /var/lib/lightfoot')).stdout).toBe("");
  await outsider.stop();
});

test("a container's clients come through its published port and its network", async () => {
  const documents = (version: number) =>
    module("cache", {
      containers: [
        idleContainer("cache", {
          command: ["nc", "-ll", "-p", "6379", "-e", "cat"],
          environment: { VERSION: version },
          ports: ["16379:6379"],
          networks: ["back"],
          stop_grace_period: "0s",
        }),
      ],
    });
  await operator.converge(documents(1));
  await connect(other, "far", `${host.address}:16379`);
  // Loopback goes through Docker's proxy, and the machine's own address through the kernel's translation.
  await connect(host, "near", "127.0.0.1:16379", "127.0.0.1:16379", `${host.address}:16379`);
  await connectContainer("neighbour", "cache", 6379, "--network=back");
  await connectContainer("stranger", host.address, 16379);
  const report = await operator.plan(documents(2));
  expect(report.disruptions).toEqual(["recreate container:cache"]);
  expect(clientsOf(report, "container:cache")).toEqual([
    { from: "service:near.service", port: 6379, connections: 3 },
    { from: "container:neighbour", port: 6379, connections: 1 },
    { from: "container:stranger", port: 6379, connections: 1 },
    { from: "web-2", port: 6379, connections: 1 },
  ]);
});

test("a socket-activated service has its clients, and sessions that outlive a restart are not named", async () => {
  const socket = { name: "lazy.socket", unit: "[Socket]\nListenStream=7000\n", state: "running" };
  const documents = (version: number) =>
    module("lazy", {
      services: [
        socket,
        service("lazy", "fd", version, {
          dropins: { apart: "[Service]\nPrivateNetwork=yes\n" },
          state: undefined,
        }),
        { name: "ssh", dropins: version > 1 ? { more: "[Service]\nNice=1\n" } : undefined },
      ],
    });
  await operator.converge(documents(1));
  await connect(other, "waker", `${host.address}:7000`, `${host.address}:22`);
  await waitUntil("the service has accepted", async () =>
    (await host.run("ss -Htnp sport = 7000")).includes("node"),
  );
  const report = exited(0, await operator.plan(documents(2)));
  expect(clientsOf(report, "service:lazy.service")).toEqual([{ from: "web-2", port: 7000, connections: 1 }]);
  expect(clientsOf(report, "service:ssh.service")).toEqual([]);
});

test("an init script's daemon has its clients", async () => {
  const script = '#!/bin/sh\n[ "$1" != start ] || /usr/local/bin/node /srv/server.js 7100 &\n';
  await host.write("/etc/init.d/oldie", script, 0o755);
  await host.run("systemctl daemon-reload; systemctl start oldie");
  await connect(other, "listener", `${host.address}:7100`);
  const services = [{ name: "oldie", dropins: { more: "[Service]\nNice=1\n" } }];
  const report = await operator.plan([machine("web-2", other.address), module("oldie", { services })]);
  expect(clientsOf(report, "service:oldie.service")).toEqual([{ from: "web-2", port: 7100, connections: 1 }]);
});
