// No module here declares a service or a read: Lightfoot knows what each program needs.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { livedInHost, pids, unitProperty } from "../support/lived-in.ts";
import { exited, expectSettled, succeeded } from "../support/operator.ts";

const site = livedInHost();

const SSHD_CONFIG = "/etc/ssh/sshd_config";
const sshd = (set: object) => module("ssh", { edits: [{ path: SSHD_CONFIG, set }] });
const file = (path: string, content: string, more = {}) =>
  module("file", { files: [{ path, content }], ...more });
const instanceOf = (unit: string) => unitProperty(site.host, unit);

/** As sshd itself reads its files. */
async function sshdSetting(key: string, user = "root") {
  const all = await site.host.run(["sshd", "-T", "-C", `user=${user},host=lab,addr=10.77.0.1`]);
  return new RegExp(`^${key} (.*)$`, "m").exec(all)?.[1];
}

test("a global key of sshd goes above the Match block, and is a reload", async () => {
  const { host, operator } = site;
  const stock = await host.read(SSHD_CONFIG);
  const theirs = `${stock}Match User nobody\n  PasswordAuthentication yes\n`;
  await host.write(SSHD_CONFIG, theirs);
  const instance = await instanceOf("ssh");
  const report = await operator.converge(sshd({ PasswordAuthentication: "no" }));
  expect(report.disruptions).toEqual(["reload service:ssh.service"]);
  expect(await sshdSetting("passwordauthentication")).toBe("no");
  expect(await sshdSetting("passwordauthentication", "nobody")).toBe("yes");
  expect(await instanceOf("ssh")).toBe(instance);
  await operator.releaseAll();
  expect(await host.read(SSHD_CONFIG)).toBe(theirs);
  await host.write(SSHD_CONFIG, stock);
});

test("a key that an included file overrules is never called Ready", async () => {
  const { host, operator } = site;
  const included = "/etc/ssh/sshd_config.d/50-cloud.conf";
  await host.write(included, "passwordauthentication yes\n");
  const report = await operator.apply(sshd({ PasswordAuthentication: "no" }));
  expect(await sshdSetting("passwordauthentication")).toBe("yes");
  expect(exited(3, report).why("ssh")).toMatch(/shadowed by .*50-cloud\.conf/);
  await host.run(["rm", included]);
  succeeded(await operator.run("apply"));
  expect(await sshdSetting("passwordauthentication")).toBe("no");
});

test("a value that sshd refuses is taken back, and logins go on", async () => {
  const { lab, host, operator } = site;
  const before = await host.read(SSHD_CONFIG);
  const report = await operator.apply(sshd({ MaxAuthTries: "plenty" }));
  expect(exited(1, report).why("ssh")).toMatch(/^ValidateFailed: [^]*integer value/);
  expect(await host.read(SSHD_CONFIG)).toBe(before);
  expect((await lab.ssh(host, "echo in")).stdout).toBe("in\n");
});

test("a change that restarts sshd is finished over the very connection that it came by", async () => {
  const { lab, host, operator } = site;
  const instance = await instanceOf("ssh");
  const dropins = { nice: "[Service]\nNice=2\nKillMode=control-group\n" };
  await host.write("/root/ssh.json", JSON.stringify(module("ssh", { services: [{ name: "ssh", dropins }] })));
  await lab.ssh(host, "lightfoot apply -f /root/ssh.json");
  expect((await operator.run("apply")).states).toEqual({ ssh: "Ready" });
  expect(await instanceOf("ssh")).not.toBe(instance);
  await expectSettled(operator);
  expect((await lab.ssh(host, "nice")).stdout).toBe("2\n");
});

test("nginx is reloaded for a site that is enabled, and not for one that is only available", async () => {
  const { host, operator } = site;
  const path = "/etc/nginx/sites-available/shop";
  const server = (text: string) => `server { listen 8083; return 200 ${text}; }\n`;
  const links = [{ path: "/etc/nginx/sites-enabled/shop", target: path }];
  const instance = await instanceOf("nginx");
  expect((await operator.converge(file(path, server("one")))).disruptions).toEqual([]);
  for (const text of ["one", "two"]) {
    const report = await operator.converge(file(path, server(text), { links }));
    expect(report.disruptions).toEqual(["reload service:nginx.service"]);
    // The old workers take connections for a moment after the new ones have started.
    await expect.poll(() => host.run("curl -fsS http://127.0.0.1:8083/"), { timeout: 20_000 }).toBe(text);
  }
  expect(await instanceOf("nginx")).toBe(instance);
});

test.for([
  ["none", []],
  ["restart", ["restart service:nginx.service"]],
] as const)("a read of one's own with onChange: %s overrides what is known", async ([onChange, expected]) => {
  const path = "/etc/nginx/conf.d/own.conf";
  const services = [{ name: "nginx", reads: [{ path, onChange }] }];
  const report = await site.operator.converge(file(path, "server { listen 8084; }\n", { services }));
  expect(report.disruptions).toEqual(expected);
});

test("journald is restarted for a key, and not for a comment", async () => {
  const { host, operator } = site;
  const path = "/etc/systemd/journald.conf.d/size.conf";
  const [instance, containers] = [await instanceOf("systemd-journald"), await pids(host)];
  const report = await operator.converge(file(path, "[Journal]\nRuntimeMaxUse=32M\n"));
  expect(report.disruptions).toEqual(["restart service:systemd-journald.service"]);
  expect(await instanceOf("systemd-journald")).not.toBe(instance);
  const commented = await operator.converge(file(path, "# Small.\n[Journal]\nRuntimeMaxUse = 32M\n"));
  expect(commented.disruptions).toEqual([]);
  expect(await pids(host)).toEqual(containers);
});

test("containerd is restarted for its configuration, which no container notices", async () => {
  const { host, operator } = site;
  const edit = (set: object) =>
    module("containerd", { edits: [{ path: "/etc/containerd/config.toml", set }] });
  const [instance, containers] = [await instanceOf("containerd"), await pids(host)];
  const refused = await operator.apply(edit({ oom_score: "high" }));
  expect(exited(1, refused).why("containerd")).toMatch(/^ValidateFailed/);
  expect(await instanceOf("containerd")).toBe(instance);
  const report = await operator.converge(edit({ debug: { level: "warn" } }));
  expect(report.disruptions).toEqual(["restart service:containerd.service"]);
  expect(await instanceOf("containerd")).not.toBe(instance);
  expect(await pids(host)).toEqual(containers);
});

test("chrony takes a new source with no restart, and is restarted for a setting", async () => {
  const { host, operator } = site;
  // With -x it leaves the clock alone, which the host shares with the machine.
  await host.write(
    "/etc/chrony/chrony.conf",
    "confdir /etc/chrony/conf.d\nsourcedir /etc/chrony/sources.d\n",
  );
  await host.write(
    "/etc/systemd/system/chronyd.service",
    "[Service]\nType=forking\nExecStart=/usr/sbin/chronyd -x\n",
  );
  await host.run("systemctl daemon-reload; systemctl start chronyd");
  const instance = await instanceOf("chronyd");
  const source = await operator.converge(file("/etc/chrony/sources.d/lab.sources", "server 10.77.0.1\n"));
  expect(source.disruptions).toEqual(["reload service:chronyd.service"]);
  expect(await host.run("chronyc -n sources")).toContain("10.77.0.1");
  expect(await instanceOf("chronyd")).toBe(instance);
  await operator.releaseAll();
  const setting = await operator.converge(file("/etc/chrony/conf.d/lab.conf", "local stratum 9\n"));
  expect(setting.disruptions).toEqual(["restart service:chronyd.service"]);
  expect(await host.run("chronyc tracking")).toMatch(/Stratum\s*: 9/);
});

test("systemd takes its own settings with a daemon-reload, and nothing restarts", async () => {
  const { host, operator } = site;
  const report = await operator.converge(
    file("/etc/systemd/system.conf.d/stop.conf", "[Manager]\nDefaultTimeoutStopSec=47s\n"),
  );
  expect(report.disruptions).toEqual([]);
  expect(await host.run("systemctl show --value --property DefaultTimeoutStopUSec")).toBe("47s");
});

test("the example of a web server serves TLS that its own CA vouches for", async () => {
  const { host, operator } = site;
  const report = await operator.converge(readFileSync("examples/web-server.yaml", "utf8"), "--strict");
  expect(report.disruptions).toEqual(["reload service:nginx.service", "reload service:ssh.service"]);
  await host.run("lightfoot secret get ca ca.crt >/root/ca.crt");
  expect(await host.run("curl -fsS --cacert /root/ca.crt https://localhost:8443/")).toBe("hello");
  expect(await sshdSetting("passwordauthentication")).toBe("no");
});
