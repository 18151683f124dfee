import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { parseAddress } from "../../src/os/daemon/address.ts";
import { module } from "../support/documents.ts";
import { Machine, STATE } from "../support/machine.ts";
import { keeping, RunningAgent, until, watching } from "./running.ts";

const app = module("app", { onDrift: "revert", files: [{ path: "/etc/app.conf", content: "ours\n" }] });

test.each(["SIGTERM", "SIGINT"])(
  "it serves on loopback, writes nothing when idle, and exits 0 on %s",
  async (signal) => {
    const machine = await keeping(app);
    const before = machine.snapshot({ withState: true });
    const agent = await watching(machine);
    expect(agent.lines()[0]).toMatchObject({
      level: "info",
      address: expect.stringMatching(/^127\.0\.0\.1:\d+$/),
    });
    expect(await (await agent.get("/healthz")).json()).toEqual({ status: "ok" });
    expect((await agent.get("/metrics")).headers.get("content-type")).toMatch(
      /^text\/plain; version=0\.0\.4/,
    );
    expect((await agent.get("/secrets")).status).toBe(404);
    expect(await agent.metrics()).toMatchObject({
      'lightfoot_module_state{module="app",state="Ready"}': 1,
      'lightfoot_module_state{module="app",state="Drifted"}': 0,
      'lightfoot_passes_total{result="done"}': agent.lines({ event: "pass" }).length,
    });

    expect(await agent.stop(signal)).toMatchObject({ code: 0, stderr: "" });
    const told = agent.lines().filter(({ level }) => level !== "debug");
    expect(told.map(({ event }) => event)).toEqual(["started", "state", "stopping", "stopped"]);
    expect(machine.snapshot({ withState: true })).toEqual(before);
  },
);

test("a damaged state folder is told once, fails /healthz, changes nothing, and is noticed when restored", async () => {
  const machine = await keeping(app);
  const agent = await watching(machine);
  const ledger = machine.read(`${STATE}/ledger.json`);
  machine.write(`${STATE}/ledger.json`, ledger.slice(0, -9));
  machine.write("/etc/app.conf", "theirs\n");
  expect((await agent.next({ level: "error" })).msg).toMatch(/ledger\.json is damaged[^]*Restore it/);
  await agent.idle();
  const response = await agent.get("/healthz");
  expect([response.status, await response.json()]).toEqual([
    503,
    { status: "failing", reason: "StateUnusable" },
  ]);
  expect(agent.lines({ level: "error" })).toHaveLength(1);
  expect(machine.read("/etc/app.conf")).toBe("theirs\n");

  machine.write(`${STATE}/ledger.json`, ledger);
  await agent.next({ event: "changed", cause: "revert" });
  expect((await agent.get("/healthz")).status).toBe(200);

  await agent.idle();
  fs.renameSync(machine.path(STATE), machine.path(`${STATE}.damaged`));
  await agent.next({ event: "released", module: "app" });
  expect(machine.has(STATE)).toBe(false);
});

test("it goes on when nobody reads its log any more", async () => {
  const machine = await keeping(app);
  const agent = await watching(machine);
  agent.child.stdout.destroy();
  for (const edit of ["one\n", "two\n"]) {
    machine.write("/etc/app.conf", edit);
    await until(() => machine.read("/etc/app.conf") === "ours\n");
  }
  expect((await agent.stop()).code).toBe(0);
});

test("an address that is taken is an error, before any pass", async () => {
  const machine = await keeping(app);
  machine.write("/etc/app.conf", "theirs\n");
  const server = createServer();
  onTestFinished(() => void server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { code, stderr } = await new RunningAgent(machine, ["--listen", String(server.address().port)])
    .result;
  expect([code, machine.read("/etc/app.conf")]).toEqual([1, "theirs\n"]);
  expect(stderr).toMatch(/cannot listen on 127\.0\.0\.1:\d+: something else listens there/);
});

test.each([
  [["--interval", "0"], "from 100ms to 24h"],
  [["--listen", "70000"], "HOST:PORT"],
  [["--dry-run"], "needs --install"],
  [["--install", "--uninstall"], "cannot be used with"],
])("agent %j is bad usage", async (args, complaint) => {
  const machine = new Machine();
  const { code, stderr } = await machine.run("agent", ...args);
  expect([code, machine.has(STATE)]).toEqual([2, false]);
  expect(stderr).toContain(complaint);
});

test("an address is on loopback unless it names a host", () => {
  expect(
    ["80", ":80", "0.0.0.0:80", "[::]:80", "localhost:80"].map((text) => parseAddress(text).host),
  ).toEqual(["127.0.0.1", "127.0.0.1", "0.0.0.0", "::", "localhost"]);
  for (const text of ["", "host", "host:", "::1:80", "http://host:80", "-1", "1.5"])
    expect(parseAddress(text), text).toBeUndefined();
});

test("in a fleet, it outlasts its root folder going away, and notices its return", async () => {
  const api = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  onTestFinished(() => void api.close());
  await once(api, "listening");
  const machine = await keeping(app);
  const kubeconfig = {
    clusters: [{ name: "a", cluster: { server: `http://127.0.0.1:${api.address().port}` } }],
    users: [{ name: "a", user: { token: "a" } }],
    contexts: [{ name: "a", context: { cluster: "a", user: "a" } }],
    "current-context": "a",
  };
  fs.writeFileSync(`${machine.outside}/kubeconfig`, JSON.stringify(kubeconfig));
  const agent = await watching(machine, "--kubeconfig", `${machine.outside}/kubeconfig`);
  fs.renameSync(machine.root, `${machine.root}.away`);
  expect(await agent.pass()).toMatchObject({ result: "error" });
  fs.renameSync(`${machine.root}.away`, machine.root);
  expect(await agent.pass()).toMatchObject({ result: "done" });
  expect(await agent.stop()).toMatchObject({ code: 0, stderr: "" });
});

test("other commands read none of the agent's libraries", async () => {
  const machine = new Machine({
    "/spy.cjs": `const fs = require("node:fs"), { readFileSync } = fs;
      fs.readFileSync = (path, ...rest) => (console.error(path), readFileSync(path, ...rest));`,
  });
  const options = { node: ["--require", machine.path("/spy.cjs")], input: JSON.stringify(app) };
  const { code, stderr } = await machine.start(["apply", "-f", "-"], options).result;
  expect([code, stderr]).toEqual([0, expect.stringContaining("main.cjs")]);
  expect(stderr).not.toMatch(/hono|pino|prom-client/);
});
