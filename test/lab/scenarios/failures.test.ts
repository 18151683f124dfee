import { expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { DAEMON_JSON } from "../support/docker.ts";
import {
  daemonEdit,
  daemonField,
  idleContainer,
  containerField,
  livedInHost,
  pids,
  THEIR_DAEMON_JSON,
  THEIR_SURVIVORS,
  unitProperty,
} from "../support/lived-in.ts";
import { exited, type Report } from "../support/operator.ts";

const site = livedInHost();

/** The module failed in these words, its undoing went well, and `status` says the same. */
async function expectFailed(report: Report, name: string, words: RegExp) {
  for (const each of [report, await site.operator.run("status")]) {
    expect(exited(1, each).states[name]).toBe("Failed");
    expect(each.why(name)).toMatch(words);
    expect(each.why(name)).not.toContain("went wrong too");
  }
}

const page = (port: number) =>
  site.host.run(`curl -fsS --retry 20 --retry-connrefused --retry-delay 1 http://127.0.0.1:${port}/`);

test.for([
  [
    "a key that it does not know",
    { "log-drivr": "local" },
    /don't match any configuration option: log-drivr/,
  ],
  ["a value that a reload refuses", { "registry-mirrors": ["no scheme"] }, /invalid mirror/],
] as const)("a daemon.json with %s is taken back, and stops nothing", async ([, set, words]) => {
  const { host, operator } = site;
  const before = await pids(host);
  await expectFailed(
    await operator.apply(module("docker", daemonEdit(set)), "--allow", "cutover"),
    "docker",
    words,
  );
  expect(await host.read(DAEMON_JSON)).toBe(THEIR_DAEMON_JSON);
  expect(await pids(host)).toEqual(before);
});

test("a daemon.json that Docker rejects only at its start ends with Docker and its containers back", async () => {
  const { host, operator } = site;
  const broken = module("docker", daemonEdit({ "storage-driver": "no-such-driver", debug: true }));
  await expectFailed(
    await operator.apply(broken, "--allow", "cutover"),
    "docker",
    /error initializing graphdriver/,
  );
  expect(await host.read(DAEMON_JSON)).toBe(THEIR_DAEMON_JSON);
  expect(await unitProperty(host, "docker", "ActiveState")).toBe("active");
  expect(await daemonField(host, ".Debug")).toBe("false");
  expect(Object.keys(await pids(host)).toSorted()).toEqual(THEIR_SURVIVORS);
});

test("a key that the unit also passes as a flag is refused in the plan", async () => {
  const { host, operator } = site;
  const before = await pids(host);
  const clashing = module("docker", daemonEdit({ hosts: ["unix:///run/d.sock"] }));
  expect((await operator.plan(clashing)).why("docker")).toMatch(/^FlagClash: .* also passes -H/);
  exited(3, await operator.apply(clashing, "--allow", "cutover"));
  expect(await host.read(DAEMON_JSON)).toBe(THEIR_DAEMON_JSON);
  expect(await pids(host)).toEqual(before);
});

const nginxSite = (body: string) =>
  module("site", { files: [{ path: "/etc/nginx/conf.d/site.conf", content: `server { ${body} }\n` }] });

test.for([
  ["that does not parse", "listen 8081; retrun 200 two;", /^ValidateFailed: [^]*unknown directive "retrun"/],
  ["whose port is in use", "listen 22; return 200 two;", /^ReloadFailed: [^]*Address already in use/],
] as const)("a site %s leaves nginx serving the old one", async ([, body, words]) => {
  const { host, operator } = site;
  const good = nginxSite("listen 8081; return 200 one;");
  await operator.converge(good);
  const instance = await unitProperty(host, "nginx");
  await expectFailed(await operator.apply(nginxSite(body)), "site", words);
  expect(await host.read("/etc/nginx/conf.d/site.conf")).toBe(good.spec.files[0].content);
  expect(await page(8081)).toBe("one");
  expect(await unitProperty(host, "nginx")).toBe(instance);
});

const SERVES = "mkdir -p /run/app; echo one >/run/app/index.html; exec busybox httpd -f -p 8082 -h /run/app";
const DIES = "sleep 0.2; echo 'app: no such database' >&2; exit 1";

const app = (script: string, restart = "no", more = {}) =>
  module("app", {
    files: [{ path: "/etc/app/run.sh", content: script }],
    services: [
      {
        name: "app",
        unit: `[Unit]\nStartLimitBurst=2\n[Service]\nExecStart=/bin/sh /etc/app/run.sh\nRestart=${restart}\n`,
        state: "running",
        reads: [{ path: "/etc/app/run.sh" }],
        ...more,
      },
    ],
  });

test.for(["no", "always"])(
  "a service that dies after 200 ms, with Restart=%s, runs again as it was",
  async (restart) => {
    const { host, operator } = site;
    await operator.converge(app(SERVES, restart));
    await expectFailed(await operator.apply(app(DIES, restart)), "app", /app: no such database/);
    expect(await host.read("/etc/app/run.sh")).toBe(SERVES);
    expect(await page(8082)).toBe("one");
  },
);

test("a new service that dies leaves nothing behind", async () => {
  const { host, operator } = site;
  await expectFailed(await operator.apply(app(DIES, "always")), "app", /app: no such database/);
  expect(await host.exists("/etc/app")).toBe(false);
  expect(await host.run("systemctl list-units --all --no-legend app.service")).toBe("");
});

test("a new service that others start, and that then fails its validation, is stopped", async () => {
  const { host, operator } = site;
  const validate = ["sh", "-c", "systemctl start app.service; exit 1"];
  await expectFailed(await operator.apply(app(SERVES, "no", { validate })), "app", /validate command/);
  expect(await host.run("systemctl list-units --all --no-legend app.service")).toBe("");
});

test.for(["mended", "released"])(
  "a new service that fails is not stopped from under others, and can be %s",
  async (next) => {
    const { host, operator } = site;
    const startGuest = "systemd-run --unit=guest -p Requires=app.service sleep infinity; exit 1";
    const health = { command: ["sh", "-c", startGuest], timeout: "1s" };
    const report = exited(1, await operator.apply(app(SERVES, "no", { health })));
    expect(report.why("app")).toContain(
      "app.service is left running, since to stop it would now also stop guest.service",
    );
    expect(await host.run("systemctl is-active guest.service")).toBe("active");
    if (next === "mended") await operator.converge(app(SERVES.replace("one", "two")), "--allow", "cutover");
    else exited(0, await operator.run("release", "app"));
    expect(await page(8082)).toBe(next === "mended" ? "two" : "one");
    await host.run("systemctl stop guest.service app.service");
  },
);

test("an undo does not restart a service from under what the plan did not name, and owes the restart", async () => {
  const { host, operator } = site;
  await operator.converge(app(SERVES, "no"));
  const startGuest = "systemd-run --unit=guest -p Requires=app.service sleep infinity; exit 1";
  const health = { command: ["sh", "-c", startGuest], timeout: "1s" };
  const report = exited(1, await operator.apply(app(SERVES.replace("one", "two"), "no", { health })));
  expect(report.why("app")).toContain("since to restart it would now also stop guest.service");
  expect([await host.read("/etc/app/run.sh"), await page(8082)]).toEqual([SERVES, "two"]);
  expect((await operator.converge(app(SERVES, "no"), "--allow", "cutover")).disruptions).toEqual([
    "restart service:app.service",
    "restart service:guest.service itself",
  ]);
  expect(await page(8082)).toBe("one");
  await host.run("systemctl stop guest.service");
});

test("a service that runs and is not healthy is taken back", async () => {
  const { operator } = site;
  const health = (timeout: string) => ({ health: { http: "http://127.0.0.1:8082/", timeout } });
  await operator.converge(app(SERVES, "no", health("60s")));
  await expectFailed(
    await operator.apply(app("exec sleep infinity", "no", health("1s"))),
    "app",
    /^HealthFailed/,
  );
  expect(await page(8082)).toBe("one");
});

test("a container that dies gives way to the one that it replaced", async () => {
  const { host, operator } = site;
  const web = (more = {}) =>
    module("web", { containers: [idleContainer("web", { restart: "always", ...more })] });
  await operator.converge(web());
  const state = () =>
    containerField(host, "web", ".Id}} {{.State.Running}} {{.HostConfig.RestartPolicy.Name");
  const before = await state();
  await expectFailed(
    await operator.apply(web({ command: ["sh", "-c", DIES] })),
    "web",
    /app: no such database/,
  );
  expect(await state()).toBe(before);
  expect(await host.run("docker ps --all --format '{{.Names}}' --filter name=web")).toBe("web");
});

test("modules that restart Docker together are undone together, and another goes on", async () => {
  const { host, operator } = site;
  const report = await operator.apply(
    [
      module("good", daemonEdit({ "log-driver": "local" })),
      module("bad", daemonEdit({ "no-such-key": 1 })),
      module("motd", { files: [{ path: "/etc/motd.d/lab", content: "hello\n" }] }),
    ],
    "--allow",
    "cutover",
  );
  expect(exited(1, report).states).toEqual({ bad: "Failed", good: "Failed", motd: "Ready" });
  expect(await host.read(DAEMON_JSON)).toBe(THEIR_DAEMON_JSON);
});

test("a container's failed release is not deployed again by an apply of something else", async () => {
  const { host, operator } = site;
  const web = (more = {}) => module("web", { containers: [idleContainer("web", more)] });
  await operator.converge(web());
  exited(1, await operator.apply(web({ command: ["false"] })));
  const before = await pids(host);
  const report = await operator.apply(
    module("motd", { files: [{ path: "/etc/unrelated", content: "hi\n" }] }),
  );
  expect(report.states).toEqual({ motd: "Ready", web: "Failed" });
  expect(await pids(host)).toEqual(before);
  expect((await operator.run("plan")).why("web")).toMatch(/failed before .*exited 1/);
});

/** As a real one does, it exits 0 whatever becomes of the daemon. systemd learns of `reload` from the usage. */
const INIT_SCRIPT = `#!/bin/sh
start() { sh /etc/oldie.conf >/dev/null 2>&1 & echo $! >/run/oldie.pid; }
stop() { while kill "$(cat /run/oldie.pid)" 2>/dev/null; do sleep 0.1; done; }
case $1 in start) start ;; stop) stop ;; reload) stop; start ;; *) echo "Usage: $0 {start|stop|reload}" ;; esac
`;
const OLDIE = "exec busybox httpd -f -p 8083 -h /srv/oldie\n";

async function startOldie() {
  await site.host.write("/etc/init.d/oldie", INIT_SCRIPT, 0o755);
  await site.host.write("/etc/oldie.conf", OLDIE);
  await site.host.write("/srv/oldie/index.html", "old");
  await site.host.run("systemctl daemon-reload; systemctl restart oldie");
}

const oldie = (content: string, onChange: string, more = {}) =>
  module("oldie", {
    onFound: "take",
    files: [{ path: "/etc/oldie.conf", content }],
    services: [{ name: "oldie", reads: [{ path: "/etc/oldie.conf", onChange }], ...more }],
  });

test.for(["restart", "reload"])(
  "an init script's daemon that dies of a %s serves again, also if the run is killed",
  async (verb) => {
    await startOldie();
    const killer = await site.operator.withSystemctl(
      `real "$@"; code=$?; case "$*" in *" ${verb} -- oldie"*) kill -9 $PPID ;; esac; exit $code`,
    );
    expect((await killer.apply(oldie("exit 1\n", verb))).json).toBeUndefined();
    await expectFailed(await site.operator.run("resume"), "oldie", /^NotRunning: .*no process left/);
    expect([await site.host.read("/etc/oldie.conf"), await page(8083)]).toEqual([OLDIE, "old"]);
  },
);

test("status misses an init script's daemon, and an init script that never had one is fine", async () => {
  const { host, operator } = site;
  await startOldie();
  await host.run("systemctl stop oldie");
  await operator.converge(oldie(OLDIE, "restart", { state: "running" }));
  await host.run("/etc/init.d/oldie stop");
  await expect
    .poll(async () => (await operator.run("status")).why("oldie"), { timeout: 30_000 })
    .toMatch(/^Unhealthy: .*no process left/);
  await host.run("systemctl stop oldie");
  await operator.releaseAll();

  await host.write("/etc/oldie.conf", "true\n");
  await host.run("systemctl start oldie");
  await expect.poll(() => unitProperty(host, "oldie", "SubState"), { timeout: 30_000 }).toBe("exited");
  await operator.converge(oldie("true again\n", "restart"));
  exited(0, await operator.run("status"));
});

test("a reload that nothing can confirm says so, in the plan and in the result", async () => {
  const { operator } = site;
  await startOldie();
  const changed = (more = {}) => oldie(`# Changed\n${OLDIE}`, "reload", more);
  const warnings = [expect.stringMatching(/reload of oldie.service cannot be confirmed.*validate or health/)];
  expect((await operator.plan(changed({ validate: ["true"] }))).json.warnings).toEqual([]);
  expect((await operator.plan(changed())).json.warnings).toEqual(warnings);
  expect((await operator.converge(changed())).json.warnings).toEqual(warnings);
});
