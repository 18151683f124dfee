import * as fs from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, inject, test } from "vitest";
import { lightfoot } from "../support/cli.ts";
import {
  asText,
  disruptionsOf,
  loggingService,
  machineWith,
  module,
  recipe,
  secret,
  statesOf,
} from "../support/documents.ts";
import { Machine, scratchFolder, STATE } from "../support/machine.ts";

const site = recipe("site", {
  parameters: {
    name: { type: "string" },
    port: { type: "integer", default: 80 },
    tls: { type: "boolean", default: false },
  },
  directories: [{ path: "/etc/sites" }],
  files: [
    { path: "/etc/sites/{{ params.name }}.conf", content: "listen {{ params.port }}\n" },
    { when: "params.tls", path: "/etc/sites/{{ params.name }}.tls", content: "on\n" },
  ],
  edits: [{ path: "/etc/hosts", lines: ["10.1.0.1 {{ params.name }}"] }],
  services: [
    loggingService("site-{{ params.name }}", ["/etc/sites/{{ params.name }}.conf"], {
      commands: { restart: ["sh", "-c", "echo restart {{ params.name }} >> log"] },
    }),
    loggingService("proxy", [{ path: "/etc/sites/{{ params.name }}.tls", onChange: "reload" }]),
  ],
});
const sites = module("sites", {
  use: [{ recipe: "site", forEach: "machine.vars.sites", with: "{{ item }}" }],
});
const withSites = (...list) => [site, sites, machineWith({ sites: list })];
const [A, B, C] = [{ name: "a" }, { name: "b", port: 81, tls: true }, { name: "c" }];

const writtenOut = (list) => {
  const sorted = list.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  return module("sites", {
    directories: [{ path: "/etc/sites" }],
    files: sorted.flatMap(({ name, port = 80, tls }) => [
      { path: `/etc/sites/${name}.conf`, content: `listen ${port}\n` },
      ...(tls ? [{ path: `/etc/sites/${name}.tls`, content: "on\n" }] : []),
    ]),
    edits: sorted.map(({ name }) => ({ path: "/etc/hosts", lines: [`10.1.0.1 ${name}`] })),
    services: sorted.flatMap(({ name }) => [
      loggingService(`site-${name}`, [`/etc/sites/${name}.conf`], {
        commands: { restart: ["sh", "-c", `echo restart ${name} >> log`] },
      }),
      loggingService("proxy", [{ path: `/etc/sites/${name}.tls`, onChange: "reload" }]),
    ]),
  });
};

async function applied(documents, ...args) {
  const machine = new Machine();
  const result = await machine.apply(documents, ...args);
  expect(result.code, result.output).toBe(0);
  machine.takeLog();
  return machine;
}

/** The ledger, without what names the kept documents and counts the runs. */
function ledgerOf(machine) {
  const { documents: _, sequence: __, ...rest } = JSON.parse(machine.read(`${STATE}/ledger.json`)).body;
  return rest;
}

describe("a list", () => {
  const item = fc.record({
    name: fc.stringMatching(/^[a-e]{1,2}$/),
    port: fc.integer({ min: 1, max: 9 }),
    tls: fc.boolean(),
  });
  const orders = fc
    .uniqueArray(item, { selector: ({ name }) => name, minLength: 3, maxLength: 6 })
    .chain((list) => fc.tuple(fc.constant(list), fc.shuffledSubarray(list, { minLength: list.length })));
  const uses = (list) => [
    site,
    module("sites", { use: list.map((each) => ({ recipe: "site", with: each })) }),
  ];
  const literal = (list) => [site, module("sites", { use: [{ ...sites.spec.use[0], forEach: list }] })];

  test.each(fc.sample(orders, { seed: 17, numRuns: 3 }).map((pair, index) => [index, ...pair]))(
    "gives the machine of its entries written out, and in another order changes nothing (%i)",
    async (index, list, shuffled) => {
      const form = [(each) => withSites(...each), uses, literal][index];
      const [machine, plain] = await Promise.all([applied(form(list)), applied(writtenOut(list))]);
      expect(machine.snapshot()).toEqual(plain.snapshot());
      const [files, ledger] = [machine.snapshot(), ledgerOf(machine)];
      const changed = (each) => form(each.map((own) => ({ ...own, port: 100 })));
      const [one, other] = await Promise.all([machine.plan(changed(list)), machine.plan(changed(shuffled))]);
      expect(one.json.approval).toMatch(/^\w{12}$/);
      expect(other.json).toEqual(one.json);

      for (const order of [shuffled, list.toReversed()]) {
        const again = await machine.apply(form(order));
        expect([again.code, again.json.changes, again.json.disruptions]).toEqual([0, [], []]);
      }
      expect([machine.snapshot(), ledgerOf(machine), machine.takeLog()]).toEqual([files, ledger, []]);
      const swap = await machine.plan(writtenOut(list));
      expect([swap.json.changes, swap.json.disruptions]).toEqual([[], []]);
    },
  );

  test("disturbs only the readers of the item that changes, and releases only the one that goes", async () => {
    const machine = await applied(withSites(A, B, C));
    await machine.apply(machineWith({ sites: [C, { ...B, port: 82 }, A] }));
    expect([machine.takeLog(), machine.read("/etc/sites/b.conf")]).toEqual([["restart b"], "listen 82\n"]);

    const removed = await machine.apply(machineWith({ sites: [{ ...B, port: 82 }, C] }));
    expect(removed.code).toBe(0);
    expect(fs.readdirSync(machine.path("/etc/sites")).toSorted()).toEqual(["b.conf", "b.tls", "c.conf"]);
    expect(machine.read("/etc/hosts")).toMatch(/NAS\n10.1.0.1 b\n10.1.0.1 c\n$/);
    expect(machine.takeLog().filter((line) => line !== "restart a")).toEqual([]);
  });
});

const messageOf = ({ json }, name) => json.modules.find((each) => each.name === name).message;

describe("a slip", () => {
  test("names its place, and releases nothing", async () => {
    const machine = await applied(withSites(A, B));
    const before = machine.snapshot();
    const use = (fields) => module("sites", { use: [{ ...sites.spec.use[0], ...fields }] });
    const slips = [
      [
        use({ forEach: "machine.vars.site" }),
        /^spec.use\[0\].forEach \(standard input:1\) needs machine.vars.site, .* sites\?$/,
      ],
      [
        module("sites", { ...sites.spec, when: "machine.vars.web" }),
        /^spec.when \(standard input:1\) needs machine.vars.web/,
      ],
      [[sites, machineWith({ sites: null })], /forEach .* needs machine.vars.sites, which is missing/],
      [
        machineWith({ sites: [A, { ...B, port: "x" }] }),
        /with.port .*item 2 "b"; recipe site\) must be a whole number, not text/,
      ],
    ];
    for (const [documents, message] of slips) {
      const result = await machine.apply(documents, "--allow", "cutover");
      expect(statesOf(result)).toEqual({ sites: "Blocked" });
      expect(messageOf(result, "sites")).toMatch(message);
      expect([result.json.changes, machine.snapshot(), machine.takeLog()]).toEqual([[], before, []]);
    }
    const refused = await machine.apply(use({ with: { nmae: "a" } }));
    expect([refused.code, machine.snapshot()]).toEqual([2, before]);
    expect(refused.output).toMatch(/with.nmae is not a known parameter.*Did you mean name\?/s);
    const mended = await machine.apply(withSites(B, A));
    expect([mended.code, mended.json.changes, machine.takeLog()]).toEqual([0, [], []]);
  });

  test("leaves what runs of a blocked module a reader of other modules' files", async () => {
    const shared = (content) => module("shared", { files: [{ path: "/etc/shared.conf", content }] });
    const reader = { when: "machine.vars.on", ...loggingService("app", ["/etc/shared.conf"]) };
    const machine = await applied([
      shared("1"),
      module("app", { services: [reader] }),
      machineWith({ on: true }),
    ]);
    const result = await machine.apply([shared("2"), machineWith({})]);
    expect([statesOf(result), machine.takeLog()]).toEqual([
      { app: "Blocked", shared: "Ready" },
      ["restart app"],
    ]);
    await machine.apply(machineWith({ on: true }));
    expect(machine.takeLog()).toEqual([]);
  });
});

test("a value with ../, a line break or braces stays a value", async () => {
  const value = "../x\n{{ secrets.db.password }}{% if %}";
  const inner = recipe("inner", {
    parameters: { text: {} },
    files: [{ path: "/etc/out", content: "<{{ params.text }}>" }],
  });
  const outer = recipe("outer", {
    parameters: { text: {} },
    use: [{ recipe: "inner", with: { text: "{{ params.text }}" } }],
  });
  const user = module("user", {
    use: [{ recipe: "outer", forEach: "machine.vars.texts", with: { text: "{{ item }}" } }],
    files: [{ forEach: "machine.vars.names", path: "/srv/www/{{ item }}", content: "" }],
  });
  const documents = [inner, outer, user, secret("db", { password: "hunter22" })];
  const machine = await applied([...documents, machineWith({ texts: [value], names: ["{{ a }}"] })]);
  expect([machine.read("/etc/out"), machine.read("/srv/www/{{ a }}")]).toEqual([`<${value}>`, ""]);
  const before = machine.snapshot();
  const result = await machine.apply(machineWith({ texts: [value], names: ["../../etc/passwd"] }));
  expect([messageOf(result, "user"), machine.snapshot()]).toEqual([
    expect.stringContaining("must not hold '..'"),
    before,
  ]);
});

describe("a module's when", () => {
  const commands = { start: ["touch", "up"], stop: ["rm", "up"], status: ["test", "-e", "up"] };
  const web = module("web", {
    when: 'machine.groups contains "web"',
    files: [{ path: "/etc/web.conf", content: "web" }],
    services: [{ name: "web", state: "running", commands }],
  });
  const inGroups = (...groups) => machineWith({}, { groups });

  test("releases it by omission, and brings it back", async () => {
    const after = module("after", { needs: ["web"], files: [{ path: "/etc/after", content: "" }] });
    const machine = await applied([web, after, inGroups("web")]);
    const waiting = await machine.apply(inGroups());
    expect([waiting.code, waiting.json.level, statesOf(waiting)]).toEqual([
      3,
      "cutover",
      { web: "AwaitingApproval", after: "Ready" },
    ]);
    const back = await machine.apply(inGroups("web"));
    expect([back.code, back.json.changes, machine.has("/up")]).toEqual([0, [], true]);

    const { json } = await machine.apply(inGroups());
    await machine.json("apply", "--approve", json.approval);
    expect([machine.has("/up"), machine.has("/etc/web.conf")]).toEqual([false, false]);
    const status = await machine.json("status");
    expect([status.code, statesOf(status), status.json.leftOut]).toEqual([0, { after: "Ready" }, ["web"]]);
    await machine.apply(inGroups("web"));
    expect([machine.has("/up"), machine.read("/etc/web.conf")]).toEqual([true, "web"]);
  });

  test("holds back the module that takes its place until its release is approved", async () => {
    const other = module("other", {
      when: 'not machine.groups contains "web"',
      files: [{ path: "/etc/web.conf", content: "other" }],
    });
    const machine = await applied([web, other, inGroups("web")]);
    const waiting = await machine.apply(inGroups());
    expect([statesOf(waiting), machine.read("/etc/web.conf")]).toEqual([
      { web: "AwaitingApproval", other: "Blocked" },
      "web",
    ]);
    const done = await machine.json("apply", "--approve", waiting.json.approval);
    expect([done.code, machine.read("/etc/web.conf"), machine.has("/up")]).toEqual([0, "other", false]);
    expect((await machine.json("release", "web")).code).toBe(0);
    expect((await machine.json("status")).json.leftOut).toBeUndefined();
  });
});

describe("a secret", () => {
  const app = recipe("app", {
    parameters: { name: {}, db: { properties: { user: {}, password: { type: "string", minLength: 20 } } } },
    certificates: [
      { name: "ca", isCA: true },
      { name: "{{ params.name }}", issuer: "ca" },
    ],
    files: [
      { path: "/etc/{{ params.name }}/{{ params.db.user }}", content: "{{ params.db.user }}" },
      { path: "/etc/{{ params.name }}/password", content: "{{ '{{' }}={{ params.db.password }}" },
      { path: "/etc/{{ params.name }}/key", content: '{{ secrets[params.name]["tls.key"] }}' },
    ],
    services: ["password", "{{ params.db.user }}"].map((file, index) =>
      loggingService(`{{ params.name }}-${index}`, [`/etc/{{ params.name }}/${file}`]),
    ),
  });
  const db = { user: "{{ item }}-user", password: "{{ secrets['db-a'].password }}" };
  const apps = module("apps", {
    use: [
      { recipe: "app", forEach: ["a"], with: { name: "{{ item }}", db } },
      { recipe: "app", with: { name: "b", db: { user: "u", password: "{{ secrets.given.password }}" } } },
    ],
  });
  const store = module("store", {
    secrets: [{ forEach: ["a"], name: "db-{{ item }}", generate: { password: {} } }],
  });
  const given = secret("given", { password: "correct-horse-battery-staple" });

  test("that is passed to a recipe is minted first, hidden, and restarts only what uses it", async () => {
    const machine = new Machine();
    const outputs = [
      await machine.given("plan", [app, apps, store, given], "-v"),
      await machine.apply([app, apps, store, given]),
    ];
    expect(outputs[1].json.modules.map(({ name, state }) => `${name} ${state}`)).toEqual([
      "store Ready",
      "apps Ready",
    ]);
    const password = machine.read("/etc/a/password").slice(3);
    expect(password).toMatch(/^[A-Za-z0-9]{32}$/);
    expect(machine.read("/etc/b/key")).toContain("PRIVATE KEY");
    expect(
      ["a/a-user", "a/password", "b/u", "b/password"].map((path) => machine.mode(`/etc/${path}`)),
    ).toEqual([0o644, 0o600, 0o644, 0o600]);

    machine.takeLog();
    outputs.push(await machine.run("secret", "rotate", "db-a", "-v"));
    expect(machine.takeLog()).toEqual(["restart a-0"]);

    const rendered = await machine.given("render", [app, apps, store, given]);
    const same = await machine.plan(rendered.stdout);
    expect([rendered.code, same.code, same.json.changes, same.json.disruptions]).toEqual([0, 0, [], []]);
    for (const { output } of [...outputs, rendered])
      for (const value of [password, machine.read("/etc/a/password").slice(3), "correct-horse"])
        expect(output).not.toContain(value);
  });
});

describe("a kept recipe", () => {
  const motd = (text) =>
    recipe("motd", { parameters: { name: {} }, files: [{ path: "/etc/{{ params.name }}", content: text }] });
  const user = (name) => module(name, { use: [{ recipe: "motd", with: { name } }] });

  test("changes the modules that use it, comes back with a rollback, and goes with the last of them", async () => {
    const machine = await applied([motd("one"), user("a")]);
    await machine.apply(user("b"));
    await machine.apply(motd("two"));
    expect([machine.read("/etc/a"), machine.read("/etc/b")]).toEqual(["two", "two"]);
    await machine.run("rollback", "2");
    expect([machine.read("/etc/a"), machine.read("/etc/b")]).toEqual(["one", "one"]);
    const explained = await machine.json("explain", "/etc/a");
    expect(explained.json.owners).toEqual([{ module: "a", path: "/etc/a", recipes: ["motd"] }]);

    await machine.run("release", "a", "b");
    expect((await machine.apply(motd("three"))).json.warnings).toEqual([
      expect.stringContaining("no module uses Recipe/motd"),
    ]);
    const unknown = await machine.apply(user("a"));
    expect([unknown.code, unknown.output]).toEqual([2, expect.stringContaining("there is no recipe motd")]);
  });

  test("of std/ stays as it was through an upgrade, until its module is applied again", async () => {
    const [older, newer] = ["old", "new"].map((text) => {
      const dist = scratchFolder();
      fs.cpSync(inject("dist"), dist, { recursive: true });
      fs.writeFileSync(
        join(dist, "catalog/recipes.json"),
        JSON.stringify([{ name: "motd", text: asText(motd(text)) }]),
      );
      return dist;
    });
    const machine = new Machine();
    const own = recipe("own", { use: [{ recipe: "std/motd", with: { name: "a" } }] });
    const outer = module("a", { use: [{ recipe: "own" }] });
    const run = (dist, args, documents) =>
      machine.start([...args, "--json"], { dist, input: asText(documents ?? []) }).result;
    await run(older, ["apply", "-f", "-"], [own, outer]);
    for (const result of [await run(newer, ["apply"]), await run(newer, ["apply", "-f", "-"], own)])
      expect([statesOf(result), result.json.changes, machine.read("/etc/a")]).toEqual([
        { a: "Ready" },
        [],
        "old",
      ]);
    await run(newer, ["apply", "-f", "-"], outer);
    expect(machine.read("/etc/a")).toBe("new");
  });

  test("is not taken from the parse cache, and its source is beside its own file", async () => {
    const machine = new Machine();
    const write = (path, text) => {
      fs.mkdirSync(join(machine.outside, "site/recipes"), { recursive: true });
      fs.writeFileSync(join(machine.outside, "site", path), text);
    };
    write("a.yaml", `${asText(user("a"))}\n# ${"long enough for the cache ".repeat(3000)}`);
    write(
      "recipes/motd.yaml",
      asText(recipe("motd", { ...motd().spec, files: [{ path: "/etc/a", source: "./motd.json" }] })),
    );
    for (const text of ["one", "two"]) {
      write("recipes/motd.json", `${text} {{ params.name }}`);
      expect((await machine.run("apply", "-f", join(machine.outside, "site"))).code).toBe(0);
      expect([machine.read("/etc/a"), machine.has(`${STATE}/parse-cache.json`)]).toEqual([`${text} a`, true]);
    }
  });
});

test("plan --from shows what a changed recipe restarts", async () => {
  const old = join(scratchFolder(), "old.yaml");
  fs.writeFileSync(old, asText(withSites(A, B)));
  const changed = structuredClone(site);
  changed.spec.parameters.port.default = 8080;
  const input = asText([changed, ...withSites(B, A).slice(1)]);
  expect(disruptionsOf(await lightfoot(["plan", "-f", "-", "--from", old, "--json"], { input }))).toEqual([
    "restart service:site-a",
  ]);
});

describe("several Machines", () => {
  const named = (name, vars, labels = {}) => ({ ...machineWith(vars), metadata: { name, labels } });
  const pool = (role) => ({
    ...module(role, {
      moduleSelector: { matchLabels: { role } },
      machineSelector: { matchLabels: { role } },
    }),
    kind: "Pool",
  });
  const machines = [
    named("web1", { sites: [A] }, { role: "web" }),
    named("web2", { site: [] }, { role: "web" }),
  ];
  const web = { ...sites, metadata: { name: "sites", labels: { role: "web" } } };
  const run = (args, documents) => lightfoot([...args, "-f", "-", "--json"], { input: asText(documents) });

  test.each([[[]], [[pool("web")]]])("are each validated, with the Pools %j", async (pools) => {
    const { json } = await run(["validate"], [site, web, ...machines, ...pools]);
    expect(json.warnings).toEqual([expect.stringMatching(/on web2, .* needs machine.vars.sites/)]);
  });

  test("are rendered one at a time, each with what its Pool selects", async () => {
    const documents = [site, web, module("elsewhere", {}), ...machines, pool("web")];
    const [one, blocked, none] = await Promise.all(
      [["--machine", "web1"], ["--machine", "web2"], []].map((args) => run(["render", ...args], documents)),
    );
    expect(one.json.items).toEqual([{ ...writtenOut([A]), metadata: web.metadata }]);
    expect([blocked.code, blocked.json.items, none.code]).toEqual([2, undefined, 2]);
    expect(none.output).toContain("Choose one with --machine");
  });
});

test("recipes lists and explains the shipped ones and the user's, and completes their names", async () => {
  const shipped = fs.readdirSync("catalog/recipes").map((file) => `std/${file.replace(".yaml", "")}`);
  const [all, one, copy, unknown, completed] = await Promise.all([
    lightfoot(["recipes", "-f", "-", "--json"], { input: asText(site) }),
    lightfoot(["recipes", "site", "-f", "-"], { input: asText(site) }),
    lightfoot(["recipes", "firewall", "--yaml"]),
    lightfoot(["recipes", "std/firwall"]),
    lightfoot(["__complete", "--", "recipes", "std/fire"]),
  ]);
  expect(all.json.recipes.map(({ name }) => name).toSorted()).toEqual(["site", ...shipped].toSorted());
  expect(all.json.recipes[0]).toEqual({
    name: "site",
    description: "",
    parameters: site.spec.parameters,
    required: ["name"],
  });
  expect(one.stdout).toMatch(/name \(string; required\)\n {2}port \(integer; default 80\)/);
  expect(copy.stdout).toBe(fs.readFileSync("catalog/recipes/firewall.yaml", "utf8"));
  expect([unknown.code, unknown.stderr]).toEqual([2, expect.stringContaining("Did you mean std/firewall?")]);
  expect(completed.stdout).toMatch(/^std\/firewall\t\w/m);
});
