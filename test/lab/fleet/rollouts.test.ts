import { X509Certificate } from "node:crypto";
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, test } from "vitest";
import { secret } from "../../support/documents.ts";
import { waitUntil } from "../support/cluster.ts";
import { API, headline, PATIENCE_MS, REVISIONS, startFleet, SYSTEM } from "./fleet.ts";

let fleet;
beforeAll(async () => {
  fleet = await startFleet();
});
afterAll(() => fleet.stop());

const revisionText = async (name) => {
  const { data } = await fleet.cluster.request("GET", `${REVISIONS}/machine-${name}`);
  return gunzipSync(Buffer.from(data.revision, "base64")).toString();
};

/** What is written during `act` to the machines of a pool, and to their revisions. */
async function writesDuring(pool, act) {
  const before = (await fleet.cluster.writes()).length;
  await act();
  await pool.until("Updated");
  const writes = (await fleet.cluster.writes()).slice(before);
  return writes.filter(
    ({ resource, name }) =>
      resource !== "leases" &&
      resource !== "events" &&
      pool.machines.some((each) => name?.endsWith(each.name)),
  );
}

test("a machine gets only the values that it uses, and is touched only when one of those changes", async () => {
  const pool = await fleet.pool("values", 2);
  await pool.machines[0].join("--address", "10.9.0.1");
  await pool.machines[1].join("--address", "10.9.0.2");
  const content = "{{ secrets.shared.Used }} {{ machine.vars.size | default: 'small' }}";
  const hosts = pool.module("hosts", {
    files: [
      {
        path: "/etc/peers",
        template: true,
        content:
          "{% assign own = machines | where: 'labels.pool', 'values' %}{% for each in own %}{{ each.address }} {% endfor %}",
      },
    ],
  });
  const shared = { Used: "CANARY-used", Other: "CANARY-other" };
  await pool.settle([pool.app(content, { file: { template: true } }), hosts, secret("shared", shared)]);
  expect(pool.contents()).toEqual(["CANARY-used small", "CANARY-used small"]);
  expect(pool.contents("/etc/peers")).toEqual(["10.9.0.1 10.9.0.2", "10.9.0.1 10.9.0.2"]);
  expect(statSync(`${pool.machines[0].root}/etc/app.conf`).mode & 0o777).toBe(0o600);
  expect(await revisionText("values-1")).toContain("CANARY-used");
  expect(await revisionText("values-1")).not.toContain("CANARY-other");

  expect(
    await writesDuring(pool, () => fleet.apply(secret("shared", { ...shared, foo: "bar", Other: "new" }))),
  ).toEqual([]);

  const sized = await writesDuring(pool, async () => {
    await fleet.cluster.request("PATCH", `${API}/machines/values-2`, { spec: { vars: { size: "large" } } });
    await waitUntil("it has its size", () => pool.contents()[1].endsWith("large"), PATIENCE_MS);
  });
  expect(sized.filter(({ name }) => name.endsWith("values-1"))).toEqual([]);
  expect(pool.entries("down").map(([, machine]) => machine)).toEqual(["values-2"]);

  const rolled = await writesDuring(pool, () => fleet.apply(secret("shared", { Used: "CANARY-next" })));
  expect(pool.contents()).toEqual(["CANARY-next small", "CANARY-next large"]);
  expect(rolled.filter(({ name }) => name.endsWith("values-1")).map(({ resource }) => resource)).toEqual([
    "secrets",
    "machines",
    "secrets",
    "machines",
    "machines",
  ]);

  const state = `${pool.machines[0].root}/var/lib/lightfoot`;
  const kept = readdirSync(state, { recursive: true, withFileTypes: true }).filter((each) => each.isFile());
  expect(
    kept.filter(({ parentPath, name }) =>
      readFileSync(`${parentPath}/${name}`, "utf8").includes("CANARY-used"),
    ),
  ).toEqual([]);

  // A program may print a secret that the change in hand has nothing to do with.
  const url = pool.module("url", {
    files: [{ path: "/etc/url", template: true, content: "url = db://u:{{ secrets.url.pw }}@h" }],
  });
  await fleet.apply([url, secret("url", { pw: "CANARY-in-a-url" })]);
  await pool.until("Updated");
  const tattle = ["sh", "-c", "echo refused $(cut -d: -f3 etc/url | cut -d@ -f1) >&2; exit 1"];
  await fleet.apply(
    pool.module("tattler", {
      files: [{ path: "/etc/tattler", content: "" }],
      services: [{ name: "tattler", commands: { restart: tattle }, reads: [{ path: "/etc/tattler" }] }],
    }),
  );
  await pool.until("Stalled", "Halted", "refused [hidden]");

  const shown = [
    await fleet.cluster.kubectl(["get", "lightfoot,events", "-o", "yaml"]),
    fleet.controller.output,
    pool.machines[0].agent.output,
  ];
  expect(shown.join()).not.toContain("CANARY");
  await pool.stop();
});

test("a failure halts the pool until a resume, a rollback or a new revision", async () => {
  const pool = await fleet.pool("halt", 3);
  await pool.settle(pool.app("v1"));
  const tries = () =>
    pool
      .entries("down")
      .filter(([, , content]) => content === "bad")
      .map(([, machine]) => machine);

  await fleet.apply(pool.app("bad"));
  const halted = await pool.until("Stalled", "Halted", "module halt-app failed");
  expect(headline(halted)).toBe("Stalled:Halted Degraded:ApplyFailed");
  expect(pool.contents()).toEqual(["v1", "v1", "v1"]);
  expect(tries()).toEqual([halted.rollout.halt.machine]);
  expect((await fleet.run(["pool", "status", "halt", "--watch"])).code).toBe(1);

  await pool.command("resume");
  await pool.until("Stalled", "Halted");
  expect(new Set(tries()).size).toBe(2);

  expect((await pool.command("rollback")).stdout).toContain("revision 1-");
  expect(headline(await pool.until("Updated"))).toBe("Updated");
  expect((await pool.command("status")).stdout).toMatch(/revision 1-\w+, rolled back from 2-/);
  expect(tries()).toHaveLength(2);

  await fleet.apply(pool.app("v3"));
  expect((await pool.until("Updated")).revision).toMatch(/^3-/);
  expect(pool.contents()).toEqual(["v3", "v3", "v3"]);
  await pool.command("rollback");
  await pool.until("Updated");
  expect(pool.contents()).toEqual(["v1", "v1", "v1"]);
  expect(pool.mostDownAtOnce()).toBe(1);
  await pool.stop();
});

test("the canary goes alone and soaks, and if it sickens meanwhile the rest never go", async () => {
  const pool = await fleet.pool("canary", 3);
  const app = (content) =>
    pool.app(content, { service: { health: { command: ["test", "!", "-e", "sick"], timeout: "500ms" } } });
  await pool.settle(app("v1"), { maxUnavailable: 3, canary: { machines: 1, soak: "1h" } });
  await fleet.apply(app("v2"));
  const { rollout } = await pool.until("Updating", "Soaking");
  const canary = pool.machines.find(({ name }) => name === rollout.canaries[0]);
  expect(pool.contents().toSorted()).toEqual(["v1", "v1", "v2"]);

  canary.write("/sick", "");
  expect(headline(await pool.until("Stalled", "Halted", "was not healthy"))).toBe(
    "Stalled:Halted Degraded:ApplyFailed !Ready:NotReady",
  );
  rmSync(`${canary.root}/sick`);
  await fleet.apply([app("v3"), pool.document({ maxUnavailable: 3, canary: { machines: 1, soak: "1s" } })]);
  await pool.until("Updated");
  expect(pool.contents()).toEqual(["v3", "v3", "v3"]);
  expect(
    pool
      .entries()
      .filter(([, , content]) => content === "v3")
      .slice(0, 2)
      .map(([word]) => word),
  ).toEqual(["down", "up"]);
  await pool.stop();
});

test("pool plan asks the real machines and changes nothing, and an approval covers only what was reported", async () => {
  const pool = await fleet.pool("plan", 3);
  await fleet.cluster.request("PATCH", `${API}/machines/plan-3`, { spec: { vars: { how: "reboot" } } });
  const app = (content) =>
    pool.app(content, {
      onChange: "{{ machine.vars.how | default: 'reload' }}",
      service: { template: true },
    });
  await pool.settle(app("v1"), { allow: "none" });

  const preview = await fleet.run(["pool", "plan", "plan", "-f", "-", "--allow", "reload"], app("v2"));
  expect(preview.code).toBe(3);
  expect(preview.stdout).toMatch(
    /^2 reload app\n +machines: plan-1 and plan-2\n.*app.conf\n1 cut over: reboot the machine\n +machines: plan-3\n/,
  );
  expect([...pool.contents(), ...pool.entries()]).toEqual(["v1", "v1", "v1"]);
  expect(Object.keys((await fleet.cluster.request("GET", `${REVISIONS}/machine-plan-1`)).data)).toEqual([
    "revision",
  ]);

  await fleet.apply(app("v2"));
  await pool.until("Stalled", "AwaitingApproval", "plan-1 and plan-2");
  const { approval } = (await pool.command("plan", "--json")).json;
  await pool.command("pause");
  await pool.command("approve", "--approve", approval);
  await fleet.apply(app("v3"));
  await pool.command("resume");
  await pool.until("Stalled", "AwaitingApproval");
  expect((await fleet.run(["pool", "approve", "plan", "--approve", approval])).code).toBe(3);
  expect(pool.entries()).toEqual([]);
  await pool.command("approve");
  await pool.until("Updated");
  expect(pool.contents()).toEqual(["v3", "v3", "v3"]);
  await pool.stop();
});

test("passwords and CAs are the fleet's, leaves are each machine's, and a rotation waits for the last machine", async () => {
  const pool = await fleet.pool("tls", 2);
  const [first, second] = pool.machines;
  const file = (path, value) => ({ path, template: true, content: `{{ ${value} }}` });
  const tls = pool.module("tls", {
    secrets: [{ name: "db", generate: { password: { length: 24 } } }],
    certificates: [
      { name: "ca", isCA: true },
      { name: "ssl", issuer: "ca", template: true, dnsNames: ["{{ machine.name }}.mesh"] },
    ],
    files: [
      file("/db", "secrets.db.password"),
      ...["tls.crt", "tls.key", "ca.crt"].map((key) => file(`/${key}`, `secrets.ssl["${key}"]`)),
    ],
  });
  await pool.settle(tls);
  const password = (await fleet.must("secret", "get", "db", "password")).stdout;
  expect(pool.contents("/db")).toEqual([password, password]);
  expect(first.read("/tls.key")).not.toBe(second.read("/tls.key"));
  const roots = (machine) =>
    machine
      .read("/ca.crt")
      .match(/-----BEGIN[^]+?END CERTIFICATE-----/g)
      .map((pem) => new X509Certificate(pem));
  const trusts = (peer, machine) =>
    roots(peer).some((root) => new X509Certificate(machine.read("/tls.crt")).verify(root.publicKey));
  expect(new X509Certificate(second.read("/tls.crt")).subjectAltName).toBe("DNS:tls-2.mesh");
  expect(new Set((await revisionText("tls-1")).match(/(?<=BEGIN PRIVATE KEY-----\\+n)[\w+/]+/g)).size).toBe(
    1,
  );

  const [oldRoot] = roots(first);
  await second.agent.stop();
  await fleet.must("secret", "rotate", "ca");
  await waitUntil("the first trusts both", () => roots(first).length === 2, PATIENCE_MS);
  await pool.until("Stalled", "AgentUnreachable");
  expect([trusts(first, second), trusts(second, first)]).toEqual([true, true]);
  // Nor may it go on while a pool does not render, whose machines might read anything.
  const other = await fleet.pool("typo", 1, { start: false });
  await fleet.cluster.apply([other.module("app", { filez: [] }), other.document()]);
  await other.until("Degraded", "RenderFailed");
  await second.start();
  await pool.until("Updated");
  await sleep(2500);
  expect(
    (await fleet.must("secret", "list", "--json")).json.secrets.find(({ name }) => name === "ca").rotation,
  ).toBe("trusting");
  await fleet.cluster.kubectl(["delete", "pool", "typo"]);
  const isRotated = (machine) =>
    roots(machine).length === 1 && roots(machine)[0].fingerprint !== oldRoot.fingerprint;
  await waitUntil("both have only the new CA", () => pool.machines.every(isRotated), PATIENCE_MS);
  expect([trusts(first, second), trusts(second, first)]).toEqual([true, true]);

  for (const name of ["ca", "db"]) {
    await fleet.cluster.request("DELETE", `${SYSTEM}/secrets/${name}`);
    await pool.until("Degraded", "RenderFailed", `${name} is missing`);
    await expect(fleet.cluster.request("GET", `${SYSTEM}/secrets/${name}`)).rejects.toMatchObject({
      status: 404,
    });
  }
  await pool.stop();
});

test("old revisions are pruned, but not the last that every machine had", async () => {
  const pool = await fleet.pool("prune", 1);
  await pool.settle(pool.app("good"), { paused: true });
  for (let count = 2; count <= 13; count++) {
    await fleet.cluster.request("PATCH", `${API}/modules/prune-app`, { spec: pool.app(`v${count}`).spec });
    await waitUntil(
      "it is published",
      async () => (await pool.status()).revision.startsWith(`${count}-`),
      PATIENCE_MS,
    );
  }
  expect((await pool.status()).revisions.map(({ name }) => Number.parseInt(name))).toEqual([
    1, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13,
  ]);
  const kept = async () =>
    (await fleet.cluster.request("GET", REVISIONS)).items.filter(({ metadata }) =>
      metadata.name.startsWith("pool-prune-"),
    );
  await waitUntil("their modules are deleted", async () => (await kept()).length === 11, PATIENCE_MS);
  await pool.command("rollback");
  await pool.until("Updated");
  expect([...pool.contents(), ...pool.entries()]).toEqual(["good"]);
  await pool.stop();
});
