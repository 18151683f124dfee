import { join } from "node:path";
import { armor, Encrypter, generateIdentity, identityToRecipient } from "age-encryption";
import { expect, test } from "vitest";
import { fromStored, storedForm } from "../../src/config/documents/index.ts";
import { loadDocuments } from "../../src/config/load/index.ts";
import { configMap, errorsOf, folderWith, module, revisionOf, secret } from "./support.ts";

const identity = await generateIdentity();

async function encrypted(text) {
  const encrypter = new Encrypter();
  encrypter.addRecipient(await identityToRecipient(identity));
  return Buffer.from(await encrypter.encrypt(text));
}

function loadWith(files, key = `# created: today\r\n${identity}\r\n`) {
  const identities = key === null ? [] : [join(folderWith({ key }), "key")];
  return loadDocuments([folderWith(files)], { identities });
}

const sensitivities = (documents) =>
  revisionOf(documents).modules[0].claims.map(({ origin }) => origin.sensitive);

test.each([
  ["binary", (bytes) => bytes],
  ["armored", (bytes) => armor.encode(bytes)],
  ["armored, saved on Windows", (bytes) => `\uFEFF${armor.encode(bytes).replaceAll("\n", "\r\n")}\r\n`],
])("a %s file is decrypted", async (_name, save) => {
  const [document] = await loadWith({ "s.yaml.age": save(await encrypted(secret("s", "{k: hunter2}"))) });
  expect(document.data.get("k")).toBe("hunter2");
});

test("all of a decrypted module is sensitive, also once it is kept", async () => {
  const [document] = await loadWith({
    "m.yaml.age": await encrypted(module("m", "files: [{path: /a, content: x}]")),
  });
  expect(document.confidential).toBe(true);
  expect(sensitivities([fromStored(storedForm(document))])).toEqual([true]);
});

test("a decrypted source or ConfigMap makes only its own readers sensitive", async () => {
  const documents = await loadWith({
    "a.age": await encrypted("hunter2"),
    "c.yaml.age": await encrypted(configMap("c", "{k: v}")),
    "m.yaml": module(
      "m",
      `files: [{path: /a, source: a.age}, {path: /b, content: b}, {path: /c, template: true, content: "{{ configs.c.k }}"}]`,
    ),
  });
  expect(sensitivities(documents.map((document) => fromStored(storedForm(document))))).toEqual([
    true,
    false,
    true,
  ]);
});

test.each([
  ["no identity", null, "Give the key with --identity FILE"],
  ["another identity", await generateIdentity(), "is not encrypted to any key in key"],
  ["an empty identity file", "# nothing\n", "holds no key"],
  ["a damaged identity", identity.slice(0, -1), "has a line that is not an age key"],
])("with %s, the error says so and quotes no key", async (_name, key, error) => {
  const errors = await errorsOf(loadWith({ "s.yaml.age": await encrypted(secret("s", "{}")) }, key));
  expect(errors).toEqual([expect.stringContaining(error)]);
  expect(errors[0]).not.toContain("AGE-SECRET-KEY");
});

test("a file that is cut short, or not encrypted at all, is refused", async () => {
  const text = secret("s", "{k: v}");
  const errors = await errorsOf(
    loadWith({ "a.yaml.age": (await encrypted(text)).subarray(0, -5), "b.yaml.age": text }),
  );
  expect(errors).toEqual([
    expect.stringContaining("is damaged"),
    expect.stringContaining("is not an age file"),
  ]);
});

test("a password with braces in a decrypted template is not taken for a name to show", async () => {
  const text = module("m", `files: [{path: /a, template: true, content: "pass=a{{hunter2}}b"}]`);
  const { blocked } = revisionOf(await loadWith({ "m.yaml.age": await encrypted(text) })).modules[0];
  expect(blocked.message).toBe("spec.files[0].content needs a variable that is missing");
});
