import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { module, secret, statesOf } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

const KEYS = "/root/.ssh/authorized_keys";
const RECORDED = JSON.parse(readFileSync(new URL("../released/ad265a1-keys.json", import.meta.url), "utf8"));

const keys = (name, ...sshAuthorizedKeys) => module(name, { users: [{ name: "root", sshAuthorizedKeys }] });

test("keys that the released version owns are not rewritten, and the unrestricted line that it left is found", async () => {
  const machine = new Machine(RECORDED);
  const report = await machine.json("apply");
  expect(statesOf(report)).toEqual({ people: "Ready", backup: "Held" });
  expect(machine.read(KEYS)).toBe(RECORDED[KEYS]);

  await machine.run("take", "backup");
  await machine.apply(keys("people"));
  expect(machine.read(KEYS)).toBe('ssh-ed25519 OTHER\nrestrict,command="backup" ssh-ed25519 BACKUP\n');
});

test.each([
  ["another comment and spacing", " \tssh-rsa \t KEY\tlaptop\r\n", "ssh-rsa KEY", "Ready"],
  ["another name of its type", "rsa-sha2-512 KEY\n", "ssh-rsa KEY", "Ready"],
  ["options in capitals", 'NO-PTY,Command="A b" ssh-rsa KEY\n', 'no-pty,command="A b" ssh-rsa KEY', "Ready"],
  ["a command in capitals", 'command="A" ssh-rsa KEY\n', 'command="a" ssh-rsa KEY', "Held"],
  ["options where none is declared", 'from="10.*" ssh-rsa KEY\n', "ssh-rsa KEY", "Held"],
  ["another key inside quotes", 'command="x \\" ssh-rsa OTHER" ssh-rsa KEY\n', "ssh-rsa KEY", "Held"],
  ["another key in its comment", "ssh-rsa KEY ssh-rsa OTHER\n", "restrict ssh-rsa KEY", "Held"],
])("a key that is there with %s is not written again", async (_, theirs, declared, state) => {
  const machine = new Machine({ [KEYS]: theirs });
  expect(statesOf(await machine.apply(keys("m", declared)))).toEqual({ m: state });
  expect(machine.read(KEYS)).toBe(theirs);
});

test("a key that is commented out is not there, and a new comment on one that was added is written", async () => {
  const machine = new Machine({ [KEYS]: "# ssh-rsa KEY\n" });
  await machine.apply(keys("m", "ssh-rsa KEY old"));
  await machine.apply(keys("m", "ssh-rsa KEY new"));
  expect(machine.read(KEYS)).toBe("# ssh-rsa KEY\nssh-rsa KEY new\n");
});

test("one module may give a key several lines, and another may not undo its options", async () => {
  const machine = new Machine();
  const lines = ['from="a" ssh-rsa KEY', 'from="b",restrict ssh-rsa KEY'];
  await machine.apply(keys("a", ...lines));
  const { json } = await machine.apply(keys("b", "ssh-rsa KEY"));
  expect(json.modules.map(({ reason }) => reason)).toEqual(["Conflict", "Conflict"]);
  expect(machine.read(KEYS)).toBe(`${lines.join("\n")}\n`);
});

test("a key from a Secret that was there first is revoked, also in a file behind a link", async () => {
  const machine = new Machine({ "/etc/ssh/keys/root": "ssh-rsa CANARY\nssh-rsa OTHER\n" });
  machine.link(KEYS, "/etc/ssh/keys/root");
  const users = [{ name: "root", template: true, sshAuthorizedKeys: ["{{ secrets.s.key }}"] }];
  await machine.apply([secret("s", { key: "ssh-rsa CANARY" }), module("m", { users })]);
  const { output } = await machine.given("apply", keys("m"), "-v");
  expect(machine.read("/etc/ssh/keys/root")).toBe("ssh-rsa OTHER\n");
  expect(output).not.toMatch(/CANARY|SHA256/);
});

test.each([
  ["Match User root\nAuthorizedKeysFile none", "Blocked"],
  ["Match User *,!root\nAuthorizedKeysFile none", "Ready"],
  ["Match Address 10.0.0.0/8\nAuthorizedKeysFile none", "Ready"],
  ["AuthorizedKeysFile /keys/%u\nMatch User r*\nAuthorizedKeysFile %h/.ssh/authorized_keys", "Ready"],
  ["AuthorizedKeysFile .ssh/authorized_keys2\nAuthorizedKeysFile .ssh/authorized_keys", "Blocked"],
])("a key under the sshd configuration %j is %s", async (config, state) => {
  const machine = new Machine({
    "/etc/ssh/sshd_config": "Include sshd_config.d/*.conf\n",
    "/etc/ssh/sshd_config.d/keys.conf": `${config}\n`,
  });
  expect(statesOf(await machine.apply(keys("m", "ssh-rsa KEY")))).toEqual({ m: state });
});

test("a release leaves the line that stood beside one which the released version added", async () => {
  const machine = new Machine(RECORDED);
  await machine.run("release", "backup");
  expect(machine.read(KEYS)).toMatch(/^ssh-ed25519 BACKUP/m);
  expect(machine.read(KEYS)).not.toContain("restrict");
});

const only = (sshAuthorizedKeys, more = {}) =>
  module("m", { users: [{ name: "root", sshAuthorizedKeys, exclusiveKeys: true }], ...more });
const THEIRS = {
  [KEYS]: "# ours\r\nssh-rsa OLD x\r\nssh-rsa KEY y\r\n",
  [`${KEYS}2`]: "no-pty ssh-rsa HIDDEN",
};
const keysIn = (machine) => Object.fromEntries(Object.keys(THEIRS).map((path) => [path, machine.read(path)]));

test("exclusiveKeys names the keys that go, holds them until taken, and gives them back; a later one is drift", async () => {
  const machine = new Machine(THEIRS);
  const documents = [only(["ssh-rsa KEY"]), keys("other", "ssh-rsa FRIEND")];
  const held = await machine.given("apply", documents);
  expect([held.code, held.stdout.match(/remove the key SHA256:/g).length]).toEqual([3, 2]);
  expect((await machine.json("take", "m")).code).toBe(0);
  const taken = { [KEYS]: "# ours\r\nssh-rsa KEY y\r\nssh-rsa FRIEND\r\n", [`${KEYS}2`]: "" };
  expect(keysIn(machine)).toEqual(taken);
  expect(machine.read(`/var/lib/lightfoot/saved/2${KEYS}2`)).toBe(THEIRS[`${KEYS}2`]);

  machine.write(`${KEYS}2`, "ssh-rsa LATER\n");
  expect(statesOf(await machine.json("apply")).m).toBe("Drifted");
  await machine.run("force", "m");
  expect(keysIn(machine)).toEqual(taken);
  expect((await machine.json("release", "m", "other")).code).toBe(0);
  expect(machine.read(KEYS)).toBe(THEIRS[KEYS]);
  expect(machine.read(`${KEYS}2`).trim()).toBe(THEIRS[`${KEYS}2`]);
});

test("those keys return if only the flag goes, and not if the user's entry does", async () => {
  const machine = new Machine(THEIRS);
  await machine.apply(only(["ssh-rsa KEY"]), "--take");
  await machine.apply(keys("m", "ssh-rsa KEY"));
  expect(keysIn(machine)).toEqual(THEIRS);
  await machine.apply(only(["ssh-rsa KEY"]), "--take");
  expect((await machine.apply(module("m", {}))).code).toBe(0);
  expect(keysIn(machine)).toEqual({ [KEYS]: "# ours\r\n", [`${KEYS}2`]: "" });
  expect((await machine.apply(only(undefined))).output).toContain("exclusiveKeys needs sshAuthorizedKeys");
});
