// A report says what happens in words that need no knowledge of how it is done.
import { expect, test } from "vitest";
import { Redactor } from "#model/redaction.ts";
import { changesOf } from "#report/changes.ts";
import { changeLines } from "#report/lines.ts";
import { module } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

const look = { style: new Proxy({}, { get: () => (text) => text }), verbose: false };

/** Accounts and packages are not changed under --root, so their steps are written out. */
function lineOf(verdict, ...operations) {
  const steps = operations.map((operation) => ({
    module: "m",
    resource: `${operation.setting.type}:${operation.setting.name}`,
    verdict,
    done: true,
    operation: { type: "setting", ...operation },
  }));
  return changeLines(changesOf({ steps })[0], new Redactor(), look)[0].trim();
}

test("a new account is not followed by the names of its fields, and a lifted hold is called so", () => {
  const user = { type: "user", name: "shop" };
  const shell = { setting: { ...user, field: "shell" }, after: "/bin/sh" };
  expect(lineOf("create", { setting: user, after: "present" }, shell)).toBe("+ user shop");
  const hold = { setting: { type: "package", name: "sudo", field: "hold" }, before: "present" };
  expect(lineOf("giveBack", hold)).toBe("~ package sudo  hold lifted; the hold is no longer declared");
});

test("a release says that a key which was removed gives access again", async () => {
  const machine = new Machine({ "/root/.ssh/authorized_keys": "ssh-rsa THEIRS\n" });
  const users = [{ name: "root", sshAuthorizedKeys: ["ssh-rsa OURS"], exclusiveKeys: true }];
  await machine.apply(module("m", { users }), "--take");
  const { stdout } = await machine.run("release", "m");
  expect(stdout).toMatch(/the key SHA256:\S+ was put back, and gives access again/);
  expect(stdout).not.toContain("(line)");
});

test("a release says why it stops a service", async () => {
  const machine = new Machine();
  const commands = { start: ["touch", "up"], stop: ["rm", "up"], status: ["test", "-e", "up"] };
  await machine.apply(module("m", { services: [{ name: "web", state: "running", commands }] }));
  expect((await machine.run("release", "m", "--dry-run")).stdout).toContain(
    "because its state is no longer declared, and it did not run before",
  );
});
