import { execFileSync, spawnSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import * as fs from "node:fs";
import { expect, test } from "vitest";
import { lightfoot, program } from "../support/cli.ts";
import { module, secret } from "../support/documents.ts";
import { machineDocument, pool, Site, states } from "./fleet-support.ts";

const file = (name, content, more = {}) =>
  module(name, { files: [{ path: `/etc/${name}.conf`, content, template: true }], ...more });

test("a plan groups alike machines and writes nothing; an apply passes over one that is unreachable", async () => {
  const site = new Site("a", "b", "c");
  site.declare(site.app("v1")).ssh.setDown("a");
  const before = site.host("b").snapshot({ withState: true });
  const plan = await site.run("plan", "-f", "site");
  expect(plan.stdout).toMatch(/^b, c {2}Pending\n[^]*\+ v1 b\n[^]*contents are those for b/);
  expect(plan.stdout).toMatch(/^a {2}Unreachable: .*Connection refused/m);
  expect(plan.stdout).toMatch(
    /^! restart app on b and c\n.*\nNext: lightfoot apply -f site -i hosts.yaml\n$/m,
  );
  expect(plan.code).toBe(1);
  expect(site.host("b").snapshot({ withState: true })).toEqual(before);

  const calls = site.ssh.calls().length;
  const applied = await site.apply();
  expect([applied.code, states(applied)]).toEqual([1, { a: "Unreachable", b: "Ready", c: "Ready" }]);
  expect(applied.json).toMatchObject({ version: 1, level: "restart" });
  expect(applied.json.machines[1].report.changes).toMatchObject([
    { resource: "file:/etc/app.conf", done: true },
  ]);
  expect(applied.stderr).toContain("b: applying (level restart)\nb: updated\nc: applying");
  expect(site.takeLog()).toEqual(["v1 b", "v1 c"]);
  expect(site.ssh.calls().length - calls).toBe(3);

  const settled = site.host("b").snapshot({ withState: true });
  expect((await site.apply("--limit", "b")).code).toBe(0);
  expect(site.host("b").snapshot({ withState: true })).toEqual(settled);
});

test("a bad change stops at the canary however often it is applied, and a rollback clears it", async () => {
  const site = new Site("a", "b");
  await site.declare(site.app("v1"), pool("web", { canary: { machines: 1 } })).apply();
  site.declare(site.app("bad"), pool("web", { canary: { machines: 1 } })).takeLog();
  for (let tries = 0; tries < 2; tries++) {
    const failed = await site.apply();
    expect([failed.code, states(failed)]).toEqual([1, { a: "Failed", b: "Pending" }]);
    expect(site.takeLog().filter((line) => line.endsWith(" b"))).toEqual([]);
    expect([site.version("a"), site.version("b")]).toEqual(["v1", "v1"]);
  }
  const status = await site.json("status");
  expect(
    status.json.pools[0].conditions.map(({ type, status: is, reason }) => `${type} ${is} ${reason}`),
  ).toEqual([
    "Updating False Halted",
    "Updated False Halted",
    "Stalled True Halted",
    "Degraded True ApplyFailed",
    "Ready True AllReady",
  ]);
  expect(status.code).toBe(1);
  expect(states(await site.json("rollback"))).toEqual({ a: "Ready", b: "Ready" });
  expect([site.version("a"), site.version("b")]).toEqual(["v1", "v1"]);
  expect((await site.run("status")).stdout).toMatch(/Pool web[^]*Updated +True[^]*2 machines: 2 Ready/);
});

test("a canary that falls ill in its soak goes back", async () => {
  const site = new Site("a", "b");
  await site.declare(site.app("v1")).apply();
  const running = site.declare(site.app("v2")).start(["apply", "-f", "site", "--soak", "10m"]);
  await expect.poll(() => running.text.stderr, { timeout: 120_000 }).toContain("a: soaking");
  site.host("a").write("/sick", "");
  await expect.poll(() => running.text.stderr, { timeout: 120_000 }).toContain("a: halts");
  site.host("a").remove("/sick");
  const { code, stdout } = await running.result;
  expect(stdout).toMatch(/^a {2}Failed: app was not healthy.*; it went back$/m);
  expect(stdout).toMatch(/^b {2}Pending: it was left as it is/m);
  expect([code, site.version("a"), site.version("b")]).toEqual([1, "v1", "v1"]);
});

test("a rollback takes back one rollout, also one that took two commands, and no other", async () => {
  const site = new Site("a", "b", "c");
  const of = (web, db) => [
    file("web", web, { when: 'machine.name != "c"' }),
    file("db", db, { when: 'machine.name == "c"' }),
  ];
  const contents = () =>
    ["a", "b", "c"].map((name) => site.host(name).read(`/etc/${name === "c" ? "db" : "web"}.conf`));
  await site.declare(...of("1", "1")).apply();
  await site.declare(...of("1", "2")).apply("-l", "c");
  await site.declare(...of("2", "2")).apply("-l", "a");
  await site.apply("-l", "b");
  expect((await site.json("rollback")).code).toBe(0);
  expect(contents()).toEqual(["1", "1", "2"]);
  await site.json("rollback");
  expect(contents()).toEqual(["1", "1", "1"]);
  await site.apply("-l", "a");
  await site.declare(...of("3", "1")).apply("-l", "a");
  expect([(await site.json("rollback", "3", "-l", "a")).code, contents()[0]]).toEqual([0, "1"]);
  const history = await site.json("history", "-l", "c");
  expect(history.json.machines[0].report.entries.map(({ command }) => command)).toEqual([
    "apply",
    "apply",
    "rollback",
  ]);
});

test("one approval covers the plans shown, is void if one changes, and is used once", async () => {
  const site = new Site("a", "b");
  const strict = ["--allow", "reload"];
  const { approval } = (await site.declare(site.app("v1")).plan()).json;
  const changed = await site.declare(site.app("v2")).apply(...strict, "--approve", approval);
  expect([changed.code, states(changed)]).toEqual([3, { a: "AwaitingApproval", b: "AwaitingApproval" }]);
  expect(changed.json.warnings.join()).toContain("is void");
  expect(site.takeLog()).toEqual([]);
  expect((await site.declare(site.app("v1")).apply(...strict, "--approve", approval)).code).toBe(0);
  expect(site.takeLog()).toEqual(["v1 a", "v1 b"]);

  await site.json("release", "app");
  expect(site.version("a")).toBeUndefined();
  expect((await site.apply(...strict, "--approve", approval)).code).toBe(3);
});

test("a module that -f lacks stays, and one that is pruned or whose when ends waits for an approval", async () => {
  const site = new Site("a");
  await site.declare(file("one", "1"), file("two", "2"), file("three", "3")).apply();
  expect((await site.declare(file("one", "new")).apply()).code).toBe(0);
  expect(["one", "two"].map((name) => site.host("a").read(`/etc/${name}.conf`))).toEqual(["new", "2"]);

  site.declare(file("one", "new"), file("two", "2", { when: "machine.name == 'z'" }));
  expect((await site.plan()).json.machines[0]).toMatchObject({ state: "AwaitingApproval", omitted: ["two"] });
  const pruned = await site.apply("--prune");
  expect([pruned.code, pruned.json.machines[0].omitted.toSorted()]).toEqual([3, ["three", "two"]]);
  expect(site.host("a").has("/etc/two.conf")).toBe(true);

  const command = `${process.execPath} ${program()} apply -f site -i hosts.yaml --prune`;
  const asked = spawnSync("script", ["--quiet", "--return", "--command", command, "/dev/null"], {
    cwd: site.folder,
    env: { ...process.env, ...site.ssh.env },
    input: "y\n",
    encoding: "utf8",
  });
  expect(asked.stdout).toMatch(/releases module two[^]*Go ahead with this cutover on 1 machine\? \[y\/N\]/);
  expect([asked.status, site.host("a").has("/etc/two.conf"), site.host("a").has("/etc/three.conf")]).toEqual([
    0,
    false,
    false,
  ]);
});

test("take and force need no documents, and hold for one grant", async () => {
  const site = new Site("a");
  const host = site.host("a");
  host.write("/etc/web.conf", "theirs");
  const held = await site.declare(file("web", "ours")).run("apply", "-f", "site");
  expect([held.code, held.stdout]).toEqual([
    3,
    expect.stringContaining("Next: lightfoot take web -i hosts.yaml"),
  ]);
  expect(await site.run("take", "wbe")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Did you mean web?"),
  });
  expect([(await site.json("take", "web")).code, host.read("/etc/web.conf")]).toEqual([0, "ours"]);
  host.write("/etc/web.conf", "hotfix");
  expect([(await site.json("force", "web", "--reason", "in git")).code, host.read("/etc/web.conf")]).toEqual([
    0,
    "ours",
  ]);
  expect((await host.json("history")).json.entries.at(-1)).toMatchObject({
    command: "force web",
    reason: "in git",
  });
  host.write("/etc/web.conf", "hotfix");
  expect(states(await site.json("apply"))).toEqual({ a: "Drifted" });
  expect([(await site.json("release", "web", "--keep")).code, host.read("/etc/web.conf")]).toEqual([
    0,
    "hotfix",
  ]);
});

test("--limit leaves machines whole, and one outside it that is down uses the budget", async () => {
  const site = new Site("a", "b", "c");
  const peers = file("peers", "{{ machines | map: 'name' | join: ' ' }}");
  await site.declare(site.app("v1"), peers).apply("-l", "a,b");
  expect(site.host("a").read("/etc/peers.conf")).toBe("a b c");
  site.host("b").write("/sick", "");
  const starved = await site.declare(site.app("v2"), peers).apply("-l", "a");
  expect(starved.json.machines).toMatchObject([
    {
      name: "a",
      state: "Pending",
      reason: "BudgetExhausted",
      message: expect.stringContaining("b: app was not healthy"),
    },
  ]);
  expect([starved.code, site.version("a")]).toEqual([3, "v1"]);
  expect((await site.apply("-l", "a", "--max-unavailable", "2")).code).toBe(0);
  expect(["a", "b", "c"].map(site.version)).toEqual(["v2", "v1", undefined]);
});

test("a machine gets only its own secrets, on the wire and on its disk", async () => {
  const site = new Site(
    machineDocument("web", {}, { role: "web" }),
    machineDocument("db", {}, { role: "db" }),
    "spare",
  );
  const values = { web: "cookie-3f9a1c77", db: "password-81be44d0" };
  const documents = Object.keys(values).flatMap((role) => {
    const selector = { matchLabels: { role } };
    fs.writeFileSync(site.path(`tap-${role}`), `#!/bin/sh\ntee -a ${site.path(`wire-${role}`)} | sh "$@"\n`, {
      mode: 0o755,
    });
    site.ssh.setProfile(role, `login_shell=${site.path(`tap-${role}`)}`);
    return [
      { ...file(role, `{{ secrets.all.${role} }}`), metadata: { name: role, labels: { role } } },
      pool(role, { moduleSelector: selector, machineSelector: selector }),
    ];
  });
  const applied = await site.declare(secret("all", values), ...documents).apply("-v");
  expect([applied.code, states(applied)]).toEqual([0, { db: "Ready", spare: "Skipped", web: "Ready" }]);
  for (const role of ["web", "db"]) {
    const disk = JSON.stringify(site.host(role).snapshot({ withState: true }));
    for (const seen of [disk, fs.readFileSync(site.path(`wire-${role}`), "latin1")])
      expect(
        Object.keys(values).filter(
          (each) => seen.includes(values[each]) || seen.includes(btoa(values[each])),
        ),
      ).toEqual([role]);
    expect(applied.output + site.ssh.calls().join()).not.toContain(values[role]);
  }
  expect(
    execFileSync("find", [site.host("db").path("/var/lib/lightfoot/secrets"), "-perm", "/077"], {
      encoding: "utf8",
    }),
  ).toBe("");
});

test("a host's name stays text, and a forgotten -i changes nothing here", async () => {
  const site = new Site("a").declare(file("web", "1"));
  const options = { cwd: site.folder, env: site.ssh.env };
  const odd = await lightfoot(["plan", "-f", "site", "-H", "x\x1b[2J\nNext: rm"], options);
  expect([odd.code, odd.output.includes("\x1b"), /^Next: rm/m.test(odd.output)]).toEqual([2, false, false]);
  const named = await lightfoot(["plan", "-f", "site", "--host=-x\x1b[2J\ny"], options);
  expect([named.code, named.output.includes("\x1b"), /^y/m.test(named.output)]).toEqual([1, false, false]);
  const local = await site.host("a").run("apply", "-f", site.path("site"), "--limit", "a");
  expect([local.code, local.stderr, site.host("a").has("/etc/web.conf")]).toEqual([
    2,
    expect.stringContaining("--limit needs -H or -i"),
    false,
  ]);
});

test("a password that only a machine outside --limit has is not made again", async () => {
  const site = new Site("a", "b");
  site.declare(
    file("db", "{{ secrets.db.password }}", { secrets: [{ name: "db", generate: { password: {} } }] }),
  );
  await site.apply("-l", "a");
  fs.rmSync(site.path("site/lightfoot-secrets.age"));
  const blocked = await site.apply("-l", "b");
  expect(blocked.json.machines).toMatchObject([
    { state: "Blocked", message: expect.stringContaining("a has") },
  ]);
  expect([blocked.code, fs.existsSync(site.path("site/lightfoot-secrets.age"))]).toEqual([3, false]);
});

test("a renamed CA is rotated in one command, with no approval", async () => {
  const site = new Site("a", "b");
  const tls = (commonName) =>
    module("tls", {
      certificates: [
        { name: "ca", isCA: true, commonName },
        { name: "leaf", issuer: "ca", dnsNames: ["{{ machine.name }}"], template: true },
      ],
      files: ["ca.crt", "tls.crt"].map((key) => ({
        path: `/etc/${key}`,
        content: `{{ secrets.leaf["${key}"] }}`,
        template: true,
      })),
    });
  await site.declare(tls("old")).apply();
  expect((await site.declare(tls("new")).apply()).code).toBe(0);
  for (const name of ["a", "b"]) {
    const trusted = site.host(name).read("/etc/ca.crt");
    const leaf = new X509Certificate(site.host(name).read("/etc/tls.crt"));
    expect([trusted.match(/BEGIN/g).length, leaf.issuer, leaf.subjectAltName]).toEqual([
      1,
      "CN=new",
      `DNS:${name}`,
    ]);
    expect(leaf.verify(new X509Certificate(trusted).publicKey)).toBe(true);
  }
});

test("machines that fail together are each failed, and what they print stays text", async () => {
  const site = new Site("a", "b");
  const noisy = [
    "sh",
    "-c",
    String.raw`for n in $(seq 300); do printf '\033[2J'; done; printf '\nNext: rm\n'; exit 1`,
  ];
  site.declare(module("app", { commands: [{ name: "noisy", run: noisy }] }));
  const { code, stdout, output } = await site.run("apply", "-f", "site", "--max-unavailable", "2");
  expect([code, output.includes("\x1b"), /^Next: rm/m.test(output)]).toEqual([1, false, false]);
  expect(stdout).toContain("2 machines: 2 Failed.");
});
