// What a reload of Docker does with the keys of daemon.json.
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { daemonShows } from "../../../src/config/programs/docker.ts";
import { onHost } from "../../containers/lab-docker.ts";
import { DAEMON_JSON, reloadDocker, restartDocker } from "../support/docker.ts";
import { type Host, type Lab, startLab, waitUntil } from "../support/lab.ts";

const OTHER_RUNTIME = { runtimes: { other: { path: "/usr/sbin/runc" } }, "default-runtime": "other" };

/** A reload overlooks the deletion of these, so it takes the neutral value to be rid of one. */
const STICKY = {
  debug: [true, false],
  "default-cgroupns-mode": ["host", "private"],
  "default-ipc-mode": ["shareable", "private"],
  "default-runtime": ["other", "runc"],
  "default-shm-size": ["128M", "64M"],
  "insecure-registries": [["registry.lab:5000", "10.9.0.0/16"], []],
  labels: [["zone=a"], []],
  "live-restore": [true, false],
  "registry-mirrors": [["http://registry.lab:5000"], []],
  runtimes: [OTHER_RUNTIME.runtimes, {}],
  "shutdown-timeout": [33, 15],
};
const SHOWN_BY_INFO = [
  "debug",
  "default-runtime",
  "insecure-registries",
  "labels",
  "live-restore",
  "registry-mirrors",
  "runtimes",
];
const RESET_WHEN_DELETED = {
  features: { buildkit: true },
  "max-concurrent-downloads": 7,
  "max-concurrent-uploads": 7,
  "max-download-attempts": 7,
};

const stickyValues = (index: number) =>
  Object.fromEntries(Object.entries(STICKY).map(([key, values]) => [key, values[index]!]));

let lab: Lab;
let host: Host;

beforeAll(async () => {
  lab = await startLab();
  host = await lab.host();
});
afterEach(async () => {
  await host.write(DAEMON_JSON, "{}");
  await restartDocker(host);
});
afterAll(() => lab.stop());

const mainPid = () => host.run("systemctl show -P MainPID docker");

/** The event of a reload has each reloadable key as text, also those that /info lacks. */
async function settingsAfter(config?: object) {
  await reloadDocker(host, config);
  const format = "{{json .Actor.Attributes}}";
  const settings = JSON.parse(
    await host.run(`docker events --since 0 --until "$(date +%s.%N)" --format '${format}' | tail -n 1`),
  );
  // The built-in runtimes come in any order, and 20.10 drops two of them when it is given others.
  return { ...settings, runtimes: settings.runtimes.includes("other") };
}

const changedKeys = (from: Record<string, unknown>, to: Record<string, unknown>) =>
  Object.keys(from)
    .filter((key) => from[key] !== to[key])
    .toSorted();

test("a reload takes each reloadable key, and most outlast their deletion until they get a neutral value", async () => {
  const pid = await mainPid();
  const usual = await settingsAfter({});
  const all = { ...stickyValues(0), ...RESET_WHEN_DELETED };
  expect(changedKeys(usual, await settingsAfter(all))).toEqual(Object.keys(all).toSorted());
  expect(changedKeys(usual, await settingsAfter({}))).toEqual(Object.keys(STICKY));
  expect(await settingsAfter(stickyValues(1))).toEqual(usual);
  expect(await mainPid()).toBe(pid);
});

test("the keys that /info has are read back, and nearly all outlast the file's deletion too", async () => {
  const values = stickyValues(0);
  const unseen = async () => {
    const daemon = await onHost(host, "info");
    return Object.keys(values).filter((key) => !daemonShows(daemon, key, values[key]!));
  };
  expect(await unseen()).toEqual(SHOWN_BY_INFO);
  await reloadDocker(host, values);
  expect(await unseen()).toEqual([]);
  await reloadDocker(host);
  expect(await unseen()).toEqual(host.suite === "bookworm" ? [] : ["default-runtime"]);
});

test("other keys need a restart, and do not keep a reload from taking those beside them", async () => {
  const reloaded = await reloadDocker(host, {
    "log-driver": "local",
    experimental: true,
    labels: ["zone=a"],
  });
  expect(reloaded).toMatchObject({ loggingDriver: "json-file", experimental: false, labels: ["zone=a"] });
  await restartDocker(host);
  expect(await onHost(host, "info")).toMatchObject({ loggingDriver: "local", experimental: true });
});

test("a reload exits 0 on a file that Docker refuses, and the next restart leaves Docker down", async () => {
  expect((await reloadDocker(host, { labels: ["zone=a"], nonsense: 1 })).labels).toEqual([]);
  await expect(restartDocker(host)).rejects.toThrow("docker.service failed");
});

test("dockerd --validate is absent in 20.10, and later passes some files that Docker cannot start with", async () => {
  const passes = async (config: object) => {
    await host.write(DAEMON_JSON, JSON.stringify(config));
    return (await host.attempt(["dockerd", "--validate"])).code === 0;
  };
  const isThere = host.suite !== "bookworm";
  expect(await passes({})).toBe(isThere);
  expect(await passes({ nonsense: 1 })).toBe(false);
  for (const config of [{ "insecure-registries": ["no such host"] }, { hosts: ["unix:///run/other.sock"] }]) {
    expect(await passes(config)).toBe(isThere);
    await expect(restartDocker(host)).rejects.toThrow("docker.service failed");
  }
});

test("a reload that takes away the default runtime crashes 20.10, and is refused later", async () => {
  const pid = await mainPid();
  await reloadDocker(host, OTHER_RUNTIME);
  if (host.suite === "bookworm") {
    await host.write(DAEMON_JSON, '{"runtimes": {}}');
    // The job fails if the daemon dies before it ends.
    await host.attempt("systemctl reload docker");
    await waitUntil("the daemon has died", async () => (await mainPid()) !== pid, 20_000);
    expect(await host.run("journalctl --sync; journalctl --unit docker")).toContain(
      "nil pointer dereference",
    );
  } else {
    expect((await reloadDocker(host, { runtimes: {} })).runtimes).toContain("other");
    expect(await mainPid()).toBe(pid);
  }
});

test("a member of a swarm takes live-restore on a reload, and then cannot start with it", async () => {
  await host.run(["docker", "swarm", "init", "--advertise-addr", host.address]);
  expect(await reloadDocker(host, { "live-restore": true })).toMatchObject({
    swarm: true,
    liveRestore: true,
  });
  await expect(restartDocker(host)).rejects.toThrow("docker.service failed");
  expect(await host.run("journalctl --sync; journalctl --unit docker")).toContain(
    "incompatible with swarm mode",
  );
});
