import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { positionOf } from "../../src/config/documents/index.ts";
import { parseDrafts } from "../../src/config/documents/parse.ts";
import { readDocument } from "../../src/config/documents/read-document.ts";
import { errorsIn, errorsOf, load, loadFolder, module, revisionOf, secret } from "./support.ts";

test("every error of every file comes in one go, each with its line and what to do", async () => {
  const spec = `onFound: keep
fils: []
files:
- path: etc/a
  contnet: x
  mode: 644
- {path: /b}
services:
- name: app
  reads:
  - {path: /a, on_change: reload}
  validate: app --check`;
  expect(
    await errorsOf(loadFolder({ "a.yaml": module("m", spec), "b.json": '{\n"kind": "Modul"}' })),
  ).toEqual([
    "a.yaml:6: Module/m: spec.onFound must be hold or take",
    "a.yaml:7: Module/m: spec.fils is not a known field [Did you mean files?]",
    "a.yaml:9: Module/m: spec.files[0].path must be an absolute path [Start it with /.]",
    "a.yaml:10: Module/m: spec.files[0].contnet is not a known field [Did you mean content?]",
    'a.yaml:11: Module/m: spec.files[0].mode looks like octal without its leading zero [Write "0644", with the quotes.]',
    'a.yaml:12: Module/m: spec.files[1].content is required, or else base64 or source [For an empty file, write content: "". To leave the contents alone, give only mode, owner or group.]',
    "a.yaml:16: Module/m: spec.services[0].reads[0].on_change is not a known field [Did you mean onChange?]",
    "a.yaml:17: Module/m: spec.services[0].validate must be a list of arguments, such as [app, --check]: nothing is passed to a shell",
    "b.json:2: the kind Modul is not known [Did you mean Module?]",
  ]);
});

test.each([
  ["kind: Certificate", ":1: the kind Certificate is for a cluster"],
  ["just words", ":1: a document must be a mapping"],
  ["a: 1", ":1: this document has no kind"],
  ["kind: Module\nmetadata: {name: m}\napiVersion: v1", ":3: Module/m: apiVersion must be lightfoot.dev/v1"],
  ["kind: Secret\napiVersion: v1", ":1: Secret: metadata.name is required"],
  [secret("a/b", "{}"), ":4: Secret: metadata.name must be up to 253"],
  [
    secret("s", "{a: not base64!}", "data"),
    ":5: Secret/s: this key of data is not base64 [Plain text goes in stringData.]",
  ],
  [`${secret("s", "{a: 'ENC[x]'}")}sops: {mac: x}`, "sops -d site.yaml | lightfoot apply -f -"],
  ["a: 1\nb: 2\na: 3", ":3: not valid YAML: this key is given twice"],
  ['{"a": 1,\n"a": 3}', ":2: not valid YAML: this key is given twice"],
  ['{"__proto__": {}}', "cannot be named __proto__"],
  ["a:\n\tb: 1", ":2: not valid YAML: a tab is used for indentation"],
  ["a:\u00a01\nb: 2", "no-break space"],
  ["```yaml\na: 1\n```", "Remove the lines that start with"],
  ["a: 1\nb: {{ x }}", "needs quotes"],
  ['a: "\\d"', "a backslash starts no known escape"],
  ["a: \x1b[0m", "it holds a control character"],
])("%j is refused", async (text, error) => {
  expect(await errorsIn(text)).toEqual([expect.stringContaining(error)]);
});

test("positions follow documents, aliases and merges", async () => {
  const text = `${secret("s", "{}")}${module("m", "directories:\n- &base\n  path: /a\n  owner: app\n- <<: *base\n  path: /b")}`;
  const [, document] = await load(text.replaceAll("\n", "\r\n"));
  const at = (...steps) => positionOf(document, ["spec", "directories", ...steps]);
  expect([at(1, "path"), at(1, "owner"), at(1, "missing")]).toMatchObject([
    { line: 16, column: 5 },
    { line: 14 },
    { line: 15 },
  ]);
});

describe("a slip of the hand", () => {
  const PASSWORD = "qzxqzxqzxqzx";
  const slips = fc.array(
    fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom(..."\n\t ,:{}[]\"'*&!|>#%@\\-?0", ": ", "{{", "}}", "{%")),
    {
      minLength: 1,
      maxLength: 3,
    },
  );

  function messagesAfter(text, edits, decrypted) {
    for (const [at, cut, typed] of edits)
      text = text.slice(0, at % text.length) + typed + text.slice((at % text.length) + cut);
    const errors = [];
    const documents = parseDrafts({ text, file: "f", decrypted }, errors).map((draft) =>
      readDocument(draft, errors),
    );
    if (errors.length > 0 || documents.length === 0) return errors;
    const { modules, warnings } = revisionOf(documents);
    return [...warnings, ...modules.map(({ blocked }) => blocked)];
  }

  test.each([
    ["a Secret", secret("s", `{a: ${PASSWORD}, b: "${PASSWORD}"}`), false],
    ["a Secret in block style", secret("s", `\n  a: ${PASSWORD}\n  b: |\n    ${PASSWORD}`), false],
    [
      "a decrypted module",
      module(
        "m",
        `files: [{path: /a, template: true, content: ${PASSWORD}}]
containers: [{name: web, image: i, environment: {A: ${PASSWORD}}}]
registries: [{host: r.mesh, username: u, password: ${PASSWORD}}]`,
      ),
      true,
    ],
  ])("in %s crashes nothing, and shows no part of a password", (_name, text, decrypted) => {
    const property = fc.property(slips, (edits) => {
      expect(JSON.stringify(messagesAfter(text, edits, decrypted))).not.toMatch(/qzx|zxq|xqz/);
    });
    fc.assert(property, { seed: 1, numRuns: 600 });
  });
});
