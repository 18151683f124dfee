// daemon.json beside dockerd's flags, under live-restore, and on a Docker that reads another file.
import { afterAll, beforeAll, expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { DAEMON_JSON, restartDocker } from "../support/docker.ts";
import { type Host, type Lab, startLab } from "../support/lab.ts";
import { containerField, daemonEdit, daemonField, IMAGE, pids, runContainer } from "../support/lived-in.ts";
import { exited, Operator, succeeded } from "../support/operator.ts";
import { installUnits, SLEEPER } from "../support/systemd.ts";

let lab: Lab;
let host: Host;
let operator: Operator;
beforeAll(async () => {
  lab = await startLab();
  host = await lab.host();
  operator = new Operator(host);
  await host.importBusybox(IMAGE);
  await host.write(DAEMON_JSON, '{"live-restore": true}\n');
  await restartDocker(host);
  await runContainer(host, "always", "--restart=always");
  await runContainer(host, "unless-stopped", "--restart=unless-stopped");
});
afterAll(() => lab.stop());

const settings = (set: object) => module("docker", daemonEdit(set));
const passFlags = (flags: string) =>
  installUnits(host, {
    "docker.service.d/flags.conf": `[Service]\nExecStart=\nExecStart=/usr/sbin/dockerd -H fd:// --containerd=/run/containerd/containerd.sock ${flags}\n`,
  });

test("a runtime that Docker has built in can be the default, by a reload, and an unknown one cannot", async () => {
  expect((await operator.plan(settings({ "default-runtime": "nonesuch" }))).why("docker")).toMatch(
    /^SettingRefused/,
  );
  const report = await operator.converge(settings({ "default-runtime": "io.containerd.runc.v2" }));
  expect(report.disruptions).toEqual(["reload service:docker.service"]);
  expect(await daemonField(host, ".DefaultRuntime")).toBe("io.containerd.runc.v2");
  await operator.releaseAll();
});

test("a key of the default bridge stops the containers in spite of live-restore, and is then in effect", async () => {
  const waiting = exited(3, await operator.apply(settings({ bip: "172.29.0.1/24" })));
  expect(waiting.disruptions).toEqual([
    "restart container:always itself",
    "restart container:unless-stopped restored",
    "restart service:docker.service",
  ]);
  succeeded(await operator.run("apply", "--approve", waiting.json.approval));
  for (const name of ["always", "unless-stopped"])
    expect(await containerField(host, name, ".NetworkSettings.IPAddress")).toMatch(/^172\.29\.0\./);
  succeeded(await operator.run("release", "docker", "--keep"));
});

test("runtimes join those of --add-runtime, by a restart, since a reload would drop those", async () => {
  await passFlags("--add-runtime flagged=/usr/sbin/runc --default-runtime flagged -Gdocker");
  await restartDocker(host);
  expect((await operator.plan(settings({ group: "root" }))).why("docker")).toMatch(
    /^FlagClash: .* passes -G/,
  );
  const before = await pids(host);
  const both = settings({ runtimes: { filed: { path: "/usr/sbin/runc" } } });
  expect((await operator.converge(both)).disruptions).toEqual(["restart service:docker.service"]);
  expect(Object.keys(JSON.parse(await daemonField(host, "json .Runtimes")))).toEqual(
    expect.arrayContaining(["filed", "flagged"]),
  );
  expect([await daemonField(host, ".DefaultRuntime"), await pids(host)]).toEqual(["flagged", before]);
  await operator.releaseAll();
  expect(await daemonField(host, "json .Runtimes")).toMatch(/^(?!.*"filed").*"flagged"/);
});

test("a Docker with another --config-file, from snap or rootless is Blocked by name", async () => {
  const labels = settings({ labels: ["a=b"] });
  const why = async (document) => (await operator.plan(document)).why(document.metadata.name);
  const restarting = (name: string) =>
    module("restarts", {
      services: [{ name, reads: [{ path: "/etc/other.json" }] }],
      files: [{ path: "/etc/other.json", content: "{}" }],
    });
  await passFlags("--config-file /etc/other.json");
  expect(await why(labels)).toMatch(/^UnknownDocker: .*--config-file \/etc\/other.json/);
  expect(await why(restarting("docker"))).toMatch(/^UnknownDocker: .*which containers would stop/);

  // Stand-ins: the unit that snapd writes, and the socket of a user's own daemon.
  await passFlags("");
  await host.run("mkdir -p /run/user/1000; mkfifo /run/user/1000/docker.sock");
  expect(await why(labels)).toMatch(/^Changes/);
  await host.run("systemctl stop docker.socket docker");
  expect(await why(labels)).toMatch(/^UnknownDocker: .*rootless/);
  await installUnits(host, { "snap.docker.dockerd.service": SLEEPER });
  await host.run("systemctl start snap.docker.dockerd");
  expect(await why(restarting("snap.docker.dockerd"))).toMatch(/^UnknownDocker: .*snap/);
  const before = await host.read(DAEMON_JSON);
  expect(exited(3, await operator.apply(labels)).why("docker")).toMatch(/^UnknownDocker: .*snap/);
  expect(await host.read(DAEMON_JSON)).toBe(before);
});
