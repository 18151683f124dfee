import { afterAll, beforeAll, expect, test } from "vitest";
import { secret } from "../../support/documents.ts";
import { API, startFleet } from "./fleet.ts";

let fleet;
beforeAll(async () => {
  fleet = await startFleet({ controllers: ["serviceaccount"] });
});
afterAll(() => fleet.stop());

const notesOf = (pool) => pool.module("notes", { files: [{ path: "/etc/notes", content: "hello" }] });
const relabel = (path, pool) =>
  fleet.cluster.request("PATCH", `${API}/${path}`, { metadata: { labels: { pool } } });

/** A service that runs for as long as its machine has the file `/running`. */
function shopOf(pool) {
  const commands = {
    start: ["sh", "-c", "echo $$ > running"],
    stop: ["rm", "running"],
    status: ["test", "-e", "running"],
  };
  return pool.module("shop", {
    files: [{ path: "/etc/shop.conf", content: "open" }],
    services: [{ name: "shop", state: "running", commands }],
  });
}

test("a module that a slip takes from its pool stays until it is approved, and its return is no change", async () => {
  const pool = await fleet.pool("web", 2);
  const other = await fleet.pool("db", 0);
  const shop = shopOf(pool);
  await pool.settle(shop);
  await fleet.apply([other.document(), notesOf(other)]);
  const state = () => ["/running", "/etc/shop.conf", "/etc/notes"].map((path) => pool.contents(path));
  const before = state();

  const slips = [
    () => relabel("modules/web-shop", "wbe"),
    () => relabel("modules/web-shop", null),
    () => fleet.cluster.request("DELETE", `${API}/modules/web-shop`),
    () => fleet.apply(pool.document({ moduleSelector: { matchLabels: { pool: "wbe" } } })),
  ];
  const approvals = [];
  for (const slip of slips) {
    await slip();
    const { machines, approval } = await pool.awaitingApproval();
    expect(machines[0].plan).toMatchObject({ level: "cutover", omitted: ["web-shop"] });
    approvals.push(approval);
    await fleet.apply([shop, pool.document()]);
    await pool.until("Updated");
    expect(state()).toEqual(before);
  }

  await relabel("machines/web-1", "db");
  await other.until("Stalled", "AwaitingApproval", "releases the left-out module web-shop");
  await relabel("machines/web-1", "web");
  await other.until("Ready", "NoMachines");
  expect(state()).toEqual(before);

  await fleet.cluster.request("DELETE", `${API}/modules/web-shop`);
  await pool.awaitingApproval();
  expect((await pool.command("plan")).stdout).toMatch(/2 cut over: stop shop\n[^]*releases module web-shop/);
  expect((await fleet.run(["pool", "approve", "web", "--approve", approvals[0]])).code).toBe(3);
  await pool.approveWhenAsked();
  await pool.until("Updated");
  expect(state().flat()).toEqual(Array(6).fill(undefined));
  await pool.stop();
});

test("a pruned module of files alone is a cutover too, which drains no Node", async () => {
  const pool = await fleet.pool("files", 1);
  const [machine] = pool.machines;
  await machine.setNode();
  await pool.settle([pool.app("v1"), notesOf(pool)]);
  const pods = "/api/v1/namespaces/default/pods";
  const spec = { nodeName: machine.name, containers: [{ name: "db", image: "db" }] };
  await fleet.cluster.request("POST", pods, { metadata: { name: "bystander" }, spec });

  for (const command of [["apply"], ["apply", "--dry-run"], ["pool", "plan", "files"]]) {
    const empty = await fleet.run([...command, "-f", "-", "--prune"], [pool.document(), secret("a", {})]);
    expect([empty.code, empty.stderr]).toEqual([2, expect.stringContaining("no Module among")]);
  }
  const preview = await fleet.run(["pool", "plan", "files", "-f", "-", "--prune", "--json"], pool.app("v1"));
  expect(preview.json).toMatchObject({ level: "cutover", groups: [{ omitted: ["files-notes"] }] });
  expect(preview.json.groups[0].drains).toBeUndefined();

  await fleet.apply(pool.app("v1"), "--prune");
  await pool.awaitingApproval();
  expect(machine.read("/etc/notes")).toBe("hello");
  await pool.approveWhenAsked();
  await pool.until("Updated");
  expect(machine.read("/etc/notes")).toBeUndefined();
  expect(
    (await fleet.cluster.request("GET", `${pods}/bystander`)).metadata.deletionTimestamp,
  ).toBeUndefined();
  expect(pool.history.flatMap(({ rollout }) => rollout.slots).filter(({ drains }) => drains)).toEqual([]);
  await pool.stop();
});

test("a rollback releases the module that it takes back, with its generated value, and asks nobody", async () => {
  const pool = await fleet.pool("back", 1);
  await pool.settle(pool.app("v1"));
  const files = [{ path: "/etc/token", template: true, content: "{{ secrets.token.value }}" }];
  await fleet.apply(pool.module("token", { secrets: [{ name: "token", generate: { value: {} } }], files }));
  await pool.until("Updated");
  expect(pool.contents("/etc/token")[0]).toHaveLength(32);
  await pool.command("rollback");
  await pool.until("Updated");
  expect(pool.contents("/etc/token")).toEqual([undefined]);
  await pool.stop();
});
