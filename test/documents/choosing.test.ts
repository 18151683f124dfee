import { describe, expect, test } from "vitest";
import { printedModules } from "../../src/config/render/printed.ts";
import { publicScope } from "../../src/config/render/scope.ts";
import { errorsIn, load, machine, module, render, secret } from "./support.ts";

const recipe = (name, spec) => module(name, spec).replace("kind: Module", "kind: Recipe");
const MACHINE = machine(
  "this",
  `{groups: [web], facts: {family: debian, os: debian, version: "12"}, vars: {none: [], n: [12, 13], debian: "12", ubuntu: "24.04", rocky: "9.10", arch: "",
    sites: [{name: a, domain: x, enabled: yes}, {name: b, enabled: no}, {name: c}]}}`,
);
const DB = secret("db", '{password: hunter22, odd: SEKRETé, blank: ""}');

/** The module's expanded spec, or why it is blocked. */
async function outcomeOf(...texts) {
  const { blocked } = (await render(...texts, MACHINE, DB)).modules[0];
  if (blocked) return blocked.message;
  const documents = await load([...texts, MACHINE, DB].join(""));
  return printedModules(documents, publicScope(documents, { hostname: "this" }))[0].spec;
}
const quoted = (text) => JSON.stringify(text.replaceAll("$", "machine.vars."));
const guarded = (when) => module("m", `directories: [{path: /a, when: ${quoted(when)}}]`);
const looping = (list) => module("m", `directories: [{path: "/{{ item.name }}", forEach: ${quoted(list)}}]`);
const namesIn = (spec) =>
  typeof spec === "string" ? spec : (spec.directories ?? []).map(({ path }) => path.slice(1)).join("");

describe("choosing items", () => {
  test.each([
    ['$sites | where: "domain"', "a"],
    ['$sites | where: "enabled"', "a"],
    ['$sites | where: "enabled", true', "a"],
    ['$sites | where: "enabled", false', "b"],
    ['$sites | reject: "enabled"', "bc"],
    ['$sites | where_exp: "s", "s.enabled"', "a"],
    ['$sites | reject_exp: "s", "s.enabled"', "bc"],
    ['$sites | where_exp: "s", "s.tls | default: true"', "abc"],
    ['$sites | where: "name", "z"', ""],
    ['$none | where: "tls"', ""],
    ['$sites | where: "tls" | default: empty', ""],
    ['$sites | reject: "tls" | default: []', "abc"],
    ['machines | in_group: "db" | default: empty', ""],
    ['machines | where: "name", "z" | in_group: "web"', ""],
  ])("%s gives %j", async (list, names) => {
    expect(namesIn(await outcomeOf(looping(list)))).toBe(names);
  });

  test.each([
    ['$sites | where: "domian"', "the key domian, which no item has. Did you mean domain? If there may be"],
    ['$sites | default: empty | where: "enabeld", true', "put | default: empty right after the where filter"],
    ['$sites | reject: "enabeld"', "the key enabeld"],
    ['$sites | find: "nmae", "a"', "| default: nil"],
    ['$sites | has: "nmae"', "| default: false"],
    ['$sites | group_by: "nmae"', "the key nmae"],
    ['$sites | where_exp: "s", "s.name and s.enabeld"', "the key enabeld"],
    ['$sites | where_exp: "s", "site.enabled"', "needs site.enabled"],
    ['$sites | where_exp: "s", "s.name == $nmae"', "needs machine.vars.nmae"],
    ['$sites | where_exp: "s", "s.name in $none"', "write b contains a"],
    ['machines | where: "labels.role", "db"', "the key labels.role"],
    ['machines | in_group: "wbe"', "the group wbe, which no Machine has"],
    ["$sites | where: secrets.db.password", "chooses by a key, which"],
  ])("%s blocks", async (list, message) => {
    expect(await outcomeOf(looping(list))).toContain(message);
  });

  test("a slip blocks also where it reaches a loop through with and vars", async () => {
    const site = recipe(
      "r",
      `parameters: {all: {}}\nvars: {on: "{{ params.all | where: 'enabeld' }}"}\ndirectories: [{forEach: vars.on, path: /a}]`,
    );
    const using = (all) => module("m", `use: [{recipe: r, with: {all: ${quoted(all)}}}]`);
    expect(await outcomeOf(using("{{ $sites }}"), site)).toContain("the key enabeld");
    expect(await outcomeOf(using("{{ $sites | where: 'domian' }}"), site)).toContain("the key domian");
  });

  test("a condition on a group that no Machine has is warned of", async () => {
    const warningsOf = async (when, ...more) =>
      (await render(guarded(when), ...more)).warnings
        .map(({ message }) => message)
        .filter((text) => text.includes("group"));
    expect(await warningsOf('machine.groups contains "wbe"', MACHINE)).toEqual([
      "Module/m: spec.directories[0].when asks for the group wbe, which no Machine has",
    ]);
    expect(await warningsOf('machine.groups contains "web"', MACHINE)).toEqual([]);
    expect(await warningsOf('machine.groups contains "db" | default: false', MACHINE)).toEqual([]);
    expect(await warningsOf('machine.groups contains "db"')).toEqual([]);
  });
});

describe("comparing", () => {
  test.each([
    ["$debian == 12", true],
    ["$debian != 12", false],
    ["13 > $debian", true],
    ['$debian >= "9"', true],
    ["$n contains $debian", true],
    ["$ubuntu == 24.04", true],
    ["$ubuntu >= 22.10", true],
    ['$ubuntu >= "24.10"', false],
    ['$rocky >= "9.9"', true],
    ["$rocky >= 9", true],
    ["$arch == 12", false],
    ["$sites[1].enabled == false", true],
    ["($sites | size) > 2", true],
    ["($absent | default: nil) != nil", false],
    ["($absent | default: nil) == nil", true],
    ["($debian | default: nil) != nil", true],
    ['($rocky | split: "." | first) == 9', true],
    ['not (machine.groups contains "web")', false],
  ])("%s is %s", async (when, holds) => {
    expect(namesIn(await outcomeOf(guarded(when)))).toBe(holds ? "a" : "");
  });

  test.each([
    ["$rocky >= 9.9", "put the number in quotes"],
    ["$rocky == 9.1", "put the number in quotes"],
    ["$rocky == 9", "For its first part"],
    ["$arch >= 12", "empty or no number"],
    ['$arch >= "12"', "empty or no number"],
  ])("%s blocks", async (when, message) => {
    expect(await outcomeOf(guarded(when))).toContain(message);
  });

  test("tags and filters agree with when in a loop, and stay Liquid's own in a plain template", async () => {
    const content = quoted(
      "{% if $sites[1].enabled %}if {% endif %}{% unless $sites[1].enabled %}unless {% endunless %}" +
        "{% case $debian %}{% when 12 %}case {% endcase %}{{ $debian == 12 }} " +
        "{{ $sites | where: 'enabled' | size }} {{ $sites | where: 'tls' | default: nil | size }}",
    );
    const contentWith = async (control) =>
      (await outcomeOf(module("m", `files: [{path: /a, ${control}, content: ${content}}]`))).files[0].content;
    expect(await contentWith("forEach: [1]")).toBe("unless case true 1 0");
    expect(await contentWith("template: true")).toBe("if false 2 0");
  });

  test("a boolean parameter takes yes and no", async () => {
    const site = recipe(
      "r",
      `parameters: {name: {}, domain: {optional: true}, enabled: {type: boolean, default: no}}
directories: [{path: "/{{ params.name }}{{ params.enabled }}"}]`,
    );
    const using = module(
      "m",
      'use: [{recipe: r, forEach: machine.vars.sites, with: "{{ item }}"}, {recipe: r, with: {name: d, enabled: yes}}]',
    );
    expect(namesIn(await outcomeOf(using, site))).toBe("atruebfalsecfalsedtrue");
  });
});

test.each([
  ["$n | size > 5", "write (x | size) > 5"],
  ["$n | length > 5", "write (x | size) > 5"],
  ['"web" in machine.groups', "write b contains a"],
  ['"web" not in machine.groups', "write not (b contains a)"],
  ["$n is defined", "write (x | default: nil) != nil"],
  ["$n is not defined", "write (x | default: nil) == nil"],
  ["$n | default(1)", "write x | default: 1"],
])("the Jinja habit %s is shown in Liquid", async (when, hint) => {
  expect(await errorsIn(guarded(when), MACHINE)).toEqual([expect.stringContaining(hint)]);
});

test("merge lets a use replace a recipe's default", async () => {
  const given = "{admin: ada, keysElsewhere: true, settings: {X11Forwarding: yes, MaxAuthTries: 4}}";
  const { edits } = await outcomeOf(module("m", `use: [{recipe: std/ssh-hardening, with: ${given}}]`));
  expect(edits[0].set).toMatchObject({ X11Forwarding: "yes", MaxAuthTries: 4, PasswordAuthentication: "no" });
  expect(await outcomeOf(looping("machine.labels | merge: $n"))).toContain("not a mapping");
});

test.each([
  ["odd", "gives scram_sha_256 a password that is not printable ASCII"],
  ["blank", "gives scram_sha_256 an empty password"],
])("the refusal of the %s password keeps its own words", async (key, message) => {
  const given = `{name: app, version: 15, password: "{{ secrets.db.${key} }}"}`;
  const using = module("m", `use: [{recipe: std/postgresql-role, with: ${given}}]`);
  const block = await outcomeOf(using);
  expect(block).toContain(message);
  expect(block).not.toMatch(/hidden|SEKRET/);
});
