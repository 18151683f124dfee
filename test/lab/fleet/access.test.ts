import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { load } from "js-yaml";
import { afterAll, beforeAll, expect, test } from "vitest";
import { lightfoot } from "../../support/cli.ts";
import { secret } from "../../support/documents.ts";
import { waitUntil } from "../support/cluster.ts";
import { API, PATIENCE_MS, startFleet } from "./fleet.ts";

let fleet, pool;
beforeAll(async () => {
  fleet = await startFleet({ controllers: ["garbagecollector"] });
  pool = await fleet.pool("edge", 2);
  await pool.settle([
    pool.app("{{ secrets.shared.key }}", { file: { template: true } }),
    secret("shared", { key: "v1" }),
  ]);
});
afterAll(() => fleet.stop());

const asMachine = (words) =>
  fleet.cluster.tryKubectl(["--kubeconfig", pool.machines[0].kubeconfig, ...words]);
const merge = (patch) => ["--type=merge", "-p", JSON.stringify(patch)];
const OWN = ["-n", "lightfoot-machines"];

test("a machine's credentials reach its own revision, status and heartbeat, and nothing else", async () => {
  expect((await asMachine([...OWN, "get", "secret", "machine-edge-1"])).code).toBe(0);
  const relabel = merge({ metadata: { labels: { pool: "control" } } });
  const refused = [
    [...OWN, "get", "secret", "machine-edge-2"],
    [...OWN, "get", "secrets"],
    [...OWN, "patch", "secret", "machine-edge-1", ...merge({ data: { revision: "" } })],
    ["-n", "lightfoot-system", "get", "secret", "shared"],
    ["-n", "lightfoot-system", "get", "secret", "lightfoot-key"],
    ["get", "modules"],
    ["patch", "machine", "edge-1", ...relabel],
    ["patch", "machine", "edge-1", ...merge({ spec: { vars: { admin: true } } })],
    ["patch", "machine", "edge-2", "--subresource=status", ...merge({ status: { message: "x" } })],
    ["patch", "pool", "edge", ...merge({ spec: { paused: true } })],
  ];
  for (const words of refused) expect((await asMachine(words)).stderr, words.join(" ")).toMatch(/Forbidden/);

  const { token } = load(readFileSync(pool.machines[0].kubeconfig, "utf8")).users[0].user;
  const patch = (path, body) => fleet.cluster.request("PATCH", path, body, token);
  const leases = "/apis/coordination.k8s.io/v1/namespaces/lightfoot-machines/leases";
  await expect(patch(`${leases}/machine-edge-2`, { spec: { holderIdentity: "x" } })).rejects.toMatchObject({
    status: 403,
  });
  await expect(patch(`${leases}/machine-edge-1`, { metadata: { labels: { a: "b" } } })).rejects.toMatchObject(
    { status: 403 },
  );
  await patch(`${API}/machines/edge-1/status`, {
    metadata: { labels: { pool: "control" } },
    spec: { adopted: true },
  });
  const { metadata, spec } = await fleet.cluster.request("GET", `${API}/machines/edge-1`);
  expect([metadata.labels, spec]).toEqual([{ pool: "edge" }, {}]);
});

test("kubectl explains every kind, and installing again changes nothing", async () => {
  const explain = (path) => fleet.cluster.kubectl(["explain", path]);
  expect(await explain("module.spec.files.mode")).toContain("Permission bits");
  expect(await explain("pool.spec.canary.soak")).toContain("stay healthy");
  expect(await explain("machine.status.plan")).toContain("if it were granted");
  expect(
    (await fleet.must("install", "--json")).json.objects.filter(({ action }) => action !== "none"),
  ).toEqual([]);
  const printed = await lightfoot(["install", "--dry-run", "--image", "lab.test/lightfoot:1"]);
  const { stdout, stderr } = await fleet.cluster.tryKubectl(
    ["diff", "--server-side", "--field-manager=lightfoot", "-f", "-"],
    printed.stdout,
  );
  expect([stderr, stdout.match(/^diff .*/gm)], stdout).toEqual(["", [expect.stringContaining("Deployment")]]);
});

test("bad input is refused with its place, and nothing is published", async () => {
  const good = pool.module("extra", { files: [{ path: "/etc/extra", content: "x" }] });
  const cases = [
    [{ ...good, metadata: { name: "Not_Valid" } }, "Kubernetes does not take this name"],
    [{ ...good, metadata: { name: "labelled", labels: { "a b": "c" } } }, "metadata.labels"],
    [pool.module("clash", { files: [{ path: "/etc/extra", content: "y" }] }), "/etc/extra"],
    [
      pool.module("hidden", { files: [{ path: "/etc/key", content: "CANARY", sensitive: true }] }),
      "Move the values into a Secret",
    ],
    [pool.document({ maxUnavailable: 0 }), "at least 1"],
  ];
  for (const [document, words] of cases) {
    const result = await fleet.run(["apply", "-f", "-"], [good, document]);
    expect([result.code, result.stderr], result.output).toEqual([
      2,
      expect.stringContaining("standard input:3"),
    ]);
    expect(result.stderr).toContain(words);
  }
  expect((await fleet.run(["apply", "-f", "-", "--allow", "none"], good)).stderr).toContain("spec.allow");
  expect((await fleet.run(["apply", "-f", "-", "--dry-run"], good)).stdout).toMatch(
    /to create +Module\/edge-extra/,
  );
  expect((await fleet.run(["pool", "pause", "egde"])).stderr).toContain("Did you mean edge?");
  expect(await fleet.cluster.kubectl(["get", "modules", "-o", "name"])).toBe("module.lightfoot.dev/edge-app");
});

test("apply inlines sources, and prunes only the modules that it published", async () => {
  const folder = fleet.cluster.folder;
  writeFileSync(join(folder, "motd"), Buffer.from([0xff, 0x00, 0x41]));
  writeFileSync(
    join(folder, "site.json"),
    JSON.stringify(pool.module("motd", { files: [{ path: "/etc/motd", source: "./motd" }] })),
  );
  await fleet.cluster.apply(pool.module("theirs", { files: [{ path: "/etc/theirs", content: "kept" }] }));
  const local = JSON.stringify({
    ...pool.module("local", { files: [{ path: "/etc/local", content: "mine" }] }),
  });
  await lightfoot(["apply", "-f", "-", "--root", pool.machines[0].root], { input: local });
  await fleet.must("apply", "-f", join(folder, "site.json"), "--prune");
  await pool.approveWhenAsked();
  await pool.until("Updated");
  expect([...readFileSync(`${pool.machines[0].root}/etc/motd`)]).toEqual([0xff, 0x00, 0x41]);
  expect(["/etc/app.conf", "/etc/theirs", "/etc/local"].map((path) => pool.machines[0].read(path))).toEqual([
    undefined,
    "kept",
    "mine",
  ]);
});

test("join warns of a registry that the machine cannot yet trust", async () => {
  const docker = await fleet.pool("docker", 0);
  const web = docker.module("web", { containers: [{ name: "web", image: "registry.mesh:5000/web:1" }] });
  const networking = docker.module("networking", {
    registries: [{ host: "registry.mesh:5000", insecure: true }],
    edits: [{ path: "/etc/hosts", set: { "registry.mesh": "10.9.0.1" } }],
  });
  const warnings = async (...flags) =>
    (await fleet.must("join", "box", "--label", "pool=docker", "--dry-run", ...flags)).stderr;
  expect(await warnings()).toContain("no pool selects box");
  await fleet.apply([web, { ...networking, metadata: { name: "docker-networking" } }, docker.document()]);
  expect(await warnings()).toMatch(
    /registry.mesh:5000, which box cannot yet trust: module docker-networking would/,
  );
  await fleet.apply(networking);
  expect(await warnings()).not.toContain("warning");
  expect(await warnings("--adopt")).toContain("lightfoot take docker-networking --machine box");
  expect(await fleet.cluster.kubectl(["get", "machines", "-o", "name"])).not.toContain("box");
});

test("deleting a Machine revokes it, leaves it as it is, and a new one of its name does not bring the old token back", async () => {
  const [machine] = pool.machines;
  await fleet.cluster.kubectl(["delete", "machine", machine.name]);
  const old = machine.kubeconfig;
  machine.kubeconfig += ".new";
  await machine.join("--label", "pool=edge");
  const tryOld = () =>
    fleet.cluster.tryKubectl(["--kubeconfig", old, ...OWN, "get", "secret", "machine-edge-1"]);
  await waitUntil(
    "the old token is refused",
    async () => /Unauthorized|must be logged in/.test((await tryOld()).stderr),
    PATIENCE_MS,
  );
  await machine.agent.waitUntil(
    "it says so",
    () => machine.agent.output.includes("may have been deleted"),
    PATIENCE_MS,
  );
  expect(machine.read("/etc/theirs")).toBe("kept");
  await machine.agent.stop();
  await machine.start();
  await pool.until("Ready");
  await pool.until("Updated");

  await fleet.cluster.kubectl(["delete", "machine", machine.name]);
  const left = () =>
    fleet.cluster.kubectl([
      "get",
      "serviceaccounts,secrets,leases,roles,rolebindings,clusterroles,clusterrolebindings",
      ...OWN,
      "-o",
      "name",
    ]);
  // The pool's own Secrets are called pool-edge-DIGEST, and a digest may begin with 1.
  await waitUntil("nothing of it is left", async () => !/(?<!pool-)edge-1/.test(await left()), PATIENCE_MS);
});
