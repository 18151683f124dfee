import { expect, test } from "vitest";
import { module } from "../support/documents.ts";
import { Machine, STATE } from "../support/machine.ts";

const GENERATED = `${STATE}/secrets/generated`;
const file = (path, value) => ({ path, template: true, content: `{{ ${value} }}` });
const db = (more = {}) =>
  module("db", {
    secrets: [{ name: "db", generate: { password: {} } }],
    certificates: [
      { name: "ca", isCA: true },
      { name: "ssl", issuer: "ca", ...more },
    ],
    files: [
      file("/etc/password", "secrets.db.password"),
      file("/etc/tls.key", 'secrets.ssl["tls.key"]'),
      file("/etc/ca.crt", 'secrets.ssl["ca.crt"]'),
    ],
  });

async function applied() {
  const machine = new Machine();
  expect((await machine.apply(db())).code).toBe(0);
  return machine;
}

test.each([
  ["db", "/etc/password"],
  ["ssl", "/etc/tls.key"],
])("%s is not made again when its file is lost, until it is rotated", async (name, path) => {
  const machine = await applied();
  const before = machine.read(path);
  machine.remove(`${GENERATED}/${name}.json`);
  for (const result of [await machine.json("status"), await machine.json("apply"), await machine.apply(db())])
    expect([result.code, result.json.modules[0].reason]).toEqual([3, "MissingSecret"]);
  expect([machine.read(path), machine.has(`${GENERATED}/${name}.json`)]).toEqual([before, false]);

  expect((await machine.run("secret", "rotate", name)).code).toBe(0);
  expect(machine.read(path)).not.toBe(before);
});

test("a CA that is lost along with its leaves is not made again, and a restored store changes nothing", async () => {
  const machine = await applied();
  const before = machine.snapshot();
  const backup = ["db", "ca", "ssl"]
    .map((name) => `${GENERATED}/${name}.json`)
    .map((path) => [path, machine.read(path)]);
  for (const [path] of backup) machine.remove(path);
  expect((await machine.json("apply")).json.modules[0].reason).toBe("MissingSecret");
  expect(machine.has(`${GENERATED}/ca.json`)).toBe(false);

  for (const [path, text] of backup) machine.write(path, text, 0o600);
  expect((await machine.run("apply")).code).toBe(0);
  expect(machine.snapshot()).toEqual(before);
});

test("a certificate that could not be made earlier is not taken for lost", async () => {
  const machine = new Machine();
  expect((await machine.apply(db({ issuer: "typo" }))).code).toBe(3);
  expect((await machine.apply(db())).code).toBe(0);
});
