// The real systemd judges its filters in test/lab/recipes/.
import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { module, render } from "./support.ts";

async function rendered(filter, value) {
  const machine = {
    apiVersion: "lightfoot.dev/v1",
    kind: "Machine",
    metadata: { name: "m" },
    spec: { vars: { value } },
  };
  const files = `files: [{path: /a, template: true, content: "{{ machine.vars.value | ${filter} }}"}]`;
  const [{ claims, blocked }] = (await render(module("m", files), `---\n${JSON.stringify(machine)}\n`))
    .modules;
  return blocked?.message ?? Buffer.from(claims[0].desired.bytes, "latin1").toString();
}

const AWKWARD = 'it\'s "a" $HOME `id` \\ 100% (.*)[x]{2}|+?^\né';

test("sh reads back what shell_quote wrote", async () => {
  const word = await rendered("shell_quote", AWKWARD);
  expect(execFileSync("sh", ["-c", `printf %s ${word}`], { encoding: "utf8" })).toBe(AWKWARD);
});

test("regex_escape matches its text and no other", async () => {
  expect(AWKWARD).toMatch(new RegExp(`^${await rendered("regex_escape", AWKWARD)}$`));
  expect("axb").not.toMatch(new RegExp(await rendered("regex_escape", "a.b")));
});

test.each([
  ["systemd_command", ["echo", "$A 5%\n", ";", "", 7], String.raw`"echo" "$$A 5%%\x0a" ";" "" "7"`],
  ["systemd_quote", 'A="$b\\', String.raw`"A=\"$b\\"`],
  ["systemd_text", "/srv/100% mine", "/srv/100%% mine"],
  ["systemd_path", "//.a/my disk-é/./b.c/", String.raw`\x2ea-my\x20disk\x2d\xc3\xa9-b.c`],
  ["systemd_path", "/", "-"],
])("%s of %j", async (filter, value, text) => {
  expect(await rendered(filter, value)).toBe(text);
});

test.each([
  ["systemd_command", ["+hunter2"], "neither a name nor an absolute path"],
  ["systemd_command", "hunter2 -v", "no list"],
  ["systemd_text", "hunter2\nUser=root", "a control character"],
  ["systemd_text", "hunter2\\", "a backslash at the end"],
  ["systemd_path", "/a/../hunter2", "has .. in it"],
  ["shell_quote", ["hunter2"], "not text"],
])("%s refuses %j, and does not quote it", async (filter, value, words) => {
  const message = await rendered(filter, value);
  expect(message).toContain(words);
  expect(message).not.toContain("hunter2");
});

// The real PostgreSQL judges the hash itself, in test/lab/recipes/.
test("scram_sha_256 depends on its salt alone, and refuses a password that clients would normalise", async () => {
  const hash = await rendered("scram_sha_256: 'a'", "hunter2");
  expect(hash).toMatch(/^SCRAM-SHA-256\$4096:\S{24}\$\S{44}:\S{44}$/);
  expect(await rendered("scram_sha_256: 'a'", "hunter2")).toBe(hash);
  expect(await rendered("scram_sha_256: 'b'", "hunter2")).not.toBe(hash);
  expect(await rendered("scram_sha_256: 'a'", "hünter2")).toContain("not printable ASCII");
  expect(await rendered("scram_sha_256", "hunter2")).toContain("no salt");
});
