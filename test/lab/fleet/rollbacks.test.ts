// What ends a pool's rollback, and what does not.
import { afterAll, beforeAll, expect, test } from "vitest";
import { lightfoot } from "../../support/cli.ts";
import { programDocument, secret } from "../../support/documents.ts";
import { waitUntil } from "../support/cluster.ts";
import { API, PATIENCE_MS, startFleet } from "./fleet.ts";

let fleet;
beforeAll(async () => {
  fleet = await startFleet({ controllers: ["garbagecollector"] });
});
afterAll(() => fleet.stop());

const note = (pool, name, content) => pool.module(name, { files: [{ path: `/etc/${name}`, content }] });
const startedWith = (pool) => pool.entries("down").map(([, , content]) => content);

/** Every machine has had `regretted`, and is back at `good`. */
async function rolledBackPool(name) {
  const pool = await fleet.pool(name, 1);
  await pool.settle([pool.app("good"), note(pool, "motd", "one")]);
  await fleet.apply([pool.app("regretted"), note(pool, "motd", "two")]);
  await pool.until("Updated");
  await pool.command("rollback");
  await pool.until("Updated");
  expect(startedWith(pool)).toEqual(["regretted", "good"]);
  return pool;
}

test("a rollback holds for each module until that module changes, and the conditions say so", async () => {
  const pool = await rolledBackPool("hold");
  const contents = () => ["app.conf", "motd", "other"].map((name) => pool.contents(`/etc/${name}`)[0]);

  await fleet.apply(note(pool, "other", "new"));
  const held = await pool.until("Updated");
  expect(contents()).toEqual(["good", "one", "new"]);
  expect(held).toMatchObject({
    reason: "RolledBack",
    Updated: { reason: "RolledBack", message: expect.stringContaining("hold-app and hold-motd rolled back") },
  });

  await fleet.apply(note(pool, "motd", "three"));
  await pool.until("Updated");
  expect(contents()).toEqual(["good", "three", "new"]);
  expect((await pool.command("status", "--json")).json.rolledBack).toEqual(["hold-app"]);
  expect((await pool.command("status")).stdout).toMatch(/rolled back from \d+-\w+ \(hold-app\)/);

  // What was rejected goes out when it is published anew, after a change.
  await fleet.apply(note(pool, "motd", "two"));
  await pool.until("Updated");
  expect(contents()).toEqual(["good", "two", "new"]);

  for (const flags of [[], ["--force"]]) {
    await fleet.cluster.kubectl(["replace", "-f", "-", ...flags], JSON.stringify(pool.document()));
    await fleet.apply(pool.document());
    await pool.until("Updated", "RolledBack", "hold-app");
  }

  await pool.command("pause");
  await fleet.cluster.kubectl(["delete", "module", "hold-app"]);
  await fleet.apply(note(pool, "other", "newer"));
  await fleet.apply(pool.app("regretted"));
  await pool.command("resume");
  const { revisions } = await pool.until("Updated", "RolledBack", "hold-app");
  expect(startedWith(pool)).toEqual(["regretted", "good"]);

  await pool.command("rollback", "--to", String(Number.parseInt(revisions.at(-1).name)));
  expect((await pool.until("Updated", "Updated")).rolledBack).toBeUndefined();
  expect(contents()).toEqual(["regretted", "two", "newer"]);
  await pool.stop();
});

test("a second rollback never lands on what the first rejected", async () => {
  const pool = await rolledBackPool("twice");
  await fleet.apply(pool.app("bad"));
  await pool.until("Stalled", "Halted");
  await pool.command("rollback");
  await pool.until("Updated");
  expect([...pool.contents(), ...pool.contents("/etc/motd")]).toEqual(["good", "one"]);
  await pool.stop();
});

test("a Secret that changes while a rollback holds goes to the canary first", async () => {
  const pool = await fleet.pool("secret", 2);
  const app = (word) => pool.app(`${word}-{{ secrets.word.value }}`, { file: { template: true } });
  await pool.settle([app("good"), secret("word", { value: "a" })], { canary: { soak: "1h" } });
  await fleet.apply(app("regretted"));
  await pool.until("Updating", "Soaking");
  await pool.command("rollback");
  await pool.until("Updated");
  await fleet.apply(secret("word", { value: "b" }));
  await pool.until("Updating", "Soaking");
  expect(pool.contents().toSorted()).toEqual(["good-a", "good-b"]);
  await pool.stop();
});

test("a rollback that is only in the Pool's spec, as the first release kept it, is taken over with no restart", async () => {
  const pool = await rolledBackPool("stored");
  const { cluster } = fleet;
  await fleet.controller.stop("SIGTERM");
  await cluster.kubectl([
    "delete",
    "secret",
    "rollback-stored",
    "-n",
    "lightfoot-machines",
    "--ignore-not-found",
  ]);
  await cluster.request("PATCH", `${API}/pools/stored/status`, { status: { rolledBack: null } });
  fleet.controller = fleet.startController();
  await waitUntil("it is taken over", async () => (await pool.status()).rolledBack, PATIENCE_MS);
  await fleet.apply(note(pool, "other", "new"));
  await pool.until("Updated", "RolledBack");
  expect(startedWith(pool)).toEqual(["regretted", "good"]);
  await pool.stop();
});

test("a rollback takes a value that no machine has passed to the canary alone", async () => {
  const pool = await fleet.pool("value", 2);
  const app = pool.app("{{ secrets.setting.value }}", { file: { template: true } });
  await pool.settle([app, note(pool, "motd", "one"), secret("setting", { value: "fine" })]);
  await fleet.apply(note(pool, "motd", "two"));
  await pool.until("Updated");
  await fleet.apply(pool.document({ canary: { soak: "1h" } }));
  await fleet.apply(secret("setting", { value: "untried" }));
  await pool.until("Updating", "Soaking");
  await pool.command("rollback");
  await waitUntil("the canary has it", () => pool.contents("/etc/motd").includes("one"), PATIENCE_MS);
  await pool.until("Updating", "Soaking");
  expect(pool.contents().toSorted()).toEqual(["fine", "untried"]);
  await pool.stop();
});

test("a rollback makes no new password in the place of one that is gone", async () => {
  const pool = await fleet.pool("gone", 1);
  const app = (name) =>
    pool.app(`{{ secrets.${name}.password }}`, {
      file: { template: true },
      secrets: [{ name, generate: { password: {} } }],
    });
  await pool.settle(app("first"));
  await fleet.apply(app("second"));
  await pool.until("Stalled", "AwaitingApproval");
  await pool.command("approve");
  await pool.until("Updated");
  const held = pool.contents();
  await fleet.cluster.kubectl(["delete", "secret", "first", "-n", "lightfoot-system"]);
  await pool.command("rollback");
  await pool.until("Stalled", "RenderFailed", "first is missing");
  expect(pool.contents()).toEqual(held);
  await pool.stop();
});

test("a Program reaches the machines, goes back with a rollback, and is forgotten when it is deleted", async () => {
  const pool = await fleet.pool("taught", 1);
  const path = "/etc/taught/settings";
  const program = (onChange) =>
    programDocument("taught", { units: ["taught"], reads: [{ path, format: "json", onChange }] });
  const known = async () => {
    const { json } = await lightfoot(["explain", path, "--json", "--root", pool.machines[0].root]);
    return json.readers.map(({ knownFrom, onChange }) => `${knownFrom} ${onChange}`);
  };
  await fleet.cluster.apply([program("reload")]);
  await pool.settle([pool.module("it", { edits: [{ path, set: { level: 1 } }] })]);
  expect(JSON.parse(pool.contents(path)[0])).toEqual({ level: 1 });
  expect(await known()).toEqual(["taught reload"]);

  await fleet.apply(program("restart"));
  await pool.until("Updated");
  expect(await known()).toEqual(["taught restart"]);
  await pool.command("rollback");
  await pool.until("Updated", "RolledBack", "Program/taught");
  expect(await known()).toEqual(["taught reload"]);

  await fleet.apply([
    program("none"),
    pool.module("it", { edits: [{ path, format: "json", set: { level: 1 } }] }),
  ]);
  await pool.until("Updated", "Updated");
  await fleet.cluster.kubectl(["delete", "program", "taught"]);
  await waitUntil("it is forgotten", async () => (await known()).length === 0, PATIENCE_MS);
  await pool.stop();
});
