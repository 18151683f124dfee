// What Lightfoot relies on systemd to do.
import { afterAll, beforeAll, expect, test } from "vitest";
import { unitBlast } from "../../../src/machine/primitives/service/units/blast.ts";
import { type Host, type Lab, startLab, waitUntil } from "../support/lab.ts";
import { askSystemd, installUnits, SLEEPER, untilIdle } from "../support/systemd.ts";

let lab: Lab;
let host: Host;

const scripted = (name: string, settings = "") =>
  `[Service]\nExecStart=/bin/sh /srv/${name}.sh\n${settings}\n`;
const withUnit = (settings: string) => `[Unit]\n${settings}\n${SLEEPER}`;

beforeAll(async () => {
  lab = await startLab();
  host = await lab.host();
  await installUnits(host, {
    "app.service": `${SLEEPER}ExecReload=/bin/true\n`,
    "loop.service": `[Unit]\nStartLimitBurst=2\nStartLimitIntervalSec=1h\n${scripted("loop", "Restart=always")}`,
    "healthy.service": withUnit("StartLimitBurst=2\nStartLimitIntervalSec=1h"),
    "talk.service": scripted("talk"),
    "retry.service": scripted("retry", "Restart=always"),
    "lost.service": "[Service]\nExecStart=/usr/bin/lost\n",
    "empty.service": "",
    "base.service": SLEEPER,
    "keeper.service": withUnit("Upholds=kept.service"),
    "kept.service": withUnit("PartOf=base.service\nOnSuccess=mourner.service"),
    "mourner.service": SLEEPER,
    "needy.service": withUnit("Requires=base.service gone.service"),
    "door.socket": "[Unit]\nPartOf=base.service\n[Socket]\nListenStream=/run/door.sock\n",
    "door.service": SLEEPER,
  });
});
afterAll(() => lab.stop());

const property = (name: string, key: string) => host.run(["systemctl", "show", "-P", key, name]);
const untilFailed = (name: string) =>
  waitUntil(`${name} fails`, async () => (await property(name, "ActiveState")) === "failed");
const lastWords = (name: string) => askSystemd(host, `systemd.lastWords("${name}")`);

async function blastOf(name: string, action: "stop" | "restart") {
  const disruptions = unitBlast(await askSystemd(host, `systemd.survey(["${name}"])`), name, action);
  return Object.fromEntries(
    disruptions.map(({ target, returns }) => [target.slice("service:".length), returns]),
  );
}

test("the InvocationID outlasts a reload and a daemon-reload, but not a restart", async () => {
  await host.run("systemctl start app");
  const first = await property("app", "InvocationID");
  await host.run("systemctl reload app; systemctl daemon-reload; systemctl start app");
  expect(await property("app", "InvocationID")).toBe(first);
  await host.run("systemctl restart app");
  expect(await property("app", "InvocationID")).not.toBe(first);
});

test("a restart uses the old definition until a daemon-reload, which itself restarts nothing", async () => {
  const limit = async () =>
    host.run(`prlimit --pid ${await property("app", "MainPID")} --nofile -o SOFT --noheadings`);
  await host.run("systemctl start app");
  await host.write("/etc/systemd/system/app.service.d/limit.conf", "[Service]\nLimitNOFILE=777\n");
  await host.run("systemctl restart app");
  expect(await limit()).not.toBe("777");
  await askSystemd(host, "systemd.daemonReload()");
  expect(await limit()).not.toBe("777");
  await host.run("systemctl restart app");
  expect(await limit()).toBe("777");
  await host.run("rm /etc/systemd/system/app.service.d/limit.conf");
  expect(await property("app", "NeedDaemonReload")).toBe("yes");
});

test("a service that dies at once starts with exit 0, and its repair is refused until reset-failed", async () => {
  await host.write("/srv/loop.sh", "sleep 0.2; exit 1");
  expect((await host.attempt("systemctl start loop")).code).toBe(0);
  await untilFailed("loop");
  await host.write("/srv/loop.sh", "exec sleep infinity");
  expect((await host.attempt("systemctl restart loop")).code).toBe(1);
  await askSystemd(host, `systemd.resetFailed(["loop.service"])`);
  await host.run("systemctl restart loop");
  expect(await property("loop", "SubState")).toBe("running");
});

test("healthy restarts count towards the start limit, and reset-failed clears the count of a running unit", async () => {
  await host.run("for _ in 1 2 3 4; do systemctl restart healthy; systemctl reset-failed healthy; done");
  await host.run("systemctl restart healthy; systemctl restart healthy");
  expect((await host.attempt("systemctl restart healthy")).code).toBe(1);
  expect(await property("healthy", "Result")).toBe("start-limit-hit");
  expect(await property("healthy", "MainPID")).toBe("0");
});

test("an empty unit file is a masked unit, and a file in /etc cannot be masked", async () => {
  expect(await property("empty", "LoadState")).toBe("masked");
  expect((await host.attempt("systemctl mask app")).stderr).toContain("already exists");
});

test("last words are the program's own, from its latest run only", async () => {
  await host.write("/srv/talk.sh", "echo all is well; exec sleep infinity");
  await host.run("systemctl start talk");
  await waitUntil("it has spoken", async () => (await lastWords("talk.service")) === "all is well");
  await host.write("/srv/talk.sh", String.raw`echo reading; printf '\033[31mbad port\033[0m\n' >&2; exit 1`);
  await host.run("systemctl restart talk");
  await untilFailed("talk");
  expect(await lastWords("talk.service")).toBe("reading\nbad port");
});

test("in a crash loop, last words are those of the last try that ended", async () => {
  await host.write(
    "/srv/retry.sh",
    "if mkdir /run/tried 2>/dev/null; then echo no database; exit 1; fi; exec sleep infinity",
  );
  await host.run("systemctl start retry");
  await waitUntil(
    "it is tried again",
    async () =>
      Number(await property("retry", "MainPID")) > 0 && (await property("retry", "NRestarts")) === "1",
  );
  expect(await lastWords("retry.service")).toBe("no database");
});

test("a program that cannot start has systemd's words, and a unit that never ran has none", async () => {
  await host.run("systemctl start lost");
  await untilFailed("lost");
  // journald cannot always tell whose line it was, when the process is gone before the line is read.
  expect(await lastWords("lost.service")).toMatch(
    /\/usr\/bin\/lost: No such file or directory|status=203\/EXEC/,
  );
  expect(await lastWords("nothing.service")).toBe("");
});

test("a restart brings back a transient unit, and leaves down a socket whose service runs", async () => {
  await host.run(`
    systemctl start base door.socket
    systemctl start door.service
    systemd-run --unit passing --property Requires=base.service sleep infinity`);
  expect(await blastOf("base.service", "restart")).toEqual({
    "passing.service": "itself",
    "door.socket": "never",
  });
  await host.run("systemctl restart base");
  await untilIdle(host);
  expect(await property("passing", "ActiveState")).toBe("active");
  expect((await host.attempt("systemctl start door.socket")).code).toBe(1);
  await host.run("systemctl stop passing");
  expect(await property("passing", "LoadState")).toBe("not-found");
});

test("an upheld unit returns by itself from a stop", async () => {
  await host.run("systemctl start base keeper kept");
  const before = await property("kept", "InvocationID");
  expect(await blastOf("base.service", "stop")).toEqual({ "kept.service": "itself" });
  await host.run("systemctl stop base");
  await waitUntil("it is back", async () => (await property("kept", "ActiveState")) === "active");
  expect(await property("kept", "InvocationID")).not.toBe(before);
  expect(await property("mourner", "ActiveState")).toBe("active");
});

test("a restart is refused, and stops nothing, if a dependent requires a unit that has gone", async () => {
  await installUnits(host, { "gone.service": SLEEPER });
  await host.run(
    "systemctl start needy; systemctl stop keeper kept; rm /etc/systemd/system/gone.service; systemctl daemon-reload",
  );
  const before = await property("base", "InvocationID");
  expect(await blastOf("base.service", "restart")).toEqual({});
  expect((await host.attempt("systemctl restart base")).stderr).toContain("gone.service not found");
  expect(await property("base", "InvocationID")).toBe(before);
});

test("restarting Docker's socket restarts Docker, and restarting containerd does not", async () => {
  expect(await blastOf("containerd.service", "restart")).toEqual({});
  expect(await blastOf("docker.socket", "restart")).toEqual({ "docker.service": "itself" });
  const before = await property("docker", "InvocationID");
  await host.run("systemctl restart containerd");
  expect(await property("docker", "InvocationID")).toBe(before);
  await host.run("systemctl restart docker.socket; systemctl start docker");
  expect(await property("docker", "InvocationID")).not.toBe(before);
});
