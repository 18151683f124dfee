// Checked by Python's jsonschema, on documents as a YAML 1.2 editor reads them.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { READERS } from "../../src/config/documents/read-document.ts";
import { lightfoot } from "../support/cli.ts";
import { asText, module } from "../support/documents.ts";

const VALIDATE = `
import json, sys, jsonschema
schema, documents = json.load(sys.stdin)
jsonschema.Draft7Validator.check_schema(schema)
validator = jsonschema.Draft7Validator(schema)
print(json.dumps([[f"{list(e.absolute_path)}: {e.message}" for e in validator.iter_errors(each)] for each in documents]))`;

let schema;
beforeAll(async () => {
  schema = JSON.parse((await lightfoot(["schema"])).stdout);
});

/** Debian's own Python, which has the package. */
const errorsOf = (documents) =>
  JSON.parse(
    execFileSync("/usr/bin/python3", ["-c", VALIDATE], {
      input: JSON.stringify([schema, documents]),
      encoding: "utf8",
    }),
  );

const documentsIn = (text) =>
  parseAllDocuments(text, { merge: true })
    .map((each) => each.toJS())
    .filter((each) => each?.apiVersion && schema.properties.kind.enum.includes(each.kind));

test("every document in the examples and the docs is valid", () => {
  const files = [
    "README.md",
    ...["examples", "docs"].flatMap((folder) =>
      readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name}`),
    ),
  ];
  const texts = files.flatMap((file) => {
    if (file.endsWith(".yaml")) return readFileSync(file, "utf8");
    return file.endsWith(".md")
      ? Array.from(readFileSync(file, "utf8").matchAll(/^```yaml\n([^]*?)^```/gm), ([, text]) => text)
      : [];
  });
  const documents = texts.flatMap(documentsIn);
  expect(documents.length).toBeGreaterThan(15);
  expect(errorsOf(documents).flat()).toEqual([]);
  expect(schema.properties.kind.enum).toEqual(expect.arrayContaining(Object.keys(READERS)));
});

test("it agrees with validate on loose spellings, templates and mistakes", async () => {
  const good = [
    { files: [{ path: "/a", content: 5, mode: 420 }], links: null },
    { services: [{ name: "a", enabled: "yes", health: { tcp: 80 } }] },
    {
      services: [
        { name: "a", template: true, enabled: "{{ machine.vars.on }}", state: "{{ machine.vars.state }}" },
      ],
    },
    {
      containers: [
        {
          name: "web",
          image: "x",
          template: true,
          ports: "{{ machine.vars.ports }}",
          ulimits: { nofile: 9 },
        },
      ],
    },
    {
      when: ["true"],
      use: [{ recipe: "std/firewall-port", when: false, forEach: [80], with: "{{ item }}" }],
      packages: ["a", { name: "{{ item }}", forEach: "machine.groups", when: "item" }],
      sysctl: [{ name: "vm.overcommit_memory", value: 1, when: true }],
    },
    { sysctl: { "vm.swappiness": 1 }, kernelArguments: ["nosmt"] },
  ].map((spec, index) => ({ ...module(`m${index}`, spec), "x-anchors": {} }));
  expect((await lightfoot(["validate", "-f", "-"], { input: asText(good) })).code).toBe(0);
  expect(errorsOf(good).flat()).toEqual([]);

  const bad = [
    module("a", { file: [] }),
    module("a", { files: [{ content: "" }] }),
    module("a", { services: [{ name: "a", state: "started" }] }),
    module("a", { services: [{ name: "a", enabled: "maybe" }] }),
    module("a", { services: [{ name: "a", reads: [{ path: "/a", onchange: "reload" }] }] }),
    module("a", { use: [{ recipe: "std/firwall" }] }),
    module("a", { use: [{ recipe: "std/firewall", with: { nonsense: 1 } }] }),
    { ...module("a", { parameters: { p: { type: "text" } } }), kind: "Recipe" },
    { ...module("a", {}), kind: "Pool" },
    { ...module("a", {}), kind: "Modul" },
    { ...module("a", {}), apiVersion: "v1" },
  ];
  for (const each of bad)
    expect((await lightfoot(["validate", "-f", "-"], { input: asText(each) })).code).toBe(2);
  expect(errorsOf(bad).map((errors) => errors.length > 0)).toEqual(bad.map(() => true));
});

test("an editor is told what each field of a module's entries means", () => {
  const [spec] = schema.definitions.Module.properties.spec.anyOf;
  const fields = Object.entries(spec.properties).flatMap(([list, field]) => [
    [list, field],
    ...Object.entries(field.items?.properties ?? {}).map(([name, each]) => [`${list}.${name}`, each]),
  ]);
  expect(fields.length).toBeGreaterThan(100);
  expect(fields.filter(([, { description }]) => !description).map(([name]) => name)).toEqual([]);
});
