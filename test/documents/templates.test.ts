import { describe, expect, test } from "vitest";
import { declaredGenerated } from "../../src/config/render/index.ts";
import {
  claimsOf,
  configMap,
  errorsIn,
  load,
  machine,
  module,
  render,
  revisionOf,
  secret,
  shown,
} from "./support.ts";

const VALUES =
  secret("s", "{password: hunter2, tls.key: KEY, braces: '{{ machine.name }}'}") +
  secret("bin", "{k: /wD+}", "data") +
  configMap("c", "{port: 80}") +
  machine(
    "edge-7",
    "{address: 10.9.0.7, vars: {n: 150, off: False, none: null, version: 1.10, list: [a, b], map: {k: v}}}",
  ) +
  machine("edge-1", "{}");

const file = (template, field = "content") =>
  `files: [{path: /a, template: true, ${field}: ${JSON.stringify(template)}}]`;
const moduleOf = async (spec, values = VALUES) => (await render(module("m", spec), values)).modules[0];

test.each([
  ['{{ secrets.s.password }} {{ secrets.s["tls.key"] }} {{ configs.c.port }}', "hunter2 KEY 80"],
  ["{{ secrets.s.braces }}", "{{ machine.name }}"],
  ["{{ machine.address }} {{ machine.vars.n | plus: 1 }} {{ machine.vars.version }}", "10.9.0.7 151 1.10"],
  ["{% for m in machines %}{{ m.name }};{% endfor %}", "edge-1;edge-7;"],
  ["{% for pair in configs.c %}{{ pair[0] }}={{ pair[1] }}{% endfor %}", "port=80"],
  ["{{ machines | where: 'address' | map: 'address' | join: ',' }}", "10.9.0.7"],
  ["{{ machines | where_exp: 'm', 'm.labels.role != \"db\"' | size }}", "2"],
  ["{{ machine.vars.map | json }} {{ machine.vars.list.size }}", '{"k":"v"} 2'],
  ["{% if machine.vars.gone or machine.vars.off %}on{% else %}off{% endif %}", "off"],
  ["{% assign x = machine.vars.gone | default: 'd' | upcase %}{{ x }}", "D"],
  ["{% raw %}{{ x }}{% endraw %}\r\n", "{{ x }}\r\n"],
  ["{{ machine.vars.n }}", "150"],
])("%s renders", async (template, text) => {
  expect((await claimsOf(file(template), VALUES))[0].desired.bytes).toBe(text);
});

test("binary data passes through base64_encode", async () => {
  expect(
    (await claimsOf(file("{{ secrets.bin.k | base64_encode }}", "base64"), VALUES))[0].desired.bytes,
  ).toBe("\xff\x00\xfe");
});

test("a value that is exactly one output keeps its type", async () => {
  const spec = `services: [{name: a, template: true, enabled: "{{ machine.vars.off }}", validate: "{{ machine.vars.list }}"}]`;
  const { modules, consumers } = await render(module("m", spec), VALUES);
  expect(modules[0].claims[0].enabled).toBe(false);
  expect(consumers[0].validate).toEqual([["a", "b"]]);
});

test("one template's counters do not reach the next", async () => {
  const entry = (path) => `{path: ${path}, template: true, content: "{% increment i %}{% increment i %}"}`;
  expect(
    (await claimsOf(`files: [${entry("/a")}, ${entry("/b")}]`)).map(({ desired }) => desired.bytes),
  ).toEqual(["01", "01"]);
});

test.each([
  ["{{ secrets.s.pasword }}", "needs secrets.s.pasword, which is missing. Did you mean password?"],
  ["{{ secrets.other.k }}", "there is no Secret or generated secret named other"],
  ["{{ secrets.s.tls.key }}", 'Did you mean ["tls.key"]?'],
  ["a\n{{ machine.vars.gone | upcase }}", "content, line 2, needs machine.vars.gone"],
  ["{% assign x = secrets.s.gone | upcase %}{{ x }}", "needs secrets.s.gone"],
  ["{% for x in machine.vars.gone %}{% endfor %}", "needs machine.vars.gone"],
  ["{{ machines | where: 'a' | size }}{{ machine.gone | upcase }}", "needs machine.gone"],
  ["x{{ machine.vars.none }}", "needs machine.vars.none"],
  ["{{ secrets.s.size }}", "needs secrets.s.size"],
  ["{{ secrets.s.constructor }}", "needs secrets.s.constructor"],
  ["{{ configs.c[secrets.s.password] }}", "looks up a key of configs.c that is missing"],
  ["{{ machines | map: 'address' | join }}", "maps a key that is missing"],
  ["x{{ machine.vars.list }}", "prints a list or a mapping"],
  ["{{ machines | join }}", "uses a mapping as text"],
  ["{{ secrets.bin.k }}", "uses binary data as text"],
  ["{{ 1 | divided_by: 0 }}", "not finite"],
  [
    "{% assign e = 'm | ' | append: secrets.s.password %}{{ machines | where_exp: 'm', e }}",
    "failed on its input",
  ],
  ["{{ machines | group_by_exp: 'm', secrets.s.password }}", "missing"],
  ["{% for i in (1..999999999) %}x{% endfor %}", "too much time or memory"],
  ["{{ machine.vars.map }}", "once rendered, spec.files[0].content must be text"],
])("%s blocks its module, and quotes no secret", async (template, message) => {
  const { blocked, claims } = await moduleOf(file(template));
  expect(blocked.message).toContain(message);
  expect(blocked.message).not.toContain("hunter2");
  expect(claims).toEqual([]);
});

test.each([
  ["{{ a", "a {{ has no }}"],
  ["{% if a %}", "a tag is not closed"],
  ["{% include 'x' %}", "the tag include is not available"],
  ["{% liquid render 'x' %}", "the tag render is not available"],
  ["{{ 'now' | date }}", "are not available"],
  ["{% if a %}{% elif b %}{% endif %}", "Did you mean elsif?"],
  ["{{ }}", "an expression cannot be read"],
])("%s is bad input, on its own line", async (template, message) => {
  const errors = await errorsIn(
    module("m", `files:\n- path: /a\n  template: true\n  content: |\n    first\n    ${template}`),
  );
  expect(errors).toEqual([expect.stringContaining(message)]);
  expect(errors[0]).toMatch(/^site.yaml:11: /);
});

describe("what an entry reads", () => {
  const spec = `files:
- {path: /a, template: true, content: "{% if secrets.s.password == 'x' %}x{% endif %}"}
- {path: /b, template: true, content: "{{ configs.c.port }}"}
- {path: /c, sensitive: true, content: x}`;

  test("makes that entry sensitive, and no other", async () => {
    const { claims } = await moduleOf(spec);
    expect(claims.map(({ origin, desired }) => [origin.sensitive, desired.mode])).toEqual([
      [true, undefined],
      [false, undefined],
      [true, undefined],
    ]);
  });

  test("is all that the module depends on", async () => {
    const before = await moduleOf(spec);
    expect(before.readings).toEqual({ "secrets.s.password": "hunter2", "configs.c.port": "80" });
    expect(await moduleOf(spec, VALUES.replace("tls.key: KEY", "tls.key: NEW, more: x"))).toEqual(before);
  });

  test("is known after apply until it is generated", async () => {
    const documents = await load(
      module("m", `secrets: [{name: db, generate: {p: {}}}]\n${file("{{ secrets.db.p }}")}`),
    );
    const claimWith = (made) => revisionOf(documents, new Map([["db", made]])).modules[0].claims[0];
    expect(claimWith("pending").origin).toMatchObject({ sensitive: true, knownAfterApply: true });
    expect(claimWith({ p: "made" }).origin.knownAfterApply).toBeUndefined();
    expect(claimWith({ p: "made" }).desired.bytes).toBe("made");
  });
});

test("a certificate can be named after the machine, but not after a secret", async () => {
  const spec = `certificates:
- {name: a, template: true, dnsNames: ["{{ machine.name }}.mesh"]}
- {name: b, template: true, dnsNames: ["{{ secrets.s.password }}"]}`;
  const documents = await load(module("m", spec) + VALUES);
  expect(declaredGenerated(documents, { hostname: "edge-7.example" })).toMatchObject([
    { dnsNames: ["edge-7.mesh"] },
  ]);
  expect(revisionOf(documents).modules[0].blocked.message).toContain("cannot depend on secrets");
});

test("a blocked module keeps its consumers, with all of them that did render", async () => {
  const spec = `services:
- name: old
  template: true
  commands: {restart: [sv, restart], reload: [hup, "{{ secrets.gone.k }}"]}
  reads: [{path: /a}, {path: "{{ machine.vars.gone }}"}]
  health: {http: "http://{{ machine.address }}/up"}
containers:
- {name: web, template: true, image: "web:{{ machine.vars.gone }}", volumes: ["/b:/b", "{{ machine.vars.gone }}:/c"]}`;
  const { modules, consumers } = await render(module("m", spec), VALUES);
  expect(modules[0]).toMatchObject({ blocked: { reason: "MissingValue" }, claims: [] });
  expect(consumers).toMatchObject([
    { type: "commands", reads: [{ path: "/a" }], health: [{ probe: { http: "http://10.9.0.7/up" } }] },
    { type: "container", name: "web", reads: [{ path: "/b" }] },
  ]);
  expect(consumers[0].commands).toEqual({ restart: ["sv", "restart"] });
});

test.each([
  ['{path: /a, content: "{{ secrets.s.password }}"}', ["looks like a template"]],
  ['{path: /a, content: "{{ secrets.s.password }}", template: false}', []],
  ['{path: /a, content: "{{ .Values.x }} {{ secrets.TOKEN }}"}', []],
  ['{path: "/{{ machine.name }}", content: x, template: true}', ["is never a template"]],
  [
    '{path: /a, content: "{{ secrets.s.password }}", template: true, mode: 0644}',
    ["lets every user read /a"],
  ],
  ['{path: /a, content: "{{ secrets.s.password }}", template: true, mode: 0640}', []],
])("%s warns: %j", async (entry, expected) => {
  const { warnings } = await render(module("m", `files: [${entry}]`), VALUES);
  expect(warnings.map(shown)).toEqual(expected.map((text) => expect.stringContaining(text)));
});
