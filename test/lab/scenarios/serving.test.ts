// Whether what runs serves, and with which files, on real systemd and Docker.
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { type Host, type Lab, startLab } from "../support/lab.ts";
import { containerField, idleContainer, IMAGE, unitProperty } from "../support/lived-in.ts";
import { exited, Operator, succeeded } from "../support/operator.ts";
import { waitUntil } from "../support/processes.ts";
import { installUnits, SLEEPER } from "../support/systemd.ts";

let lab: Lab;
let host: Host;
let operator: Operator;
beforeAll(async () => {
  lab = await startLab();
  host = await lab.host();
  operator = new Operator(host);
  await host.importBusybox(IMAGE);
});
afterEach(() => operator.releaseAll());
afterAll(() => lab.stop());

/** A service that was running before we came. It copies its file to /run when it starts. */
async function theirService(name: string, more = "") {
  await host.write(`/etc/${name}.conf`, "1\n");
  const load = `/bin/cp /etc/${name}.conf /run/${name}.loaded`;
  await installUnits(host, {
    [`${name}.service`]: `${SLEEPER}ExecStartPre=${load}\nExecReload=${load}\n${more}`,
  });
  await host.run(["systemctl", "start", name]);
}
const loadedBy = async (name: string) => (await host.read(`/run/${name}.loaded`)).trim();
const declaring = (name: string, content?: string, onChange = "restart") =>
  module(name, {
    services: [{ name, reads: [{ path: `/etc/${name}.conf`, onChange }] }],
    files: content ? [{ path: `/etc/${name}.conf`, content }] : [],
  });
const staleIn = ({ json }) => json.stale?.map(({ target, kind, paths }) => `${target} ${kind} ${paths}`);

test("what is paused, unhealthy, crashing or failing its check is not Ready", async () => {
  const healthcheck = { test: ["CMD", "test", "!", "-e", "/ill"], interval: "200ms", retries: 1 };
  const crashing = {
    restart: "always",
    command: ["sh", "-c", "while test ! -e /ill; do sleep 0.1; done; exit 3"],
  };
  const container = (name: string, more = {}) => module(name, { containers: [idleContainer(name, more)] });
  const looping = `[Service]\nExecStart=/bin/sleep infinity\nRestart=always\nRestartSec=1h\n`;
  await operator.converge([
    container("paused"),
    container("sick", { healthcheck }),
    container("crashing", crashing),
    container("fine"),
    module("looping", { services: [{ name: "looping", unit: looping, state: "running" }] }),
    module("web", { services: [{ name: "nginx", health: { http: "http://127.0.0.1/", timeout: "1s" } }] }),
  ]);
  succeeded(await operator.run("status"));
  await host.run(`docker pause paused; docker exec sick touch /ill; docker exec -d crashing touch /ill
    systemctl kill --signal KILL looping; chmod 0 /var/www/html`);
  await waitUntil(
    "Docker calls it unhealthy",
    async () => (await containerField(host, "sick", ".State.Health.Status")) === "unhealthy",
  );

  // Between two crashes it runs for a moment.
  let status;
  await waitUntil(
    "it is seen to crash",
    async () => (status = await operator.run("status")).states.crashing === "Failed",
    60_000,
  );
  expect(
    Object.keys(status.states)
      .toSorted()
      .map((name) => exited(1, status).why(name)),
  ).toEqual([
    "Unhealthy: container crashing exited 3, and Docker keeps starting it again",
    "AsDeclared: as declared",
    "Unhealthy: looping.service failed (signal), and systemd keeps starting it again",
    "Unhealthy: container paused is paused",
    "Unhealthy: container sick is unhealthy, by Docker's check",
    expect.stringMatching(/^Unhealthy: nginx.service was not healthy: .*40[34]/),
  ]);
  expect(exited(1, await operator.run("apply")).why("paused")).toBe("Unhealthy: container paused is paused");
  expect(await containerField(host, "paused", ".State.Status")).toBe("paused");
  await host.run("docker unpause paused; chmod 755 /var/www/html");
  expect((await operator.run("status")).states).toMatchObject({ paused: "Ready", web: "Ready" });
});

test("a replaced program, library or script is named until its service restarts", async () => {
  await host.run(`mkdir -p /opt/lib; cp /bin/sleep /opt/nap; cp /usr/lib/*/libz.so.1 /opt/lib/
    printf '#!/bin/sh\\nsleep infinity\\n' > /opt/script; chmod +x /opt/script`);
  const units = {
    program: "ExecStart=/bin/sh -c '/opt/nap infinity; true'",
    library: "ExecStart=/bin/sleep infinity\nEnvironment=LD_PRELOAD=/opt/lib/libz.so.1",
    script: "ExecStart=/opt/script",
    untouched: "ExecStart=/bin/sleep infinity",
  };
  const services = Object.entries(units).map(([name, text]) => ({
    name,
    unit: `[Service]\n${text}\n`,
    state: "running",
  }));
  await operator.converge(module("all", { services }));
  expect(staleIn(await operator.run("status"))).toBeUndefined();
  await host.run("for f in /opt/nap /opt/lib/libz.so.1 /opt/script; do cp $f $f.new; mv $f.new $f; done");
  const status = succeeded(await operator.run("status"));
  expect(staleIn(status).toSorted()).toEqual([
    "service:library.service binaries /opt/lib/libz.so.1",
    "service:program.service binaries /opt/nap",
    "service:script.service binaries /opt/script",
  ]);
  expect((await host.lightfoot("status")).stdout).toContain(
    "program.service runs on an older /opt/nap, which has since been replaced",
  );
  await host.run("systemctl restart program library script");
  expect(staleIn(await operator.run("status"))).toBeUndefined();
});

test("a hand edit that is then declared is loaded, unless the person has had it loaded", async () => {
  const reactions = { forgot: "restart", restarted: "restart", reloaded: "reload", touched: "restart" };
  const names = Object.keys(reactions);
  for (const name of names) await theirService(name);
  const all = (content) =>
    names.map((name) => declaring(name, name === "touched" ? "1\n" : content, reactions[name]));
  expect((await operator.converge(all("1\n"))).disruptions).toEqual([]);
  await host.run(`for n in forgot restarted reloaded; do echo 2 > /etc/$n.conf; done; touch /etc/touched.conf
    systemctl restart restarted; systemctl reload reloaded`);
  expect(staleIn(await operator.run("status"))).toEqual(["service:forgot.service files /etc/forgot.conf"]);
  expect((await operator.converge(all("2\n"))).disruptions).toEqual(["restart service:forgot.service"]);
  expect(await loadedBy("forgot")).toBe("2");
});

test("a unit that was edited by hand and is then declared is read again before its restart", async () => {
  const unit = (nice: number) => `${SLEEPER}Nice=${nice}\n`;
  const declared = (nice: number) =>
    module("nice", { services: [{ name: "nice", unit: unit(nice), state: "running" }] });
  await operator.converge(declared(1));
  await host.write("/etc/systemd/system/nice.service", unit(2));
  expect((await operator.converge(declared(2))).disruptions).toEqual(["restart service:nice.service"]);
  const stat = await host.read(`/proc/${await unitProperty(host, "nice", "MainPID")}/stat`);
  expect(stat.split(" ")[18]).toBe("2");
});

test("a file that is newer than a service which we meet for the first time waits for an approval", async () => {
  await theirService("met");
  await host.write("/etc/met.conf", "2\n");
  await operator.converge(declaring("met"));
  expect((await operator.run("status")).json.stale).toMatchObject([
    { target: "service:met.service", certain: false },
  ]);
  const waiting = exited(3, await operator.apply(declaring("met", "2\n")));
  expect([waiting.states.met, await loadedBy("met")]).toEqual(["AwaitingApproval", "1"]);
  succeeded(await operator.run("apply", "--approve", waiting.json.approval));
  expect(await loadedBy("met")).toBe("2");
});

test("a command's write reaches a unit, a container and a known program, and a log that is open does not", async () => {
  await host.run("mkdir -p /srv/site /srv/data /srv/logs");
  await theirService("app");
  await theirService("self");
  await theirService("logger", "StandardOutput=append:/srv/logs/out\n");
  const site = idleContainer("site", { volumes: ["/srv/site:/site"], reads: [{ path: "/srv/site" }] });
  const readers = [
    declaring("app"),
    declaring("self"),
    module("logger", { services: [{ name: "logger", reads: [{ path: "/srv/logs" }] }] }),
    module("containers", { containers: [site, idleContainer("db", { volumes: ["/srv/data:/data"] })] }),
  ];
  await operator.converge(readers);
  const script = `echo 2 | tee /etc/app.conf /etc/self.conf /srv/site/page /srv/data/row; echo line >> /srv/logs/out
    echo 'server { listen 8074; return 200 written; }' > /etc/nginx/conf.d/written.conf; systemctl restart self`;
  const report = await operator.converge(
    module("writer", { commands: [{ name: "write", run: ["sh", "-c", script] }] }),
  );
  expect(report.disruptions).toEqual([
    "reload service:nginx.service",
    "restart container:site",
    "restart service:app.service",
  ]);
  expect([await loadedBy("app"), await loadedBy("self")]).toEqual(["2", "2"]);
  expect(await host.run("busybox wget -qO- http://127.0.0.1:8074/")).toBe("written");
});
