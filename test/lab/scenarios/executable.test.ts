import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { exercise } from "../../../scripts/package/exercise.js";
import { module } from "../../support/documents.ts";
import { type Host, type Lab, startLab } from "../support/lab.ts";
import { unitProperty } from "../support/lived-in.ts";
import { PROJECT } from "../support/machine.ts";
import { exited, Operator, succeeded } from "../support/operator.ts";
import { execute, outputOf } from "../support/processes.ts";
import { SshSite } from "../support/ssh.ts";

const INSTALLED = "/usr/local/bin/lightfoot";
const AGENT = "lightfoot-agent";

const scratch = mkdtempSync(join(tmpdir(), "lightfoot-executable-"));
const executable = join(scratch, "lightfoot");
let lab: Lab;
let host: Host;
let operator: Operator;

const app = module("app", {
  onDrift: "revert",
  certificates: [{ name: "ca", isCA: true }],
  files: [{ path: "/etc/app.crt", template: true, content: '{{ secrets.ca["tls.crt"] }}' }],
  services: [
    {
      name: "app",
      unit: "[Service]\nType=exec\nExecStartPre=cp /etc/app.crt /run/loaded\nExecStart=sleep infinity\n[Install]\nWantedBy=multi-user.target\n",
      enabled: true,
      state: "running",
      reads: [{ path: "/etc/app.crt" }],
    },
  ],
});

const eventually = (ask: () => Promise<unknown>) => expect.poll(ask, { timeout: 120_000, interval: 300 });

beforeAll(async () => {
  const build = [process.execPath, join(PROJECT, "scripts/build-executable.js"), executable];
  outputOf(build, await execute(build));
  lab = await startLab();
  host = await lab.host({ executable });
  operator = new Operator(host);
});
afterAll(async () => {
  await lab?.stop();
  rmSync(scratch, { recursive: true });
});

test("each library works from it, and nothing is unpacked", async () => {
  const empty = mkdtempSync(join(scratch, "empty-"));
  await exercise(executable, { PATH: process.env.PATH, HOME: empty, TMPDIR: empty }, join(scratch, "work"));
  expect(readdirSync(empty)).toEqual([]);
});

test("the host has no Node, and no other file of ours", async () => {
  const names = "-name node -o -name nodejs -o -name 'libnode*' -o -name '*.cjs' -o -name lightfoot";
  expect(await host.run(`find / -xdev ! -type d \\( ${names} \\)`)).toBe(INSTALLED);
});

test("it starts a unit that reads a certificate from a template", async () => {
  await operator.converge(app);
  expect(await unitProperty(host, "app", "ActiveState")).toBe("active");
  expect(await host.read("/run/loaded")).toMatch(/^-----BEGIN CERTIFICATE-----/);
});

test("ui serves its page", async () => {
  await host.run("systemd-run --unit ui --property StandardOutput=file:/run/url lightfoot ui");
  await eventually(() => host.read("/run/url")).toContain("token=");
  const url = (await host.read("/run/url")).split("\n")[0];
  const served = (path: string) => host.run(["curl", "-fsS", url.replace("/?", `${path}?`)]);
  expect(await served("/")).toContain("page.js");
  expect(await served("/page.css")).toContain("color");
  expect(await served("/api/state")).toContain('"app"');
  await host.run("systemctl stop ui");
});

test("agent --install runs the executable itself, which reverts drift", async () => {
  succeeded(await operator.run("agent", "--install"));
  expect(await unitProperty(host, AGENT, "ExecStart")).toContain(`argv[]=${INSTALLED} agent ;`);
  await host.write("/etc/app.crt", "edited\n");
  await eventually(() => host.read("/etc/app.crt")).toMatch(/^-----BEGIN CERTIFICATE-----/);
  const instance = await unitProperty(host, AGENT);
  succeeded(await operator.run("agent", "--install"));
  expect(await unitProperty(host, AGENT)).toBe(instance);
});

test("it can be replaced under a running agent, and then removes that agent", async () => {
  const instance = await unitProperty(host, AGENT);
  await host.run(`cp ${INSTALLED} /root/new; install -m 755 /root/new ${INSTALLED}`);
  expect(await host.run("curl -fsS http://127.0.0.1:9748/healthz")).toContain('"ok"');
  expect(await unitProperty(host, AGENT)).toBe(instance);
  succeeded(await operator.run("agent", "--uninstall"));
  expect(await unitProperty(host, AGENT, "LoadState")).toBe("not-found");
});

test("it finishes a change after the reboot that the change needed", async () => {
  const tuning = module("tuning", {
    files: [{ path: "/etc/tuning", content: "on\n" }],
    services: [{ name: "app", reads: [{ path: "/etc/tuning", onChange: "reboot" }] }],
  });
  const { approval } = exited(3, await operator.apply(tuning)).json;
  await operator.run("apply", "--approve", approval);
  await host.waitForBoot();
  await eventually(async () => (await operator.run("status")).why("tuning")).toMatch(/^AsDeclared/);
});

test("over SSH it sends itself, as plain Node, to a host that has none", async () => {
  const site = new SshSite(lab);
  onTestFinished(() => site.remove());
  const bare = await site.host("bare", { hasNode: false });
  const path = join(scratch, "motd.yaml");
  writeFileSync(
    path,
    JSON.stringify(module("motd", { files: [{ path: "/etc/hello", content: "hello\n" }] })),
  );
  const args = ["apply", "-f", path, "-H", "bare", "--ssh-config", site.config];
  const { code, stderr } = await lab.client(["env", `LIGHTFOOT_NODE_MIRROR=${scratch}`, executable, ...args]);
  expect([code, stderr]).toEqual([0, expect.stringContaining("this computer's Node")]);
  expect(await bare.read("/etc/hello")).toBe("hello\n");
});

test("it carries Node's licence, and takes none of Node's options", async () => {
  expect(await host.run("lightfoot licenses")).toContain("Copyright Node.js contributors");
  const { code, stderr } = await host.lightfoot("--eval", "1");
  expect([code, stderr]).toEqual([2, expect.stringContaining("unknown option")]);
});
