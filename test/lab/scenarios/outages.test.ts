// With Docker or systemd absent or hung, the modules that need it say so and the others go on.
import { expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { idleContainer, livedInHost, pids, unitProperty } from "../support/lived-in.ts";
import { exited, succeeded } from "../support/operator.ts";
import { SLEEPER } from "../support/systemd.ts";

const site = livedInHost();

const ALL = [
  module("box", { containers: [idleContainer("box")] }),
  module("plain", { files: [{ path: "/etc/plain", content: "1\n" }] }),
  module("unit", { services: [{ name: "unit", unit: SLEEPER, state: "running" }] }),
];

async function expectOnlyBlocked(name: string, reason: RegExp, operator = site.operator) {
  const report = exited(3, await operator.apply(ALL));
  expect(report.states).toEqual({ box: "Ready", plain: "Ready", unit: "Ready", [name]: "Blocked" });
  expect(report.why(name)).toMatch(reason);
}

async function expectRecovery() {
  expect(succeeded(await site.operator.run("apply")).states).toEqual({
    box: "Ready",
    plain: "Ready",
    unit: "Ready",
  });
  expect(await pids(site.host)).toHaveProperty("box");
  expect(await unitProperty(site.host, "unit", "ActiveState")).toBe("active");
}

test("Docker is hung", async () => {
  const signal = (name: string) => site.host.run(`kill -${name} $(systemctl show --value -p MainPID docker)`);
  await signal("STOP");
  await expectOnlyBlocked("box", /^DockerUnavailable/).finally(() => signal("CONT"));
  await expectRecovery();
});

test("Docker is stopped, and asking after it does not start it", async () => {
  await site.host.run("systemctl stop docker.socket docker");
  await expectOnlyBlocked("box", /^DockerUnavailable/);
  expect(await unitProperty(site.host, "docker", "ActiveState")).toBe("inactive");
  await site.host.run("systemctl start docker; docker rm $(docker ps -aq --filter status=exited)");
  await expectRecovery();
});

test("systemd is hung", async () => {
  const report = exited(3, await site.host.whileSystemdHangs(() => site.operator.apply(ALL)));
  expect(report.states).toEqual({ box: "Blocked", plain: "Ready", unit: "Blocked" });
  for (const name of ["box", "unit"]) expect(report.why(name)).toMatch(/^SystemdUnavailable/);
  await expectRecovery();
});

test("systemd is absent", async () => {
  const operator = await site.operator.withSystemctl(
    "echo 'System has not been booted with systemd as init system (PID 1). Can not operate.' >&2; exit 1",
  );
  await expectOnlyBlocked("unit", /^SystemdUnavailable/, operator);
  await expectRecovery();
});
