import { X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import { loggingService, module } from "../support/documents.ts";
import { Machine, STATE } from "../support/machine.ts";

const from = (path, value) => ({ path, template: true, content: `{{ ${value} }}` });

const site = (dnsNames = ["db.mesh"]) => [
  module("pki", { certificates: [{ name: "ca", isCA: true }] }),
  module("db", {
    secrets: [{ name: "db", generate: { password: { length: 40 }, admin: {} } }],
    certificates: [{ name: "ssl", issuer: "ca", dnsNames }],
    files: [
      from("/etc/db/password", "secrets.db.password"),
      from("/etc/db/tls/crt", 'secrets.ssl["tls.crt"]'),
      from("/etc/db/tls/key", 'secrets.ssl["tls.key"]'),
    ],
    services: [loggingService("db", ["/etc/db", { path: "/etc/db/tls", onChange: "reload" }])],
  }),
  module("client", {
    files: [from("/etc/client/ca.crt", 'secrets.ca["ca.crt"]')],
    services: [loggingService("client", ["/etc/client"])],
  }),
];

async function applied() {
  const machine = new Machine();
  expect((await machine.apply(site())).code).toBe(0);
  machine.takeLog();
  return machine;
}

const certificate = (machine, path) => new X509Certificate(machine.read(path));

test("a password is made once, listed without its value, and printed only by get", async () => {
  const machine = await applied();
  const password = machine.read("/etc/db/password");
  expect(password).toMatch(/^[A-Za-z0-9]{40}$/);
  expect((await machine.apply(site())).json.changes).toEqual([]);
  const listed = await machine.json("secret", "list");
  expect(listed.json.secrets.map(({ name, module }) => `${name} ${module}`)).toEqual([
    "ca pki",
    "db db",
    "ssl db",
  ]);
  expect(listed.output + (await machine.run("secret", "list")).output).not.toMatch(
    new RegExp(`${password}|PRIVATE`),
  );
  expect((await machine.run("secret", "get", "db", "password")).stdout).toBe(password);
  expect((await machine.run("secret", "get", "db", "pasword")).code).toBe(2);
});

test("rotating a key disturbs only its readers, and a dry run rotates nothing", async () => {
  const machine = await applied();
  const password = machine.read("/etc/db/password");
  await machine.run("secret", "rotate", "db", "admin");
  expect((await machine.json("secret", "rotate", "db", "--dry-run")).json.level).toBe("restart");
  await machine.run("apply");
  expect([machine.read("/etc/db/password"), machine.takeLog()]).toEqual([password, []]);
  await machine.run("secret", "rotate", "db", "password");
  expect([machine.read("/etc/db/password") === password, machine.takeLog()]).toEqual([false, ["restart db"]]);
});

test("new names reissue a certificate with its key, and reload only its reader", async () => {
  const machine = await applied();
  const key = machine.read("/etc/db/tls/key");
  await machine.apply(site(["db.mesh", "db2.mesh"]));
  expect([
    certificate(machine, "/etc/db/tls/crt").checkHost("db2.mesh"),
    machine.read("/etc/db/tls/key"),
    machine.takeLog(),
  ]).toEqual(["db2.mesh", key, ["reload db"]]);
});

test("a CA's rotation waits for a reader that has not learned to trust the new one", async () => {
  const machine = await applied();
  const [old, trust, leaf] = [
    certificate(machine, "/etc/client/ca.crt"),
    machine.read("/etc/client/ca.crt"),
    machine.read("/etc/db/tls/crt"),
  ];
  machine.write("/etc/client/ca.crt", "edited");
  expect((await machine.run("secret", "rotate", "ca")).code).toBe(3);
  expect([
    machine.read("/etc/db/tls/crt"),
    (await machine.json("secret", "list")).json.secrets[0].rotation,
  ]).toEqual([leaf, "trusting"]);

  machine.write("/etc/client/ca.crt", trust);
  expect((await machine.run("apply")).code).toBe(0);
  expect(machine.takeLog()).toEqual(["restart client", "reload db", "restart client"]);
  const [reissued, root] = [
    certificate(machine, "/etc/db/tls/crt"),
    certificate(machine, "/etc/client/ca.crt"),
  ];
  expect([
    reissued.verify(root.publicKey),
    reissued.verify(old.publicKey),
    machine.read("/etc/client/ca.crt").match(/BEGIN/g).length,
  ]).toEqual([true, false, 1]);
});

test("only delete removes a secret, and only once no module declares it", async () => {
  const machine = await applied();
  const password = machine.read("/etc/db/password");
  expect((await machine.run("secret", "delete", "db")).code).toBe(2);
  await machine.run("release", "db");
  await machine.apply(site());
  expect(machine.read("/etc/db/password")).toBe(password);
  await machine.run("release", "db");
  expect([
    (await machine.run("secret", "delete", "db")).code,
    (await machine.run("secret", "get", "db")).code,
  ]).toEqual([0, 2]);
});

test("a lost CA that has leaves blocks, and is never made again", async () => {
  const machine = await applied();
  machine.remove(`${STATE}/secrets/generated/ca.json`);
  const before = machine.snapshot();
  const { code, json } = await machine.json("apply");
  expect([
    code,
    json.modules[0].reason,
    machine.has(`${STATE}/secrets/generated/ca.json`),
    machine.snapshot(),
  ]).toEqual([3, "MissingCA", false, before]);
});
