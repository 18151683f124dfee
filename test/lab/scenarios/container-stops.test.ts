import { expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { restartDocker } from "../support/docker.ts";
import { containerField, daemonEdit, idleContainer, livedInHost } from "../support/lived-in.ts";
import { exited, succeeded } from "../support/operator.ts";
import { waitUntil } from "../support/processes.ts";

const site = livedInHost();

const declare = (name: string, fields = {}, rest = {}) =>
  module(name, { containers: [idleContainer(name, fields)], ...rest });
const statusOf = (name: string) => containerField(site.host, name, ".State.Status");

async function crash(name: string) {
  await site.host.run(["kill", "-KILL", await containerField(site.host, name, ".State.Pid")]);
  await waitUntil(`${name} has exited`, async () => (await statusOf(name)) === "exited");
}

test("a stop or a kill by hand is drift until it is forced, and a crash is started again", async () => {
  const { host, operator } = site;
  const reverted = declare("reverted", {}, { onDrift: "revert" });
  await operator.converge([declare("stopped"), declare("killed"), declare("crashed"), reverted]);
  const id = await containerField(host, "stopped", ".Id");
  await host.run("docker stop stopped reverted; docker kill killed; docker restart crashed");
  await crash("crashed");
  const report = exited(3, await operator.run("apply"));
  expect(report.states).toEqual({
    stopped: "Drifted",
    killed: "Drifted",
    crashed: "Ready",
    reverted: "Ready",
  });
  expect([await statusOf("stopped"), await statusOf("crashed"), await statusOf("reverted")]).toEqual([
    "exited",
    "running",
    "running",
  ]);
  expect(exited(3, await operator.apply(declare("killed", { user: "1" }))).states.killed).toBe("Drifted");

  succeeded(await operator.run("force", "stopped", "killed"));
  expect(await containerField(host, "stopped", ".Id}} {{.State.Running")).toBe(`${id} true`);
});

test("the stop that our own undo made is not drift", async () => {
  const { host, operator } = site;
  await host.run("touch /run/well");
  await operator.converge(
    declare("web", { health: { command: ["test", "-e", "/run/well"], timeout: "1s" } }),
  );
  await host.run("rm /run/well");
  await crash("web");
  expect(exited(1, await operator.run("apply")).why("web")).toMatch(/^HealthFailed/);
  expect(await statusOf("web")).toBe("exited");
  await host.run("touch /run/well");
  succeeded(await operator.run("apply"));
  await host.run("docker stop web");
  expect(exited(3, await operator.run("apply")).states).toEqual({ web: "Drifted" });
});

test("an adopted --rm container that our restart of Docker deleted is neither Ready nor drift", async () => {
  const { operator } = site;
  await operator.converge(declare("their-rm"));
  const logging = module("logging", daemonEdit({ "log-driver": "local" }));
  expect(exited(3, await operator.apply(logging, "--allow", "cutover")).why("their-rm")).toMatch(
    /^ContainerGone/,
  );
});

test("what a restart of Docker or a boot stopped is started, and what a person stopped is not", async () => {
  const { host, operator } = site;
  await operator.converge([declare("web"), declare("stopped", { restart: "unless-stopped" })]);
  await host.run("docker stop stopped");
  for (const interrupt of [() => restartDocker(host), () => host.reboot()]) {
    await interrupt();
    expect(exited(3, await operator.run("apply")).states).toEqual({ web: "Ready", stopped: "Drifted" });
    expect([await statusOf("web"), await statusOf("stopped")]).toEqual(["running", "exited"]);
  }
  await host.run("docker start their-no their-on-failure");
});
