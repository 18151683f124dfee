import { readFileSync } from "node:fs";
import fc from "fast-check";
import { dump, load as parseYaml } from "js-yaml";
import { describe, expect, test } from "vitest";
import { fromStored, storedForm } from "../../src/config/documents/index.ts";
import { parseDrafts } from "../../src/config/documents/parse.ts";
import { asYaml } from "../../src/config/documents/write.ts";
import { errorsOf, load, machine, module, revisionOf, secret, shown } from "./support.ts";

const MODULE = module(
  "m",
  `when: machine.name == "edge"
use: [{recipe: r, forEach: [x, y], with: {name: "{{ item }}"}}]
services: [{name: app, enabled: true, reads: [{path: /etc/a}]}]
links: [{path: /etc/l, target: "café 🙂"}]
files:
- path: /etc/a
  mode: "0640"
  template: true
  content: |
    password = {{ secrets.s.k }}
    on {{ machine.name }}`,
);
const RECIPE = module("r", `parameters: {name: {}}\ndirectories: [{path: "/{{ params.name }}"}]`).replace(
  "Module",
  "Recipe",
);
const CLEAN = secret("s", "{k: v}") + RECIPE + machine("edge", "{vars: {a: [1, {b: 2}]}}") + MODULE;
const VALUES = CLEAN.split("---\n")
  .slice(1)
  .map((text) => parseYaml(text));
const wide = (text) => Buffer.from(text, "utf16le");
const stored = async (text) => (await load(text)).map(storedForm);

test.each([
  ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
  ["CR", CLEAN.replaceAll("\n", "\r")],
  ["a byte-order mark", `\uFEFF${CLEAN}`],
  ["a mark on each of several joined files", CLEAN.replaceAll("---", "\uFEFF---")],
  ["a mark after each separator", CLEAN.replaceAll("---\n", "---\n\uFEFF")],
  ["UTF-16", wide(`\uFEFF${CLEAN}`)],
  ["big-endian UTF-16", wide(`\uFEFF${CLEAN}`).swap16()],
  ["no last newline", CLEAN.trimEnd()],
  ["blank lines and empty documents", `\n\n# note\n---\n${CLEAN}\n\n---\n...\n`],
  ["blanks after values", CLEAN.replace(/(?<=[\]}"e])(?<!\}\})$/gm, " \t")],
  ["keys in another order", VALUES.map((value) => dump(value, { sortKeys: true, indent: 4 })).join("---\n")],
  ["JSON", JSON.stringify(VALUES)],
  ["JSON with tabs and CRLF", JSON.stringify(VALUES, null, "\t").replaceAll("\n", "\r\n")],
  ["JSON with escapes", JSON.stringify(VALUES).replaceAll("/", "\\/").replace("🙂", "\\ud83d\\ude42")],
  [
    "JSON documents between separators",
    VALUES.map((value) => JSON.stringify(value, null, "\t")).join("\n---\n"),
  ],
  ["JSON documents one after another", VALUES.map((value) => JSON.stringify(value, null, 1)).join("\n")],
  [
    "other cases",
    CLEAN.replaceAll("kind:", "Kind:").replaceAll("apiVersion", "apiversion").replace("Module", "module"),
  ],
  ["Kind: List", dump({ apiVersion: "v1", Kind: "List", Items: VALUES })],
  [
    "a list as the API server gives it",
    `{kind: SecretList, apiVersion: v1, items: [{metadata: {name: s}, stringData: {k: v}}]}\n${CLEAN.slice(CLEAN.indexOf("---", 1))}`,
  ],
])("%s gives the same documents", async (_name, text) => {
  expect(await stored(text)).toEqual(await stored(CLEAN));
});

test.each([CLEAN, secret("s", "{}")])("UTF-16 with no mark is refused, with what to do", async (text) => {
  expect(await errorsOf(load(wide(text)))).toEqual([expect.stringMatching(/^site.yaml:.*save it as UTF-8/i)]);
});

describe("what would be read, but not as it was meant,", () => {
  const editing = (set, path = "/a.json") => module("m", `edits:\n- path: ${path}\n  set: ${set}`);

  test.each([
    ["curly quotes", editing("{a: “no”}"), 8, "curly quotes"],
    ["curly quotes around a key", editing("{“a”: 1}"), 8, "curly quotes"],
    ["a password in curly quotes", secret("s", "{k: ‘hunter2’}"), 5, "curly quotes"],
    ["no-break spaces as indentation", editing("\n    a:\n    \u00a0\u00a0b: 1"), 10, "no-break"],
    ["a no-break space after a colon", editing("{a:\u00a01}"), 8, "no-break"],
    ["a zero-width space after a path", editing("{a: 1}", "/a.json\u200b"), 7, "zero-width"],
    ["no space after a colon", editing("{a:1}"), 8, "a key with no value"],
    ["a long dash", module("m", "commands: [{name: a, run: [nginx, –t]}]"), 6, "long dash"],
  ])("is refused: %s", async (_name, text, line, cause) => {
    const errors = await errorsOf(load(text));
    expect(errors).toEqual([expect.stringMatching(new RegExp(`^site.yaml:${line}: .*${cause}`))]);
    expect(errors[0]).not.toContain("hunter2");
  });

  test("is taken as it is in straight quotes, or inside a text", async () => {
    const [{ data }] = await load(secret("s", `{a: "“x”", b: say “x”, c: “Big” Bob, d: "\u00a0"}`));
    expect([...data.values()].map((bytes) => Buffer.from(bytes, "latin1").toString())).toEqual([
      "“x”",
      "say “x”",
      "“Big” Bob",
      "\u00a0",
    ]);
  });

  test("is in quotes in what we write", async () => {
    const document = {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name: "c" },
      data: { a: "“x”", b: "–t" },
    };
    expect(await errorsOf(load(asYaml([document])))).toEqual([]);
  });

  test("is warned of where yes or no could be a boolean or a word", async () => {
    const text = editing("\n    a: yes\n    b: 'no'") + machine("edge", "{vars: {tls: off, on: yes}}");
    expect(revisionOf(await load(text)).warnings.map(shown)).toEqual([
      expect.stringMatching(/^site.yaml:9: .*as text, not as a boolean \[Write true/),
      expect.stringMatching(/^site.yaml:15: .*condition takes for true \[Write false/),
    ]);
  });

  test("is spelled as its reader needs, for sshd and the kernel", async () => {
    const text = `${editing("{UseDNS: False, X11Forwarding: on, ForceCommand: 'false'}", "/etc/ssh/sshd_config")}  sysctl: {net.ipv4.ip_forward: yes}`;
    const { modules, warnings } = revisionOf(await load(text));
    expect([modules[0].claims.map(({ value }) => value), warnings]).toEqual([
      ["no", "yes", "false", "1", "1"],
      [],
    ]);
  });
});

test("a Secret's values keep their spelling", async () => {
  const [{ data }] = await load(
    secret("s", "{a: 0123, b: 1.10, c: True, d: 1e3, e: 12345678901234567890, f: no, 007: 2024-01-01}"),
  );
  expect(Object.fromEntries(data)).toEqual({
    a: "0123",
    b: "1.10",
    c: "True",
    d: "1e3",
    e: "12345678901234567890",
    f: "no",
    "007": "2024-01-01",
  });
});

test("JSON means what JSON.parse says, however it is spaced, and also in documents one after another", () => {
  const indents = fc.constantFrom("", " ", "\t");
  const between = fc.constantFrom("", " ", "\n", "\r\n");
  const bodies = fc.array(fc.oneof(fc.jsonValue(), fc.constant('}{ \\" ][\\')), { minLength: 1 });
  const property = fc.property(bodies, indents, between, (values, indent, separator) => {
    const texts = values.map((spec) => JSON.stringify({ spec }, null, indent));
    fc.pre(!texts.join().includes("__proto__"));
    const errors = [];
    const drafts = parseDrafts({ text: texts.join(separator), file: "a.json", decrypted: false }, errors);
    expect([errors, drafts.map(({ value }) => value)]).toEqual([[], texts.map((text) => JSON.parse(text))]);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test("the example in the reference renders", async () => {
  const page = readFileSync(new URL("../../docs/documents.md", import.meta.url), "utf8");
  const { modules, warnings } = revisionOf(await load(/```yaml\n(.*?)```/s.exec(page)[1]));
  expect(modules[0].claims[0].desired.bytes).toBe("listen = 192.0.2.3:8080\ntoken = not-a-real-token\n");
  expect(warnings).toEqual([]);
});

describe("a kept document", () => {
  test("is stored again as the same text, and renders the same", async () => {
    const documents = await load(CLEAN + secret("binary", "{k: /wD+}", "data"));
    const kept = documents.map((document) => fromStored(storedForm(document)));
    expect(kept.map(storedForm)).toEqual(documents.map(storedForm));
    expect(revisionOf(kept)).toEqual(revisionOf(documents));
  });

  test("drops annotations, which can repeat a whole Secret", async () => {
    const [text] = await stored(secret("s, annotations: {last-applied: hunter2}", "{}"));
    expect(text).not.toContain("hunter2");
  });

  test.each(['{"data": "hunter2', "[]", "{}", '{"kind": "Module", "metadata": {"name": "m"}}'])(
    "that is damaged (%s) is refused without being quoted",
    async (text) => {
      const errors = await errorsOf((async () => fromStored(text))());
      expect(errors).toEqual([expect.stringContaining("kept")]);
      expect(errors[0]).not.toContain("hunter2");
    },
  );
});
