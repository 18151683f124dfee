import { gunzipSync, gzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, test } from "vitest";
import { lightfoot } from "../../support/cli.ts";
import { waitUntil } from "../support/cluster.ts";
import { API, PATIENCE_MS, REVISIONS, startFleet, SYSTEM } from "./fleet.ts";

let fleet;
beforeAll(async () => {
  fleet = await startFleet();
});
afterAll(() => fleet.stop());

const request = (...args) => fleet.cluster.request(...args);
const file = (path, value) => ({ path, template: true, content: `{{ ${value} }}` });
const lostOn = async (pool) => (await pool.awaitingApproval()).machines[0].plan.lostValues;

/** A password that is named like the pool. */
const passwordOf = (pool) =>
  pool.module("db", {
    secrets: [{ name: pool.name, generate: { password: {} } }],
    files: [file("/password", `secrets.${pool.name}.password`)],
  });

async function generatedSecrets(prefix) {
  const { items } = await request("GET", `${SYSTEM}/secrets?fieldSelector=type%3Dlightfoot.dev/generated`);
  return items.filter(({ metadata }) => metadata.name.startsWith(prefix));
}

/** As after an uninstall, the cluster no longer knows that it ever made them. */
async function loseSecrets(pool) {
  const secrets = await generatedSecrets(pool.name);
  await fleet.controller.stop();
  await request("DELETE", `${API}/pools/${pool.name}`);
  for (const { metadata } of secrets) await request("DELETE", `${SYSTEM}/secrets/${metadata.name}`);
  await request("DELETE", `${SYSTEM}/secrets/lightfoot-key`);
  fleet.controller = fleet.startController();
  return secrets;
}

async function rotate(pool, name, path) {
  const [before] = pool.contents(path);
  await fleet.must("secret", "rotate", name);
  await waitUntil(`${name} is rotated`, () => pool.contents(path)[0] !== before, PATIENCE_MS);
}

test("values that are made afresh wait for an approval, whatever the pool allows, and restored ones rotate unasked", async () => {
  const pool = await fleet.pool("site", 1);
  const tls = pool.module("tls", {
    certificates: [
      { name: "site-ca", isCA: true },
      { name: "site-ssl", issuer: "site-ca" },
    ],
    files: ["tls.key", "ca.crt"].map((key) => file(`/${key}`, `secrets["site-ssl"]["${key}"]`)),
  });
  await pool.settle([passwordOf(pool), tls]);
  const values = () => ["/password", "/tls.key", "/ca.crt"].map((path) => pool.contents(path)[0]);
  const before = values();

  const backup = await loseSecrets(pool);
  await fleet.apply(pool.document({ allow: "cutover" }));
  expect(await lostOn(pool)).toEqual(["site-ca", "site-ssl", "site.password"]);
  expect((await pool.command("plan")).stdout).toContain("LOSES the generated value site.password");
  expect(values()).toEqual(before);

  await loseSecrets(pool);
  for (const { metadata, ...secret } of backup) {
    const { name, labels, ownerReferences } = metadata;
    await request("POST", `${SYSTEM}/secrets`, { ...secret, metadata: { name, labels, ownerReferences } });
  }
  await fleet.apply(pool.document());
  await pool.until("Updated");
  expect(values()).toEqual(before);

  await rotate(pool, "site", "/password");
  await rotate(pool, "site-ssl", "/tls.key");
  await pool.until("Updated");

  const [leaf] = await generatedSecrets("site-ssl");
  const key = values()[1];
  await request("DELETE", `${SYSTEM}/secrets/${leaf.metadata.name}`);
  expect(await lostOn(pool)).toEqual(["site-ssl"]);
  expect(values()[1]).toBe(key);
  await pool.approveWhenAsked();
  await pool.until("Updated");
  expect(values()[1]).not.toBe(key);
  await pool.stop();
});

test("a machine that missed rotations catches up, and asks before an older value or none takes their place", async () => {
  const pool = await fleet.pool("late", 1);
  const [machine] = pool.machines;
  await pool.settle(passwordOf(pool));
  const [{ data }] = await generatedSecrets("late");
  const stored = async () => (await fleet.must("secret", "get", "late", "password")).stdout;
  await machine.agent.stop();
  for (const _round of [1, 2]) {
    const before = await stored();
    await fleet.must("secret", "rotate", "late");
    await waitUntil("the password is rotated", async () => (await stored()) !== before, PATIENCE_MS);
  }
  const latest = await stored();
  await machine.start();
  await waitUntil("it has caught up", () => machine.read("/password") === latest, PATIENCE_MS);
  await pool.until("Updated");

  const withoutIt = pool.module("db", { files: [{ path: "/password", content: "changeme" }] });
  await fleet.apply(withoutIt);
  expect(await lostOn(pool)).toEqual(["late.password"]);
  await fleet.apply(passwordOf(pool));
  await pool.until("Updated");
  await request("PATCH", `${SYSTEM}/secrets/late`, { data });
  expect(await lostOn(pool)).toEqual(["late.password"]);
  expect(machine.read("/password")).toBe(latest);
  await pool.stop();
});

test("a password made on the machine and the pool's do not replace each other unasked", async () => {
  const pool = await fleet.pool("local", 1, { start: false });
  const [machine] = pool.machines;
  const locally = (...args) =>
    lightfoot([...args, "--root", machine.root, "--json"], { input: JSON.stringify(passwordOf(pool)) });
  await locally("apply", "-f", "-");
  const own = machine.read("/password");
  await machine.start();
  await fleet.apply([passwordOf(pool), pool.document()]);
  expect([await lostOn(pool), machine.read("/password")]).toEqual([["local.password"], own]);
  await pool.approveWhenAsked();
  await pool.until("Updated");
  await pool.stop();

  const pools = machine.read("/password");
  expect(pools).not.toBe(own);
  expect((await locally("secret", "delete", "local")).code).toBe(0);
  expect((await locally("apply", "-f", "-")).json.modules[0].reason).toBe("MissingSecret");
  expect(machine.read("/password")).toBe(pools);
});

test.each([
  ["rotated", (pool) => rotate(pool, pool.name, "/password")],
  [
    "lost",
    async (pool) => {
      const before = pool.contents("/password");
      await loseSecrets(pool);
      await fleet.apply(pool.document());
      expect([await lostOn(pool), pool.contents("/password")]).toEqual([["lost.password"], before]);
    },
  ],
])("a value that was stored and sent with no lineage is told apart when it is %s", async (name, check) => {
  const pool = await fleet.pool(name, 1, { start: false });
  await fleet.apply([passwordOf(pool), pool.document()]);
  const withoutLineages = (json) => JSON.stringify({ ...JSON.parse(json), lineages: undefined });
  const [secret] = await generatedSecrets(name);
  const record = btoa(withoutLineages(atob(secret.data[".record"])));
  await request("PATCH", `${SYSTEM}/secrets/${name}`, { data: { ".record": record } });
  const path = `${REVISIONS}/machine-${name}-1`;
  const sent = async () => (await request("GET", path).catch(() => undefined))?.data?.revision;
  const packed = gunzipSync(Buffer.from(await waitUntil("it is offered", sent, PATIENCE_MS), "base64"));
  await request("PATCH", path, { data: { revision: gzipSync(withoutLineages(packed)).toString("base64") } });
  await pool.machines[0].start();
  await pool.until("Updated");
  await check(pool);
  await pool.stop();
});
