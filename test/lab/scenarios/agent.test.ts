import { afterAll, beforeAll, expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { type Host, type Lab, startLab } from "../support/lab.ts";
import { unitProperty } from "../support/lived-in.ts";
import { exited, Operator, succeeded } from "../support/operator.ts";

let lab: Lab;
let host: Host;
let operator: Operator;

const CONF = "/etc/app.conf";
const AGENT = "lightfoot-agent";

/** Each start of it notes what it has read. */
const app = (content: string) =>
  module("app", {
    onDrift: "revert",
    files: [{ path: CONF, content }],
    services: [
      {
        name: "app",
        unit: `[Service]\nExecStart=/bin/sh -c 'cp ${CONF} /run/loaded; exec sleep infinity'\n[Install]\nWantedBy=multi-user.target\n`,
        enabled: true,
        state: "running",
        reads: [{ path: CONF }],
      },
    ],
  });

const eventually = (ask: () => Promise<unknown>) => expect.poll(ask, { timeout: 60_000 });
const served = (path: string) => host.run(["curl", "-fsS", `http://127.0.0.1:9748${path}`]);

beforeAll(async () => {
  lab = await startLab();
  host = await lab.host();
  operator = new Operator(host);
  await operator.converge(app("one\n"));
  succeeded(await operator.run("agent", "--install"));
});
afterAll(() => lab.stop());

test("once installed it serves on loopback only, logs to the journal, and reverts drift with no restart", async () => {
  const instance = await unitProperty(host, "app");
  await eventually(() => served("/metrics")).toContain(
    'lightfoot_module_state{module="app",state="Ready"} 1',
  );
  expect(await host.run("ss -Hltn sport = :9748")).toContain("127.0.0.1:9748");
  await host.write(CONF, "edited\n");
  await eventually(() => host.read(CONF)).toBe("one\n");
  await eventually(() => host.run(["journalctl", "--unit", AGENT, "--output", "cat"])).toContain(
    '"cause":"revert"',
  );
  expect(await unitProperty(host, "app")).toBe(instance);
});

test("installing it again restarts nothing", async () => {
  const instance = await unitProperty(host, AGENT);
  succeeded(await operator.run("agent", "--install"));
  expect(await unitProperty(host, AGENT)).toBe(instance);
});

test("a restart that a person held back waits for a person", async () => {
  const instance = await unitProperty(host, "app");
  exited(3, await operator.apply(app("held\n"), "--allow", "none"));
  await eventually(() => served("/metrics")).toMatch(/module="app",state="AwaitingApproval"} 1/);
  expect([await unitProperty(host, "app"), await host.read("/run/loaded")]).toEqual([instance, "one\n"]);
  succeeded(await operator.run("apply"));
  expect(await host.read("/run/loaded")).toBe("held\n");
  await operator.converge(app("one\n"));
});

test("it comes back after a reboot, and finds nothing to do", async () => {
  const entries = async () => (await operator.run("history")).json.entries.length;
  const before = await entries();
  await host.reboot();
  await eventually(() => served("/healthz")).toContain('"ok"');
  expect(await entries()).toBe(before);
});

test("after a crash amid an apply, it finishes the change at boot", async () => {
  await host.run(["systemctl", "stop", AGENT]);
  const doomed = await operator.withSystemctl(
    `case "$*" in *" restart "*) kill -KILL $PPID;; *) real "$@";; esac`,
  );
  await doomed.apply(app("two\n"));
  expect(await host.exists("/var/lib/lightfoot/intent.json")).toBe(true);
  await host.crash();
  await eventually(() => host.exists("/var/lib/lightfoot/intent.json")).toBe(false);
  expect(await host.read("/run/loaded")).toBe("two\n");
  expect(succeeded(await operator.run("status")).states).toEqual({ app: "Ready" });
});

test("it survives a change of its own that restarts it, and makes that change once", async () => {
  const dropin = `/etc/systemd/system/${AGENT}.service.d/nice.conf`;
  const content = "[Service]\nNice=4\n";
  await operator.converge(module("self", { onDrift: "revert", files: [{ path: dropin, content }] }));
  await host.write(dropin, "[Service]\nNice=9\n");
  await host.run(`systemctl daemon-reload; systemctl restart ${AGENT}`);
  await eventually(() => host.run(`ps -o ni= -p $(systemctl show --value -p MainPID ${AGENT})`)).toBe("4");
  await eventually(() => host.exists("/var/lib/lightfoot/intent.json")).toBe(false);
  const instance = await unitProperty(host, AGENT);
  succeeded(await operator.run("apply"));
  expect(await unitProperty(host, AGENT)).toBe(instance);
  succeeded(await operator.run("release", "self"));
});

test("--uninstall stops it, and leaves the modules running", async () => {
  succeeded(await operator.run("agent", "--uninstall"));
  expect(await unitProperty(host, AGENT, "LoadState")).toBe("not-found");
  expect(await unitProperty(host, AGENT, "ActiveState")).toBe("inactive");
  expect(await unitProperty(host, "app", "ActiveState")).toBe("active");
});
