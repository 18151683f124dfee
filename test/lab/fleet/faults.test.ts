import { readlinkSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from "vitest";
import { startApiProxy } from "../support/api-proxy.ts";
import { waitUntil } from "../support/cluster.ts";
import { API, headline, PATIENCE_MS, REVISIONS, startFleet, SYSTEM } from "./fleet.ts";

const LEASE = "/apis/coordination.k8s.io/v1/namespaces/lightfoot-system/leases/lightfoot-controller";

let fleet, pool, proxy;
let version = 0;

beforeAll(async () => {
  fleet = await startFleet();
  pool = await fleet.pool("web", 3);
  await pool.settle(pool.app("v0"));
});
afterAll(() => fleet.stop());
beforeEach(async () => {
  proxy = await startApiProxy(fleet.cluster);
});
afterEach(() => proxy.stop());

async function restartController(...flags) {
  await fleet.controller.stop("SIGTERM");
  fleet.controller = fleet.startController(proxy.kubeconfig(fleet.controllerKubeconfig), ...flags);
  await fleet.controller.waitUntil(
    "it works",
    () => fleet.controller.output.includes("watching pools"),
    PATIENCE_MS,
  );
}

/** Each test's proxy ends with it. */
async function restartDirectly() {
  await fleet.controller.stop("SIGTERM");
  fleet.controller = fleet.startController();
}

/** Not through `apply`, which would have the controller read everything afresh. */
async function publish(more = {}) {
  await fleet.cluster.request("PATCH", `${API}/modules/web-app`, {
    spec: pool.app(`v${++version}`, more).spec,
  });
  return `v${version}`;
}

/** Each machine has the version, was restarted once for it, and never while another was down. */
async function expectRolled(content, word = "down") {
  await waitUntil(
    "every machine has it",
    () => pool.contents().every((each) => each === content),
    PATIENCE_MS,
  );
  expect(headline(await pool.until("Updated"))).toBe("Updated");
  expect(pool.entries(word).filter((entry) => entry[2] === content)).toHaveLength(pool.machines.length);
  expect(pool.mostDownAtOnce()).toBe(1);
}

/** Holds the first machine in the middle of its restart. */
async function holdOne() {
  for (const machine of pool.machines) machine.write("/stuck", "");
  const content = await publish();
  const [, name] = await waitUntil(
    "one is down",
    () => pool.entries("down").find((entry) => entry[2] === content),
    PATIENCE_MS,
  );
  const held = pool.machines.find((machine) => machine.name === name);
  for (const other of pool.machines) if (other !== held) rmSync(`${other.root}/stuck`);
  return { content, held, release: () => rmSync(`${held.root}/stuck`) };
}

test("killed after each of its writes, the controller mints once, drains one at a time and converges", async () => {
  await Promise.all(pool.machines.slice(0, 1).map((machine) => machine.setNode()));
  await fleet.apply(pool.document({ allow: "cutover" }));
  await restartController();
  const minted = [];
  const killedAfter = new Set();
  const replacements = [];
  const replaceController = async () => {
    const dying = fleet.controller;
    if (!dying.isRunning) return;
    await dying.stop();
    if (fleet.controller === dying)
      fleet.controller = fleet.startController(proxy.kubeconfig(fleet.controllerKubeconfig));
  };
  proxy.faults.afterWrite = async ({ path, method, body, status }) => {
    if (/leases|events/.test(path)) return;
    if (method !== "PATCH" && path.startsWith(SYSTEM) && status < 300)
      minted.push(JSON.parse(body).metadata.name);
    killedAfter.add(path.replace(/.*\/(secrets|pools|nodes).*/, "$1"));
    replacements.push(replaceController());
    await replacements.at(-1);
  };
  await fleet.cluster.request("PATCH", `${API}/machines/web-1`, { spec: { vars: { how: "reboot" } } });
  const content = await publish({
    onChange: "{{ machine.vars.how | default: 'restart' }}",
    service: { template: true },
    certificates: [
      { name: "ca", isCA: true },
      { name: "ssl", issuer: "ca", dnsNames: ["web.mesh"] },
    ],
  });
  await waitUntil(
    "every machine has it",
    () => pool.contents().every((each) => each === content),
    4 * PATIENCE_MS,
  );
  expect(headline(await pool.until("Ready"))).toBe("Updated");
  proxy.heal();
  // One that started during the next test would lead there, and nothing would stop it.
  await Promise.all(replacements);
  expect([...killedAfter].toSorted()).toEqual(["nodes", "pools", "secrets"]);
  expect([minted.length, new Set(minted).size]).toEqual([4, 4]);
  expect(pool.entries("down").filter((entry) => entry[2] === content)).toHaveLength(2);
  expect(Math.max(...pool.history.map(({ unavailableMachineCount }) => unavailableMachineCount))).toBe(1);
  expect(await pool.machines[0].isCordoned()).toBe(false);
  await fleet.cluster.request("DELETE", "/api/v1/nodes/web-1");
});

test("with a stale cache, and with characters split across chunks", async () => {
  await restartController();
  proxy.faults.onEvent = ({ object }) => (object.kind === "Lease" ? undefined : sleep(400));
  proxy.faults.splitCharacters = true;
  const content = await publish({ links: [{ path: "/etc/greeting", target: "héllo-世界" }] });
  await expectRolled(content);
  expect(await fleet.cluster.kubectl(["get", "machines", "-o", "yaml"])).not.toContain("\ufffd");
  expect(readlinkSync(`${pool.machines[0].root}/etc/greeting`)).toBe("héllo-世界");
});

test("with two controllers that both believe they lead, one of them behind", async () => {
  await restartController("--lease-duration", "1h");
  proxy.faults.onEvent = ({ object }) => (object.kind === "Pool" ? sleep(100) : undefined);
  await fleet.cluster.request("DELETE", LEASE);
  const rival = fleet.startController();
  await rival.waitUntil("it leads too", () => rival.output.includes("watching pools"), PATIENCE_MS);
  for (let round = 0; round < 2; round++) await expectRolled(await publish());
  expect(fleet.controller.output).not.toContain("no longer leading");
  await rival.stop("SIGTERM");
});

test("a second controller stands by, and takes over from one that is cut off", async () => {
  await restartController("--lease-duration", "4s");
  expect((await fleet.cluster.request("GET", LEASE)).spec.renewTime).toMatch(/\.\d{6}Z$/);
  const first = fleet.controller;
  const second = (fleet.controller = fleet.startController());
  await second.waitUntil("it stands by", () => second.output.includes("standing by"), PATIENCE_MS);
  expect(second.output).not.toContain("watching pools");
  proxy.partition();
  await expectRolled(await publish());
  expect(first.output).toContain("no longer leading");
  const { address } = JSON.parse(first.output.split("\n").find((line) => line.includes('"started"')));
  expect((await fetch(`http://${address}/healthz`)).status).toBe(503);
  expect((await first.stop("SIGTERM")).code).toBe(0);
});

test("with a missed event, and with watches that expire", async () => {
  await restartController();
  let dropped = 0;
  proxy.faults.onEvent = ({ object }) =>
    object.status?.grant?.phase === "Done" &&
    object.status.applied === object.status.offered &&
    dropped++ === 0
      ? "drop"
      : undefined;
  await expectRolled(await publish());
  expect(dropped).toBeGreaterThan(0);

  const spare = {
    apiVersion: "lightfoot.dev/v1",
    kind: "Machine",
    metadata: { name: "spare", labels: { pool: "web" } },
  };
  await fleet.cluster.request("POST", `${API}/machines`, spare);
  await pool.until("Stalled", "AgentUnreachable", "spare: the agent has never connected");
  const ofMachines = ({ path }) => path.endsWith("/machines");
  let isLost = false;
  proxy.faults.onEvent = ({ type }) => (type === "DELETED" && (isLost = true) ? "drop" : undefined);
  await fleet.cluster.request("DELETE", `${API}/machines/spare`);
  await waitUntil("the deletion is lost", () => isLost);
  const lists = () => proxy.count((request) => ofMachines(request) && !request.isWatch);
  const before = lists();
  proxy.expireWatches(ofMachines);
  expect((await pool.until("Updated")).machineCount).toBe(3);
  expect(lists() - before).toBe(1);
  await waitUntil("it watches again", () => proxy.watches.filter(ofMachines).length === 1);
});

test("a new target in mid-rollout waits for the machine in flight, across a restart of the API server", async () => {
  await restartDirectly();
  const { held, release, content: older } = await holdOne();
  const others = pool.machines.filter((machine) => machine !== held);
  const plannedOtherThan = async (ids) => {
    const statuses = await Promise.all(others.map((machine) => machine.status()));
    const isNew = ({ plan, offered, applied }) => plan && offered !== applied && !ids.includes(offered);
    return statuses.every(isNew) && statuses.map(({ offered }) => offered);
  };
  const first = await waitUntil(
    "the others have planned the older one",
    () => plannedOtherThan([]),
    PATIENCE_MS,
  );
  const content = await publish();
  await fleet.cluster.restartApiServer();
  await waitUntil("the others have planned the new one", () => plannedOtherThan(first), PATIENCE_MS);
  await pool.until("Updating", "Applying", held.name);
  release();
  await expectRolled(content);
  expect(pool.entries("down").filter((entry) => entry[2] === older)).toHaveLength(1);
});

test("a machine that is cut off keeps its slot and its state, and a silent watch is given up", async () => {
  const [machine] = pool.machines;
  await machine.agent.stop("SIGTERM");
  await machine.start({ kubeconfig: proxy.kubeconfig(machine.kubeconfig) });
  await waitUntil("it watches", () => proxy.watches.length === 1, PATIENCE_MS);
  await fleet.apply(pool.document({ paused: true }));
  const before = pool.contents();
  machine.write("/stuck", "");
  const content = await publish();
  await waitUntil(
    "all have planned",
    async () => (await Promise.all(pool.machines.map((each) => each.status()))).every(({ plan }) => plan),
    PATIENCE_MS,
  );
  await pool.command("resume");
  await waitUntil(
    "it is down",
    () => pool.entries("down").some((entry) => entry[2] === content),
    PATIENCE_MS,
  );
  proxy.partition();
  rmSync(`${machine.root}/stuck`);
  await pool.until("Stalled", "AgentUnreachable", "web-1: the agent stopped answering amid an update");
  expect(pool.contents()).toEqual([content, ...before.slice(1)]);
  proxy.heal();
  await expectRolled(content);

  await waitUntil("it watches again", () => proxy.watches.length === 1, PATIENCE_MS);
  proxy.silenceWatches();
  await expectRolled(await publish());
  await machine.agent.stop("SIGTERM");
  await machine.start();
});

test("a Secret that the cluster refuses is reported, and the grant of a deleted pool is withdrawn", async () => {
  await restartController();
  proxy.faults.refuse = ({ method, path }) =>
    method === "POST" && path === `${SYSTEM}/secrets` ? 403 : undefined;
  await fleet.apply(pool.module("db", { secrets: [{ name: "db", generate: { password: {} } }] }));
  await pool.until("Stalled", "RenderFailed", "could not be stored");
  await fleet.cluster.kubectl(["delete", "module", "web-db"]);
  await pool.until("Updated");
  proxy.heal();

  const [machine] = pool.machines;
  const before = pool.contents();
  await pool.command("pause");
  const content = await publish();
  await waitUntil(
    "all have planned",
    async () => (await Promise.all(pool.machines.map((each) => each.status()))).every(({ plan }) => plan),
    PATIENCE_MS,
  );
  process.kill(machine.agent.pid, "SIGSTOP");
  const grant = async () =>
    JSON.parse(
      (await fleet.cluster.request("GET", `${REVISIONS}/machine-web-1`)).metadata.annotations[
        "lightfoot.dev/orders"
      ],
    ).grant;
  const { number } = await grant();
  await fleet.cluster.request("PATCH", `${API}/pools/web`, { spec: { paused: false } });
  await waitUntil("it is granted", async () => (await grant()).number > number, PATIENCE_MS);
  await machine.agent.stop();
  await fleet.cluster.request("DELETE", `${API}/pools/web`);
  await waitUntil("that is withdrawn", async () => (await grant()).withdrawn, PATIENCE_MS);
  await machine.start();
  await waitUntil(
    "it declines",
    async () => (await machine.status()).grant.phase === "Declined",
    PATIENCE_MS,
  );
  expect(pool.contents()).toEqual(before);
  await fleet.apply(pool.document());
  await expectRolled(content);
});

test("an agent that is killed in its restart finishes it, and deleted revisions and machines hold nobody up", async () => {
  await restartDirectly();
  const killed = await holdOne();
  await killed.held.agent.stop();
  for (const { metadata } of (await fleet.cluster.request("GET", REVISIONS)).items)
    await fleet.cluster.request("DELETE", `${REVISIONS}/${metadata.name}`);
  killed.release();
  await killed.held.start();
  await waitUntil(
    "every machine has it",
    () => pool.contents().every((each) => each === killed.content),
    PATIENCE_MS,
  );
  expect(headline(await pool.until("Ready"))).toMatch(/^Updat/);
  await pool.until("Updated");

  const { content, held, release } = await holdOne();
  await fleet.cluster.request("DELETE", `${API}/machines/${held.name}`);
  expect((await pool.until("Updated")).updatedMachineCount).toBe(2);
  expect(pool.contents()).toEqual([content, content, content]);
  release();
});
