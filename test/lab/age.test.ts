import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadDocuments } from "../../src/config/load/index.ts";
import { errorsOf, folderWith, module, revisionOf, secret } from "../documents/support.ts";

function newKey() {
  const path = join(folderWith({}), "key.txt");
  execFileSync("age-keygen", ["-o", path], { stdio: "ignore" });
  return { path, recipient: execFileSync("age-keygen", ["-y", path], { encoding: "utf8" }).trim() };
}

const age = (input, keys, flags = []) =>
  execFileSync("age", [...flags, ...keys.flatMap(({ recipient }) => ["-r", recipient])], { input });

const loadWith = (files, ...keys) =>
  loadDocuments([folderWith(files)], { identities: keys.map(({ path }) => path) });

test.each([[[]], [["--armor"]]])(
  "what age %j wrote for several recipients is decrypted by any one",
  async (flags) => {
    const [first, second, stranger] = [newKey(), newKey(), newKey()];
    const files = { "s.yaml.age": age(secret("s", "{k: hunter2}"), [first, second], flags) };
    for (const key of [first, second])
      expect((await loadWith(files, stranger, key))[0].data.get("k")).toBe("hunter2");
    expect(await errorsOf(loadWith(files, stranger))).toEqual([
      expect.stringContaining("is not encrypted to any key"),
    ]);
  },
);

// age encrypts in chunks of 64 KiB.
test.each([0, 1, 65_536, 65_537, 300_000])("a source of %i bytes comes back exactly", async (size) => {
  const [key, bytes] = [newKey(), randomBytes(size)];
  for (const flags of [[], ["--armor"]]) {
    const files = {
      "m.yaml": module("m", "files: [{path: /a, source: a.age}]"),
      "a.age": age(bytes, [key], flags),
    };
    const [{ desired, origin }] = revisionOf(await loadWith(files, key)).modules[0].claims;
    expect(desired.bytes).toBe(bytes.toString("latin1"));
    expect(origin.sensitive).toBe(true);
  }
});

test("a file with one bit changed is refused", async () => {
  const key = newKey();
  const bytes = age(secret("s", "{k: hunter2}"), [key]);
  bytes[bytes.length - 20] ^= 1;
  expect(await errorsOf(loadWith({ "s.yaml.age": bytes }, key))).toEqual([
    expect.stringContaining("is damaged"),
  ]);
});
