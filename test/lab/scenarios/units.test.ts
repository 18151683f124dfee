import { expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { livedInHost, unitProperty } from "../support/lived-in.ts";
import { exited, expectSettled, succeeded } from "../support/operator.ts";
import { installUnits, SLEEPER } from "../support/systemd.ts";

const site = livedInHost();

const service = (name: string, fields: object, rest = {}) =>
  module(name, { services: [{ name, ...fields }], ...rest });
const app = (unit: string, fields = {}, rest = {}) =>
  service("app", { unit, state: "running", ...fields }, rest);
const property = (unit: string, name?: string) => unitProperty(site.host, unit, name);
const linksTo = (unit: string) => site.host.run(`cd /etc/systemd/system; find . -type l -name ${unit}`);
const jobsIn = (calls: string[]) =>
  calls.filter((call) => /^(daemon-reload|start|stop|restart|reload)/.test(call));

/** A unit that was running before we came. */
async function vendorUnit(name: string, text = SLEEPER) {
  await site.host.write(`/usr/lib/systemd/system/${name}.service`, text);
  await site.host.run(`systemctl daemon-reload; systemctl start ${name}`);
}

test("many units are written, enabled and started with one daemon-reload, and a release leaves none", async () => {
  const { host, operator } = site;
  const names = ["one", "two", "three"];
  const unit = `${SLEEPER}[Install]\nWantedBy=multi-user.target\n`;
  const documents = names.map((name) => service(name, { unit, enabled: true, state: "running" }));
  const calls = await operator.systemctlCalls((spied) => spied.converge(documents));
  expect(jobsIn(calls)).toEqual([
    "daemon-reload",
    "start one.service",
    "start three.service",
    "start two.service",
  ]);
  expect(await host.run("systemctl is-enabled one two three; systemctl is-active one two three")).toBe(
    "enabled\nenabled\nenabled\nactive\nactive\nactive",
  );
  await expectSettled(operator);
  await operator.releaseAll();
  expect(await host.run("systemctl list-units --all --no-legend one.service two.service three.service")).toBe(
    "",
  );
  expect(await linksTo("one.service")).toBe("");
});

test("a drop-in on a vendor's unit, added and removed, is each time one daemon-reload and then one restart", async () => {
  const { host, operator } = site;
  await vendorUnit("vendor");
  const limit = async () =>
    host.run(`awk '/open files/ { print $4 }' /proc/${await property("vendor", "MainPID")}/limits`);
  const usual = await limit();
  const dropins = { limits: "[Service]\nLimitNOFILE=4096\n", nice: "[Service]\nNice=1\n" };
  const adding = await operator.systemctlCalls((spied) => spied.converge(service("vendor", { dropins })));
  expect(await limit()).toBe("4096");
  const removing = await operator.systemctlCalls((spied) => spied.run("release", "vendor"));
  expect(await limit()).toBe(usual);
  for (const calls of [adding, removing])
    expect(jobsIn(calls)).toEqual(["daemon-reload", "restart vendor.service"]);
});

test("so is one that is written as a plain file, for a unit that no module names", async () => {
  await vendorUnit("unnamed");
  const files = [{ path: "/etc/systemd/system/unnamed.service.d/nice.conf", content: "[Service]\nNice=3\n" }];
  const calls = await site.operator.systemctlCalls((spied) => spied.converge(module("plain", { files })));
  expect(jobsIn(calls)).toEqual(["daemon-reload", "restart unnamed.service"]);
});

test("comments, Description and [Install] restart nothing, and the old enablement link goes", async () => {
  const { operator } = site;
  const version = (head: string, target: string) =>
    app(`${head}${SLEEPER}[Install]\nWantedBy=${target}\n`, { enabled: true });
  await operator.converge(version("[Unit]\nDescription=One\n", "a.target"));
  const instance = await property("app");
  const report = await operator.converge(
    version("# Why.\n[Unit]\nDescription = Two\n\n", "b.target"),
    "--allow",
    "none",
  );
  expect(report.json.level).toBe("none");
  expect(await property("app")).toBe(instance);
  expect(await property("app", "Description")).toBe("Two");
  expect(await property("app", "NeedDaemonReload")).toBe("no");
  expect(await linksTo("app.service")).toBe("./b.target.wants/app.service");
});

test("an EnvironmentFile counts as a read, and its comments do not", async () => {
  const { host, operator } = site;
  await host.write("/etc/default/envy", "LEVEL=1\n");
  await vendorUnit("envy", `${SLEEPER}EnvironmentFile=-/etc/default/envy\n`);
  const file = (content: string) => module("env", { files: [{ path: "/etc/default/envy", content }] });
  expect((await operator.converge(file('# How loud.\nLEVEL="1"\n'), "--take")).disruptions).toEqual([]);
  expect((await operator.converge(file("LEVEL=2\n"))).disruptions).toEqual(["restart service:envy.service"]);
  expect(await host.read(`/proc/${await property("envy", "MainPID")}/environ`)).toContain("LEVEL=2\0");
});

test("a running unit is stopped, disabled and masked once it is taken, and given back as it was", async () => {
  const { host, operator } = site;
  await vendorUnit("unwanted", `${SLEEPER}[Install]\nWantedBy=multi-user.target\n`);
  await host.run("systemctl enable unwanted");
  const state = async () =>
    (await host.attempt("systemctl is-enabled unwanted || :; systemctl is-active unwanted")).stdout;
  const off = service("unwanted", { state: "stopped", enabled: false, masked: true });
  expect(exited(3, await operator.apply(off)).states).toEqual({ unwanted: "Held" });
  expect(await state()).toBe("enabled\nactive\n");
  expect(succeeded(await operator.run("take", "unwanted")).disruptions).toEqual([
    "stop service:unwanted.service",
  ]);
  expect(await state()).toBe("masked\ninactive\n");
  expect(await linksTo("unwanted.service")).toBe("./unwanted.service");
  await expectSettled(operator);
  await operator.releaseAll();
  expect(await state()).toBe("enabled\nactive\n");
});

test("a unit whose own file is in /etc cannot be masked", async () => {
  await installUnits(site.host, { "local.service": SLEEPER });
  expect(
    exited(3, await site.operator.apply(service("local", { masked: true }), "--take")).why("local"),
  ).toMatch(/^CannotMask/);
  expect(await site.host.read("/etc/systemd/system/local.service")).toBe(SLEEPER);
});

test("a stop by hand is drift, and a crash is mended", async () => {
  const { host, operator } = site;
  await operator.converge(app(SLEEPER));
  await host.run("systemctl stop app");
  expect(exited(3, await operator.run("apply")).states).toEqual({ app: "Drifted" });
  succeeded(await operator.run("force", "app"));
  await host.run("systemctl kill --signal KILL app; until systemctl is-failed app; do sleep 0.05; done");
  succeeded(await operator.run("apply"));
  expect(await property("app", "ActiveState")).toBe("active");
});

const configured = (name: string, content: string, fields = {}) =>
  service(
    name,
    { reads: [{ path: `/etc/${name}.conf` }], ...fields },
    { files: [{ path: `/etc/${name}.conf`, content }] },
  );

test("a restart that takes a dependent with it is a cutover, and one that is only wanted is left alone", async () => {
  const { operator } = site;
  await vendorUnit("base");
  await vendorUnit("needy", `[Unit]\nRequires=base.service\nAfter=base.service\n${SLEEPER}`);
  await vendorUnit("casual", `[Unit]\nWants=base.service\nAfter=base.service\n${SLEEPER}`);
  const [needy, casual] = [await property("needy"), await property("casual")];
  const waiting = exited(3, await operator.apply(configured("base", "1")));
  expect(waiting.disruptions).toEqual([
    "restart service:base.service",
    "restart service:needy.service itself",
  ]);
  expect(await property("needy")).toBe(needy);
  succeeded(await operator.run("apply", "--approve", waiting.json.approval));
  expect(await property("needy")).not.toBe(needy);
  expect(await property("casual")).toBe(casual);
});

test("a dependent that is due itself restarts once", async () => {
  const { host, operator } = site;
  const counting = "[Service]\nExecStart=/bin/sh -c 'echo %N >>/run/starts; exec sleep infinity'\n";
  const both = (content: string) => [
    configured("lower", content, { unit: counting, state: "running" }),
    configured("upper", content, {
      unit: `[Unit]\nRequires=lower.service\nAfter=lower.service\n${counting}`,
      state: "running",
    }),
  ];
  await operator.converge(both("1"));
  await host.run(": >/run/starts");
  expect((await operator.converge(both("2"))).json.level).toBe("restart");
  expect(await host.run("sort /run/starts")).toBe("lower\nupper");
  await expectSettled(operator);
});

test("a restart that a killed run owed is made by the next, and not by the one after", async () => {
  const { operator } = site;
  await vendorUnit("owed");
  const instance = await property("owed");
  const doomed = await operator.withSystemctl(
    `case "$*" in *" restart "*) kill -KILL $PPID;; *) real "$@";; esac`,
  );
  await doomed.apply(configured("owed", "1"));
  expect(await property("owed")).toBe(instance);
  expect(jobsIn(await operator.systemctlCalls((spied) => spied.run("apply")))).toEqual([
    "restart owed.service",
  ]);
  expect(jobsIn(await operator.systemctlCalls((spied) => spied.run("apply")))).toEqual([]);
});

test("timers, sockets, oneshots and instances of a template are started, and follow their files", async () => {
  const { host, operator } = site;
  const oneshot = "[Service]\nType=oneshot\nExecStart=/bin/true\n";
  const units = (number: number) =>
    module("sorts", {
      services: [
        { name: "tick.service", unit: oneshot },
        { name: "tick.timer", unit: `[Timer]\nOnActiveSec=${number}h\n`, state: "running" },
        { name: "door.service", unit: SLEEPER },
        { name: "door.socket", unit: `[Socket]\nListenStream=809${number}\n`, state: "running" },
        { name: "setup.service", unit: oneshot, state: "running" },
        { name: "worker@.service", unit: `${SLEEPER}Nice=${number}\n` },
        { name: "worker@a.service", state: "running" },
      ],
    });
  await operator.converge(units(1));
  await expectSettled(operator);
  expect((await operator.converge(units(2))).disruptions).toEqual(
    ["door.socket", "tick.timer", "worker@a.service"].map((name) => `restart service:${name}`),
  );
  expect(await host.run("ss -Hltn sport = :8092")).toContain("8092");
  await expectSettled(operator);
});

test("a no-op asks systemd the same, whether of one unit or of a hundred", async () => {
  const { host, operator } = site;
  const names = Array.from({ length: 100 }, (_, index) => `many${index}.service`);
  await installUnits(host, Object.fromEntries(names.map((name) => [name, SLEEPER])));
  await host.run(["systemctl", "start", ...names]);
  for (const count of [1, 100]) {
    const services = names.slice(0, count).map((name) => ({ name, unit: SLEEPER, state: "running" }));
    const many = module("many", {
      services,
      containers: [{ name: "their-always", image: "lab.test/busybox:1" }],
    });
    await operator.converge(many);
    expect(await operator.systemctlCalls((spied) => spied.converge(many))).toEqual([
      expect.stringMatching(/^show /),
    ]);
  }
});
