import { expect, test } from "vitest";
import { module } from "../../support/documents.ts";
import { DAEMON_JSON } from "../support/docker.ts";
import {
  daemonEdit,
  daemonField,
  idleContainer,
  IMAGE,
  livedInHost,
  pids,
  THEIR_DAEMON_JSON,
  THEIR_FATES,
  THEIR_SURVIVORS,
} from "../support/lived-in.ts";
import { exited, succeeded } from "../support/operator.ts";

const site = livedInHost();

// The lab gives only /var/lib/docker a file system that Docker can use.
const ELSEWHERE = "/var/lib/docker/elsewhere";
const RESTART = "restart service:docker.service";
const ALL_LOST = [RESTART, ...THEIR_FATES.map((fate) => `stop ${fate.split(" ")[1]} never`).toSorted()];
const daemon = (set: object) => module("daemon", daemonEdit(set));
const dropIn = (content: string) =>
  module("daemon", { files: [{ path: "/etc/systemd/system/docker.service.d/ours.conf", content }] });
const planned = async (documents: unknown) => (await site.operator.plan(documents)).disruptions;

test("each setting that changes the storage loses every container, and one that keeps it loses none", async () => {
  const { host } = site;
  const moves = [
    { graph: ELSEWHERE },
    { "storage-driver": "vfs" },
    { "userns-remap": "default" },
    { features: { "containerd-snapshotter": true } },
    { "containerd-namespace": "other" },
  ];
  for (const set of moves) expect(await planned(daemon(set)), JSON.stringify(set)).toEqual(ALL_LOST);
  expect(await planned(dropIn(`[Service]\nEnvironment="DOCKER_OPTS=--data-root ${ELSEWHERE}"\n`))).toEqual(
    ALL_LOST,
  );
  const same = {
    "data-root": "/var/lib/docker/",
    "storage-driver": "overlay2",
    features: { buildkit: true },
  };
  expect(await planned(daemon(same))).toEqual([...THEIR_FATES, RESTART].toSorted());

  // Our restart would load what someone else wrote.
  await host.write(DAEMON_JSON, JSON.stringify({ "data-root": ELSEWHERE }));
  expect(await planned(daemon({ "log-driver": "local" }))).toEqual(ALL_LOST);
  await host.write(DAEMON_JSON, THEIR_DAEMON_JSON);
});

test("a new data-root waits for an approval while Docker is stopped too", async () => {
  const { host, operator } = site;
  await host.run("systemctl stop docker.socket docker");
  const waiting = exited(3, await operator.apply(daemon({ "data-root": ELSEWHERE })));
  expect([waiting.json.level, await host.read(DAEMON_JSON)]).toEqual(["cutover", THEIR_DAEMON_JSON]);
  succeeded(await operator.run("apply", "--approve", waiting.json.approval));
  expect(await host.run("systemctl is-active docker || true")).toBe("inactive");
  await operator.releaseAll();
  await host.run("systemctl reset-failed; systemctl start docker; docker start their-no their-on-failure");
  expect(Object.keys(await pids(host)).toSorted()).toEqual(THEIR_SURVIVORS);
});

test("with live-restore, a new data-root waits for an approval, leaves no orphan, and so does its release", async () => {
  const { host, operator } = site;
  const db = (fields = {}) =>
    module("db", { containers: [idleContainer("db", { volumes: ["/data"], ...fields })] });
  await operator.converge([module("live", daemonEdit({ "live-restore": true })), db()]);
  await host.run("docker exec db sh -c 'echo rows >/data/table'");
  const before = await pids(host);
  const moved = daemon({ "data-root": ELSEWHERE });
  expect((await operator.plan([moved, db({ user: "1" })])).why("db")).toMatch(/^StorageChanged/);
  const waiting = exited(3, await operator.apply(moved));
  expect(waiting.disruptions).toEqual([...ALL_LOST, "stop container:db never"].toSorted());

  const done = exited(3, await operator.apply(moved, "--approve", waiting.json.approval));
  expect(done.disruptions).toEqual(waiting.disruptions);
  expect(done.states).toEqual({ live: "Ready", daemon: "Ready", db: "Blocked" });
  expect(done.why("db")).toMatch(/^StorageChanged: .*\/var\/lib\/docker \(overlay2\)/);
  expect(await daemonField(host, ".DockerRootDir}} {{.Containers")).toBe(`${ELSEWHERE} 0`);
  expect((await host.attempt(["ps", "-o", "pid=", "-p", Object.values(before).join()])).stdout).toBe("");

  // No container is there to lose, but its images and volumes would be.
  const release = exited(3, await operator.run("release", "daemon"));
  expect([release.json.level, ...release.disruptions]).toEqual(["cutover", RESTART]);
  succeeded(await operator.run("release", "daemon", "--approve", release.json.approval));
  expect(await host.run("docker exec db cat /data/table")).toBe("rows");
  await host.run(["docker", "start", ...THEIR_SURVIVORS]);
});

test("a container that comes with the new storage is made in it", async () => {
  const { host, operator, lab } = site;
  await lab.registry();
  const web = module("a-web", { containers: [idleContainer("web", { image: "10.77.0.10:5000/busybox:1" })] });
  await operator.converge(module("trust", { registries: [{ host: "10.77.0.10:5000", insecure: true }] }));
  await operator.converge([web, daemon({ "data-root": ELSEWHERE })], "--allow", "cutover");
  expect(Object.keys(await pids(host))).toEqual(["web"]);
  await operator.releaseAll();
  await host.run(["docker", "start", ...THEIR_SURVIVORS]);
});

test("storage that changes in a way that we cannot read is noticed, and undone", async () => {
  const { host, operator } = site;
  await host.write(
    "/usr/local/bin/my-dockerd",
    `#!/bin/sh\nexec /usr/sbin/dockerd "$@" --data-root ${ELSEWHERE}\n`,
    0o755,
  );
  const wrapped = dropIn(
    "[Service]\nExecStart=\nExecStart=/usr/local/bin/my-dockerd -H fd:// --containerd=/run/containerd/containerd.sock\n",
  );
  expect(exited(1, await operator.apply(wrapped, "--allow", "cutover")).why("daemon")).toMatch(
    /^RestoreFailed/,
  );
  expect(Object.keys(await pids(host)).toSorted()).toEqual(THEIR_SURVIVORS);
});

test("a container that dies after it was started again is not reported as back", async () => {
  const { host, operator } = site;
  const once = "trap 'exit 0' TERM; mkdir /tmp/ran || exit 7; sleep 1000 & wait";
  await host.run(["docker", "run", "--detach", "--name", "once", IMAGE, "sh", "-c", once]);
  const report = exited(1, await operator.apply(daemon({ "log-driver": "local" }), "--allow", "cutover"));
  expect(report.why("daemon")).toMatch(/^RestoreFailed: container once did not stay up/);
  expect(report.disruptions).toContain("stop container:once never");
  expect(report.disruptions).toContain("restart container:their-no restored");
});
