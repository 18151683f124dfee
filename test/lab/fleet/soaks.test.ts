// What a pool does about machines that fail their health, during a soak and at any other time.
import { once } from "node:events";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { afterAll, beforeAll, expect, test } from "vitest";
import { secret } from "../../support/documents.ts";
import { waitUntil } from "../support/cluster.ts";
import { API, byType, headline, PATIENCE_MS, startFleet } from "./fleet.ts";

const LONG_SOAK = { canary: { machines: 1, soak: "1h" } };
const SHORT_SOAK = { canary: { machines: 1, soak: "1s" } };

/** It ends with its pid file. If it started with the content `late`, its port closes once there is a `/trigger`. */
const SERVER = `
  const fs = require("fs");
  const isLate = fs.readFileSync("etc/app.conf", "utf8").includes("late");
  const server = require("net").createServer((client) => client.destroy());
  server.on("error", () => setTimeout(listen, 50));
  const listen = () => server.listen(Number(fs.readFileSync("port", "utf8")), "127.0.0.1");
  fs.writeFileSync("pid", String(process.pid));
  listen();
  setInterval(() => {
    if (fs.readFileSync("pid", "utf8") !== String(process.pid)) process.exit();
    if (isLate && fs.existsSync("trigger")) process.exit();
  }, 100);`;

let fleet;
beforeAll(async () => {
  fleet = await startFleet();
});
afterAll(() => fleet.stop());

const until = (what, holds) => waitUntil(what, holds, PATIENCE_MS);
const soakingCanary = async (pool) => {
  const { rollout } = await pool.until("Updating", "Soaking");
  return pool.machines.find(({ name }) => name === rollout.canaries[0]);
};

/** Healthy unless its machine has `/sick`, or has `/trigger` while the content is `late`. It counts its checks. */
function checked(pool, content, { service, ...more } = {}) {
  const check = "echo >> checks; test ! -e sick && ! { test -e trigger && grep -q late etc/app.conf; }";
  const health = { command: ["sh", "-c", check], timeout: "500ms" };
  return pool.app(content, { service: { health, ...service }, ...more });
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

function answers({ port }) {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

test("a canary whose port closes in its soak goes back, and after a resume the last machine soaks too", async () => {
  const pool = await fleet.pool("port", 2);
  for (const machine of pool.machines) {
    machine.port = await freePort();
    machine.write("/port", String(machine.port));
    machine.write("/server.cjs", SERVER);
    await fleet.cluster.request("PATCH", `${API}/machines/${machine.name}`, {
      spec: { vars: { port: machine.port } },
    });
  }
  const start = `rm -f pid; sleep 0.3; "${process.execPath}" server.cjs > /dev/null 2>&1 &`;
  const service = {
    template: true,
    commands: { restart: ["sh", "-c", start] },
    health: { tcp: "127.0.0.1:{{ machine.vars.port }}" },
  };
  const serving = () => Promise.all(pool.machines.map(answers));
  await pool.settle(pool.app("v1", { service }), LONG_SOAK);
  await fleet.apply(pool.app("late", { service }));

  const tried = new Set();
  for (const _ of pool.machines) {
    const canary = await soakingCanary(pool);
    tried.add(canary);
    expect(pool.contents().toSorted()).toEqual(["late", "v1"]);
    canary.write("/trigger", "");
    const halted = await pool.until("Stalled", "Halted", "was not healthy");
    expect(pool.contents()).toEqual(["v1", "v1"]);
    expect(await serving()).toEqual([true, true]);
    expect(headline(halted)).toBe("Stalled:Halted Degraded:ApplyFailed");
    expect((await fleet.run(["pool", "status", "port"])).code).toBe(1);
    await pool.command(tried.size === 1 ? "resume" : "rollback");
  }
  expect(tried.size).toBe(2);
  expect(headline(await pool.until("Updated"))).toBe("Updated");
  await pool.stop();
  for (const { root } of pool.machines) rmSync(`${root}/pid`);
});

test("a canary stays the canary through other modules, restarts and a new Pool, and goes back to what was proven", async () => {
  const pool = await fleet.pool("carry", 2);
  const app = checked(pool, "{{ secrets.carry.word }}", { file: { template: true } });
  await pool.settle([app, secret("carry", { word: "FIRST-word" })], LONG_SOAK);
  await fleet.apply(secret("carry", { word: "late" }));
  const canary = await soakingCanary(pool);
  const other = pool.machines.find((machine) => machine !== canary);

  await canary.agent.stop();
  await fleet.apply(pool.module("motd", { files: [{ path: "/etc/motd", content: "hello" }] }));
  await pool.until("Stalled", "AgentUnreachable");
  expect(other.read("/etc/app.conf")).toBe("FIRST-word\n");
  await canary.start();
  await until("the canary has the other module", () => canary.read("/etc/motd"));
  await fleet.cluster.kubectl(["delete", "pool", "carry"]);
  await fleet.apply(pool.document(LONG_SOAK));
  expect(await soakingCanary(pool)).toBe(canary);

  // The failure comes and goes while no controller listens.
  await fleet.controller.stop("SIGTERM");
  canary.write("/trigger", "");
  await until("it has said so", async () => (await canary.status()).unwell);
  rmSync(`${canary.root}/trigger`);
  await until("it has recovered", async () => !(await canary.status()).unwell);
  await canary.agent.stop();
  await canary.start();
  fleet.controller = fleet.startController();
  await until("it has gone back", () => canary.read("/etc/app.conf") === "FIRST-word\n");
  await pool.until("Stalled", "Halted", "was not healthy");
  expect(pool.contents("/etc/motd")).toEqual([undefined, undefined]);
  expect(pool.entries("down").map(([, machine]) => machine)).toEqual([canary.name, canary.name]);

  await fleet.apply([secret("carry", { word: "fixed" }), pool.document(SHORT_SOAK)]);
  await pool.until("Updated");
  expect(pool.contents()).toEqual(["fixed", "fixed"]);
  const keepsOldSecret = ({ root }) =>
    readdirSync(`${root}/var/lib/lightfoot`, { recursive: true, withFileTypes: true }).some(
      (each) =>
        each.isFile() && readFileSync(`${each.parentPath}/${each.name}`, "utf8").includes("FIRST-word"),
    );
  await until("the old secret is gone", () => !pool.machines.some(keepsOldSecret));
  await pool.stop();
});

test("a soak does not pass while its canary is silent, and a way back that fails is tried once", async () => {
  const pool = await fleet.pool("silent", 2, { start: false });
  await Promise.all(pool.machines.map((machine) => machine.start({ flags: ["--heartbeat", "5m"] })));
  const validate = ["sh", "-c", "test ! -e refuses"];
  await pool.settle(checked(pool, "v1", { service: { validate } }), LONG_SOAK);
  await fleet.apply(checked(pool, "late", { service: { validate } }));
  const canary = await soakingCanary(pool);
  await canary.agent.stop();
  const since = Date.parse((await pool.status()).rollout.soakingSince);
  await until("the short soak would be over", () => Date.now() > since + 1000);
  await fleet.apply(pool.document(SHORT_SOAK));
  expect(byType(await pool.status()).Updating.reason).toBe("Soaking");

  for (const name of ["/trigger", "/refuses"]) canary.write(name, "");
  await canary.start();
  const stuck = await pool.until("Stalled", "Halted", "it could not go back");
  expect(headline(stuck)).toBe("Stalled:Halted Degraded:ApplyFailed !Ready:NotReady");
  expect((await canary.status()).grant).toMatchObject({ number: 3, phase: "Failed" });
  expect(pool.contents().toSorted()).toEqual(["late", "v1"]);

  rmSync(`${canary.root}/refuses`);
  await pool.command("resume");
  await until("it has gone back", () => canary.read("/etc/app.conf") === "v1\n");
  await pool.until("Stalled", "Halted");
  expect(pool.contents()).toEqual(["v1", "v1"]);
  expect(pool.entries("down").every(([, machine]) => machine === canary.name)).toBe(true);
  await pool.stop();
});

test("with no canary and no rollout, a machine that fails its health is unavailable until it passes", async () => {
  const pool = await fleet.pool("idle", 2, { start: false });
  const [sick] = pool.machines;
  await Promise.all(pool.machines.map((machine) => machine.start({ flags: ["--interval", "1s"] })));
  await pool.settle(checked(pool, "v1"));
  sick.write("/sick", "");
  const failing = await pool.until("Ready", "NotReady", "idle-1: app was not healthy");
  expect(headline(failing)).toBe("Updated Degraded:Unhealthy !Ready:NotReady");
  expect(await sick.status()).toMatchObject({ state: "Failed", reason: "Unhealthy" });
  expect((await fleet.run(["pool", "status", "idle"])).code).toBe(1);

  // Checks that give the same verdict write nothing.
  const reports = async () =>
    (await fleet.cluster.writes()).filter(
      ({ resource, name }) => resource === "machines" && name.startsWith("idle-"),
    ).length;
  const [written, checks] = [await reports(), pool.machines[1].read("/checks").length];
  await until("more checks have run", () => pool.machines[1].read("/checks").length > checks + 1);
  expect(await reports()).toBe(written);

  await sick.agent.stop();
  await fleet.apply(checked(pool, "v2"));
  await sick.start({ flags: ["--interval", "1s"] });
  await pool.until("Stalled", "Halted");
  expect(pool.entries("down").filter(([, machine]) => machine !== sick.name)).toEqual([]);
  rmSync(`${sick.root}/sick`);
  await until("it is ready", async () => byType(await pool.status()).Ready.status === "True");
  await pool.command("resume");
  expect(headline(await pool.until("Updated"))).toBe("Updated");
  await pool.stop();
});

test("a halt outlasts the publishing of an unrelated module, and ends with a fix", async () => {
  const pool = await fleet.pool("halt", 2);
  await pool.settle(checked(pool, "v1"));
  for (const machine of pool.machines) machine.write("/trigger", "");
  await fleet.apply(checked(pool, "late"));
  await pool.until("Stalled", "Halted");
  const downs = pool.entries("down").length;
  const offers = () => Promise.all(pool.machines.map(async (machine) => (await machine.status()).offered));
  const before = await offers();

  await fleet.apply(pool.module("motd", { files: [{ path: "/etc/motd", content: "hello" }] }));
  await until("each has planned", async () => (await offers()).every((id) => !before.includes(id)));
  await pool.until("Stalled", "Halted");
  expect([pool.entries("down").length, pool.contents()]).toEqual([downs, ["v1", "v1"]]);

  await fleet.apply(checked(pool, "v2"));
  await pool.until("Updated");
  expect([pool.contents(), pool.contents("/etc/motd")]).toEqual([
    ["v2", "v2"],
    ["hello", "hello"],
  ]);
  await pool.stop();
});
