import { X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import { verify } from "../mint/peers.ts";
import { asText, loggingService, module, statesOf } from "../support/documents.ts";
import { Machine, STATE } from "../support/machine.ts";
import { keeping, RunningAgent, until, watching } from "./running.ts";

const KEYS = ["tls.crt", "tls.key", "ca.crt"];
const filesOf = (name) =>
  KEYS.map((key) => ({
    path: `/etc/${name}/${key}`,
    template: true,
    content: `{{ secrets.${name}["${key}"] }}`,
  }));
const valuesOf = (machine, name) =>
  Object.fromEntries(KEYS.map((key) => [key, machine.read(`/etc/${name}/${key}`)]));
const reloads = (path) => ({ path, onChange: "reload" });

/** A service whose restart hangs for as long as the file `hold` is there. */
const slowApp = (content) =>
  module("app", {
    files: [{ path: "/etc/app.conf", content }],
    services: [
      {
        name: "app",
        commands: { restart: ["sh", "-c", "echo restart >> log; while test -e hold; do sleep 0.02; done"] },
        reads: [{ path: "/etc/app.conf" }],
      },
    ],
  });

test("a certificate that its CA cuts short of its renewBefore is not renewed over and over", async () => {
  const certificates = [
    { name: "ca", isCA: true, duration: "30d" },
    { name: "ssl", issuer: "ca", dnsNames: ["db.mesh"], duration: "60d", renewBefore: "30d" },
  ];
  const services = [loggingService("db", ["/etc/ssl"])];
  const machine = await keeping(module("db", { certificates, files: filesOf("ssl"), services }));
  machine.takeLog();
  const agent = await watching(machine);
  expect([agent.lines({ event: "minted" }), machine.takeLog()]).toEqual([[], []]);
  const renewsAt = (await agent.metrics())['lightfoot_certificate_renewal_timestamp_seconds{name="ssl"}'];
  expect(Math.round((renewsAt - Date.now() / 1000) / 86_400)).toBe(20);
});

test("a certificate is renewed on time, once, with its key, and only its readers reload", async () => {
  const machine = await keeping(
    module("db", {
      certificates: [
        { name: "ca", isCA: true },
        { name: "ssl", issuer: "ca", dnsNames: ["db.mesh"], duration: "30s", renewBefore: "27s" },
      ],
      files: filesOf("ssl"),
      services: [
        loggingService("server", [reloads("/etc/ssl/tls.crt")]),
        loggingService("client", [reloads("/etc/ssl/ca.crt")]),
      ],
    }),
  );
  const before = valuesOf(machine, "ssl");
  machine.takeLog();
  const agent = new RunningAgent(machine, ["--listen", "0"]);
  await agent.next({ event: "minted", name: "ssl" });
  expect(await agent.next({ event: "disrupted" })).toMatchObject({
    target: "service:server",
    action: "reload",
  });
  await agent.pass();
  const metrics = await agent.metrics();
  await agent.stop();

  const after = valuesOf(machine, "ssl");
  expect({ ...after, "tls.crt": "" }).toEqual({ ...before, "tls.crt": "" });
  expect(verify(after)).toBe("OK");
  const [first, last] = [before, after].map(
    (each) => Date.parse(new X509Certificate(each["tls.crt"]).validTo) / 1000,
  );
  // However slowly this test runs, there is one renewal at most for each three seconds, and one reload for each.
  const renewals = agent.lines({ event: "minted" }).length;
  expect(renewals).toBeLessThanOrEqual((last - first) / 3);
  expect(machine.takeLog()).toEqual(Array(renewals).fill("reload server"));
  expect(metrics['lightfoot_certificate_expiry_timestamp_seconds{name="ssl"}']).toBeGreaterThan(first);
});

test("a CA's rotation that a drifted module holds up is carried on after the repair", async () => {
  const names = ["db", "web"];
  const leaves = names.map((name) => ({ name, issuer: "ca", dnsNames: [`${name}.mesh`] }));
  // Each reload notes whether its peer, as it is at that moment, still trusts its certificate.
  const reader = (name, peer) => {
    const check = `openssl verify -CAfile etc/${peer}/ca.crt etc/${name}/tls.crt >> log 2>&1; true`;
    const services = [{ name, commands: { reload: ["sh", "-c", check] }, reads: [reloads(`/etc/${name}`)] }];
    return module(name, {
      files: [...filesOf(name), { path: `/etc/${name}.conf`, content: "ours\n" }],
      services,
    });
  };
  const pki = module("pki", { certificates: [{ name: "ca", isCA: true }, ...leaves] });
  const machine = await keeping([pki, reader("db", "web"), reader("web", "db")]);
  const before = valuesOf(machine, "db");
  machine.takeLog();
  machine.write("/etc/web.conf", "theirs\n");
  expect(statesOf(await machine.json("secret", "rotate", "ca"))).toMatchObject({
    db: "Ready",
    web: "Drifted",
  });

  const agent = await watching(machine);
  const rotating = async () => (await agent.metrics())['lightfoot_certificate_rotating{name="ca"}'];
  expect(await rotating()).toBe(1);
  expect(machine.read("/etc/db/ca.crt").match(/BEGIN/g)).toHaveLength(2);
  expect(machine.read("/etc/db/tls.crt")).toBe(before["tls.crt"]);

  machine.write("/etc/web.conf", "ours\n");
  await until(async () => (await rotating()) === 0);
  const [db, web] = names.map((name) => valuesOf(machine, name));
  expect(db["ca.crt"].match(/BEGIN/g)).toHaveLength(1);
  expect(db["ca.crt"]).not.toBe(before["ca.crt"]);
  expect(db["tls.key"]).toBe(before["tls.key"]);
  expect([verify(db, [], web["ca.crt"]), verify(web, [], db["ca.crt"])]).toEqual(["OK", "OK"]);
  expect(new Set(machine.takeLog())).toEqual(new Set(["etc/db/tls.crt: OK", "etc/web/tls.crt: OK"]));
});

test("it waits while a person's apply runs, and finishes that apply when it is killed", async () => {
  const machine = await keeping(slowApp("one\n"));
  const agent = await watching(machine);
  machine.takeLog();
  machine.write("/hold", "");
  const apply = machine.start(["apply", "-f", "-"], { input: asText(slowApp("two\n")) });
  await until(() => machine.has("/log"));
  expect((await agent.next({ event: "waiting" })).msg).toContain("holds the lock");
  expect((await agent.get("/healthz")).status).toBe(200);
  apply.child.kill("SIGKILL");
  await apply.result;
  machine.remove("/hold");

  await agent.next({ event: "disrupted", target: "service:app" });
  await agent.idle();
  expect(machine.takeLog()).toEqual(["restart", "restart"]);
  expect(agent.lines({ event: "drift" })).toEqual([]);
  expect([machine.read("/etc/app.conf"), machine.has(`${STATE}/intent.json`)]).toEqual(["two\n", false]);
});

test("a change above --allow waits, and the other modules go on", async () => {
  const machine = new Machine({ "/etc/restart.conf": "found\n", "/etc/reload.conf": "found\n" });
  const documents = ["restart", "reload"].map((onChange) => {
    const path = `/etc/${onChange}.conf`;
    const services = [loggingService(onChange, [{ path, onChange }])];
    return module(onChange, { files: [{ path, content: "ours\n" }], services });
  });
  await machine.apply(documents);
  const agent = await watching(machine, "--allow", "reload");
  for (const name of ["restart", "reload"]) machine.remove(`/etc/${name}.conf`);
  await until(() => agent.lines({ module: "reload", state: "Ready" }).length > 0);
  await agent.idle();
  expect(agent.lines({ module: "restart" }).at(-1)).toMatchObject({ state: "AwaitingApproval" });
  expect([machine.has("/etc/restart.conf"), machine.takeLog()]).toEqual([false, ["reload reload"]]);

  expect((await machine.run("apply")).code).toBe(0);
  await agent.next({ module: "restart", state: "Ready" });
});

test("inputs that failed are not tried again until a person applies", async () => {
  const validate = ["sh", "-c", "echo tried >> log; test -e fixed"];
  const machine = new Machine();
  await machine.apply(module("app", { files: [{ path: "/etc/app.conf", content: "ours\n", validate }] }));
  machine.write("/fixed", "");
  const agent = await watching(machine, "--interval", "100ms");
  await agent.next({ event: "pass" });
  await agent.next({ event: "pass" });
  expect(agent.lines({ event: "state" })).toMatchObject([{ level: "error", state: "Failed" }]);
  expect(machine.takeLog()).toEqual(["tried"]);
  expect((await machine.run("apply")).code).toBe(0);
  await agent.next({ state: "Ready" });
});

test("a service that keeps going down is started five times, and then left to a person", async () => {
  const commands = { start: ["sh", "-c", "echo start >> log; touch up"], status: ["test", "-e", "up"] };
  const machine = await keeping([
    module("app", { services: [{ name: "app", state: "running", commands }] }),
    module("other", { onDrift: "revert", files: [{ path: "/etc/other", content: "ours\n" }] }),
  ]);
  machine.takeLog();
  const agent = await watching(machine, "--interval", "100ms");
  for (let round = 0; round < 5; round++) {
    machine.remove("/up");
    await agent.next({ event: "changed", module: "app" });
  }
  machine.remove("/up");
  await agent.next({ module: "app", state: "Failed", reason: "CrashLoop" });
  machine.write("/etc/other", "theirs\n");
  await agent.next({ event: "changed", module: "other" });
  expect(machine.takeLog()).toHaveLength(5);

  machine.write("/up", "");
  await agent.next({ module: "app", state: "Ready" });
  machine.remove("/up");
  await until(() => machine.has("/up"));
});

test("told to stop, it lets a pass end; one that hangs is left for the next agent to finish", async () => {
  for (const hangs of [false, true]) {
    const machine = new Machine({ "/etc/app.conf": "found\n", "/hold": "" });
    await machine.apply(slowApp("ours\n"));
    machine.remove("/etc/app.conf");
    const agent = new RunningAgent(machine, ["--listen", "off"]);
    await until(() => machine.has("/log"));
    const stopped = agent.stop();
    await agent.next({ event: "stopping" });
    if (!hangs) machine.remove("/hold");
    expect((await stopped).code).toBe(0);
    expect(machine.has(`${STATE}/intent.json`)).toBe(hangs);
    if (!hangs) continue;

    expect(agent.lines().at(-1)).toMatchObject({ event: "stopped", interrupted: true });
    machine.remove("/hold");
    await new RunningAgent(machine, ["--listen", "off"]).next({ module: "app", state: "Ready" });
    expect([machine.has(`${STATE}/intent.json`), machine.takeLog()]).toEqual([false, ["restart", "restart"]]);
  }
});
