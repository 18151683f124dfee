import { expect, test } from "vitest";
import { fromObject, fromStored } from "../../src/config/documents/stored.ts";
import { buildRevision } from "../../src/config/render/index.ts";
import { ordersFor } from "../../src/fleet/rollout/orders.ts";
import { publicDigest } from "../../src/model/fingerprint.ts";
import { canonicalJson } from "../../src/model/value.ts";
import { Site } from "./rendering.ts";

const printing = (content) => ({ files: [{ path: "/etc/out", template: true, content }] });
const NOTE = { parameters: { name: {} }, files: [{ path: "/etc/{{ params.name }}", content: "v1" }] };
const notes = (recipe = "note") => ({
  use: [{ recipe, forEach: "machine.vars.names", with: { name: "{{ item }}" } }],
});

test("a changed fact renders only its machine, and only if it is read; one that is lacking holds up no other", async () => {
  const site = new Site({
    machines: { a: {}, b: {}, c: {} },
    modules: { m: printing("{{ machine.facts.cpus | default: 1 }} cpus") },
    facts: { a: { cpus: 2 }, b: { cpus: 2 } },
  });
  const first = await site.render();
  expect(first.sent.c).toBe("AwaitingFacts: the agent has yet to report machine.facts.cpus");
  expect(site.renders).toBe(2);
  site.facts = { a: { cpus: 2, os: "other" }, b: { cpus: 4 } };
  const second = await site.render();
  expect([site.renders, second.sent.a, second.rolloutId]).toEqual([3, first.sent.a, first.rolloutId]);
  expect(second.sent.b).toContain("4 cpus");
});

test("a Pool's variable is a shared value, and a Machine's own is not", async () => {
  const modules = { m: printing("{{ machine.vars.port }}.") };
  const render = (own, port) =>
    new Site({ machines: { a: {}, b: { vars: { port: own } } }, modules, vars: { port } }).render();
  const [first, ownChanged, sharedChanged] = await Promise.all([render(1, 80), render(2, 80), render(1, 81)]);
  expect([first.sent.a, first.sent.b]).toEqual([
    expect.stringContaining("80."),
    expect.stringContaining("1."),
  ]);
  expect(ownChanged.rolloutId).toBe(first.rolloutId);
  expect(sharedChanged.rolloutId).not.toBe(first.rolloutId);
});

test("a revision holds only plain entries, which neither a list's order nor an unused recipe changes", async () => {
  const keys = ["x", "y"].map((name) => [name, { secrets: [{ name, generate: { key: {} } }] }]);
  const site = new Site({
    modules: {
      m: {
        ...notes(),
        needs: ["elsewhere"],
        links: [{ forEach: "machine.vars.names", path: "/{{ item }}", target: "{{ secrets[item].key }}" }],
      },
      elsewhere: { when: 'machine.groups contains "db"', ...printing("db") },
      ...Object.fromEntries(keys),
    },
    recipes: { note: NOTE, unused: NOTE },
    vars: { names: ["x", "y"] },
  });
  const first = await site.render();
  expect(first.sent.a).toContain("/etc/y");
  expect(first.sent.a).not.toMatch(/\{\{|recipe|forEach|when|elsewhere/i);
  site.vars = { names: ["y", "x"] };
  site.recipes.unused = { broken: true };
  const second = await site.render();
  expect([second.targets.get("a").id, second.digest]).toEqual([first.targets.get("a").id, first.digest]);
  site.vars = { nmaes: [] };
  expect((await site.render()).sent.a).toMatch(/^RenderFailed: .*machine.vars.names, which is missing/);
});

test("a rollback keeps a recipe as it was, and does not keep one from the mended module", async () => {
  const digestOf = (spec) => publicDigest([canonicalJson({ spec })]).slice(0, 16);
  const v2 = { ...NOTE, files: [{ ...NOTE.files[0], content: "v2" }] };
  const site = new Site({ modules: { m: notes() }, recipes: { note: NOTE }, vars: { names: ["x"] } });
  const good = await site.render();
  Object.assign(site, { modules: { m: notes("added") }, recipes: { note: v2, added: v2 } });
  site.pins = [
    { name: "m", rejected: digestOf(notes("added")), earlier: { spec: notes() } },
    { name: "Recipe/added", rejected: digestOf(v2) },
    { name: "Recipe/note", earlier: { spec: NOTE } },
  ];
  const back = await site.render();
  expect([back.digest, back.sent.a, back.pinned.rolledBack]).toEqual([
    good.digest,
    good.sent.a,
    ["m", "Recipe/note"],
  ]);
  site.modules = { m: { ...notes("added"), onDrift: "revert" } };
  const mended = await site.render();
  expect([mended.sent.a.includes("v2"), mended.pinned.rolledBack]).toEqual([true, []]);
});

test("a module that its when leaves out is not released as part of a rollback", () => {
  const member = { name: "a", target: "new", leftOut: ["m"] };
  const facts = { spec: {}, now: 0, rolledBack: ["m", "added"] };
  expect(ordersFor("all", { member, overrides: [] }, { canaries: [] }, facts).rolledBack).toEqual(["added"]);
});

test.each(["debian", "redhat"])(
  "on %s, the std/ recipes give a fleet's machine what they would give it alone",
  async (family) => {
    const facts = { family, codename: "bookworm" };
    const password = "{{ secrets.db.password }}";
    const use = [
      { recipe: "std/timezone", with: { name: "Europe/Oslo" } },
      { recipe: "std/locale", with: { name: "en_GB.UTF-8" } },
      { recipe: "std/unattended-upgrades" },
      { recipe: "std/firewall" },
      { recipe: "std/firewall-port", forEach: "machines", with: { port: "{{ item.vars.port }}" } },
      { recipe: "std/nginx-site", with: { domain: "shop.example.org", upstreams: ["10.0.0.2"] } },
      {
        recipe: "std/scheduled-job",
        with: { name: "dump", command: ["dump"], schedule: "daily", environment: { PASSWORD: password } },
      },
      ...(family === "debian"
        ? [{ recipe: "std/postgresql-database", with: { name: "shop", password, version: 15 } }]
        : []),
    ];
    const site = new Site({
      machines: { a: { vars: { port: 8080 } } },
      modules: { m: { use } },
      secrets: { db: { password: "hunter2-hunter2" } },
      facts: { a: facts },
    });
    const { sent } = await site.render();
    expect(sent.a).toMatch(/^\{"id"/);
    const declaredBy = (documents) => {
      const { modules, consumers } = buildRevision(documents, {
        hostname: "a",
        facts: () => facts,
        generated: new Map(),
      });
      const withoutPlaces = (key, value) => (key === "pointer" || key === "via" ? undefined : value);
      return JSON.parse(
        JSON.stringify([modules.map(({ claims, blocked }) => blocked ?? claims), consumers], withoutPlaces),
      );
    };
    const written = [
      fromObject("Module", { name: "m" }, { spec: { use } }),
      site.machines[0].document,
      site.values[0].document,
    ];
    expect(declaredBy(JSON.parse(sent.a).modules.map(fromStored))).toEqual(declaredBy(written));
  },
);
