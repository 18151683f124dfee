import { describe, expect, test } from "vitest";
import { flatten } from "../../src/config/render/flatten.ts";
import { declaredGenerated } from "../../src/config/render/index.ts";
import { printedModules } from "../../src/config/render/printed.ts";
import { publicScope } from "../../src/config/render/scope.ts";
import { validate } from "../../src/machine/validate.ts";
import { errorsIn, errorsOf, load, machine, module, render, revisionOf, secret } from "./support.ts";

const HOST = { hostname: "edge-7" };
const recipe = (name, spec) => module(name, spec).replace("kind: Module", "kind: Recipe");
const vars = (text) => machine("this", `{vars: ${text}}`);
const DB = secret("db", "{password: hunter22, user: admin-of-db}");

const specsOf = (documents) =>
  printedModules(documents, publicScope(documents, HOST)).map(({ spec }) => spec);
const expanded = async (...texts) => specsOf(await load(texts.join("")))[0];
const pathsOf = async (...texts) => ((await expanded(...texts)).directories ?? []).map(({ path }) => path);
async function blockOf(...texts) {
  const { blocked } = (await render(...texts)).modules[0];
  return blocked?.message.replaceAll(/[^\s(]*lightfoot-documents-\w+\//g, "");
}

describe("when", () => {
  const VALUES = vars(
    '{t: true, f: false, "no": "no", text: "false", role: db, none: null, zero: 0, list: [], blank: ""}',
  );
  const guarded = (when) => module("m", `directories:\n- path: /a\n  when: ${when}`);

  test.each([
    ["true", true],
    ["no", false],
    ['"False"', false],
    ["machine.vars.role", true],
    ["machine.vars.no", false],
    ["machine.vars.t and machine.vars.text", false],
    ["not machine.vars.no", true],
    ['"{{ machine.vars.t }}"', true],
    ['"machine.vars.f | default: true"', false],
    ['"machine.vars.absent | default: true"', true],
    [`'machine.vars.absent == "x" | default: false'`, false],
    ["(machine.vars.f and machine.vars.f) or machine.vars.t", true],
    ["machine.vars.list != empty", false],
    ["[machine.vars.f, machine.vars.absent]", false],
    ['[machine.vars.t, machine.vars.role == "db"]', true],
  ])("%s is %s", async (when, holds) => {
    expect(await pathsOf(guarded(when), VALUES)).toEqual(holds ? ["/a"] : []);
  });

  test.each([
    ["machine.vars.rol", "needs machine.vars.rol, which is missing. Did you mean role?"],
    ['machine.vars.rol == "db"', "needs machine.vars.rol"],
    ["not machine.vars.none", "needs machine.vars.none"],
    ["machine.vars.zero", "neither true nor false"],
    ["machine.vars.list", "neither true nor false"],
    ["machine.vars.t and machine.vars.blank", "neither true nor false"],
  ])("%s blocks", async (when, message) => {
    const block = await blockOf(guarded(when), VALUES);
    expect(block).toMatch(/^spec.directories\[0\].when \(site.yaml:8\) /);
    expect(block).toContain(message);
  });

  test.each([
    ["", "must be an expression"],
    [`'"web" in machine.groups'`, "is not a valid expression"],
    ["machine.vars.t is defined", "is not a valid expression"],
    ["machine.vars.t && machine.vars.f", "is not a valid expression"],
    ['machine.vars.role = "db"', "is not a valid expression"],
    ["machine.vars.t and", "is not a valid expression"],
    ["machine.vars.t, machine.vars.f", "is not a valid expression"],
    [`'{{ machine.vars.role }} == "db"'`, "takes no {{ }} inside it"],
    ['"machine.vars.t | defualt: true"', "a filter is unknown [Did you mean default?]"],
    ["machne.vars.t", "reads machne, which is not declared [Did you mean machine?]"],
    ["item.on", "Only an entry with forEach has an item"],
  ])("%j is refused", async (when, message) => {
    const [error, ...others] = await errorsIn(guarded(when), VALUES);
    expect([error, others]).toEqual([
      expect.stringMatching(/^site.yaml:8: Module\/m: spec.directories\[0\].when /),
      [],
    ]);
    expect(error).toContain(message);
  });

  test("of a module cannot be empty, or read a secret", async () => {
    expect(await errorsIn(module("m", "when:"))).toEqual([
      expect.stringContaining("spec.when must be an expression"),
    ]);
    expect(await errorsIn(module("m", "when: secrets.db.user"), DB)).toEqual([
      expect.stringContaining("cannot read secrets"),
    ]);
  });
});

describe("forEach", () => {
  const VALUES = vars(
    '{list: [b, a], map: {x: 1, w: 2}, holes: {x: null}, text: a, blank: "", n: 3, dots: [.]}',
  );
  const loop = (forEach, name = "{{ item }}", more = "") =>
    module("m", `directories:\n- path: "/d/${name}"\n  forEach: ${forEach}\n  ${more}`);

  test.each([
    ["machine.vars.list", undefined, "", "a b"],
    ["machine.vars.map", "{{ item.key }}{{ item.value }}", "", "w2 x1"],
    ["(1..machine.vars.n)", undefined, "when: item != 2", "1 3"],
    ['[z, "{{ machine.vars.text }}"]', undefined, "", "a z"],
    ['"machine.vars.absent | default: [] | concat: machine.vars.list"', undefined, "", "a b"],
    ['"machine.vars.absent | default: empty"', undefined, "", ""],
    ["machine.vars.absent", undefined, 'when: "machine.vars.absent | default: false"', ""],
    ["machines", "{{ item.vars.text }}", "", "a"],
  ])("%s", async (forEach, name, more, names) => {
    expect((await pathsOf(loop(forEach, name, more), VALUES)).join(" ").replaceAll("/d/", "")).toBe(names);
  });

  test.each([
    ["machine.vars.text", undefined, "must give a list or a mapping, not text"],
    ["machine.vars.blank", undefined, "must give a list or a mapping, not text"],
    ["machine.vars.n", undefined, "must give a list or a mapping, not a number"],
    ["machine.vars.holes", "{{ item.value }}", "needs item.value, which is missing"],
    ["machine.vars.dots", undefined, "empty or a dot where a name should be"],
    ['[""]', undefined, "empty or a dot where a name should be"],
    ['["a\\nb"]', undefined, "must not hold NUL, a line break"],
    ["[a/../../etc]", undefined, "must not hold '..'"],
    ["secrets.db", "{{ item.value }}", "reads a secret"],
    [`'secrets.db.user | split: "-"'`, undefined, "reads a secret"],
    ['["{{ secrets.db.user | upcase }}"]', undefined, "reads a secret"],
    [`'secrets.db.user | split: "-" | group_by: "size"'`, "{{ item.name }}", "reads a secret"],
  ])("%s blocks", async (forEach, name, message) => {
    const block = await blockOf(loop(forEach, name), VALUES, DB);
    expect(block).toContain(message);
    expect(block).not.toMatch(/admin|hunter/i);
  });

  test("names both items that give one path, even where they agree", async () => {
    expect(await errorsIn(loop("[a, b, a]"))).toEqual([
      expect.stringMatching(
        /two items give the path \/d\/a: .*site.yaml:7, item 1 "a".*site.yaml:7, item 3 "a"/,
      ),
    ]);
  });

  test("of a sensitive entry names no item", async () => {
    const block = await blockOf(loop("[hunter22]", "{{ item.typo }}", "sensitive: true"));
    expect(block).toContain("(site.yaml:7, item 1) needs item.typo");
  });

  test("over an encrypted Machine's variables keeps their keys out of paths too", async () => {
    const documents = await load(loop("machine.vars.map", "{{ item.key }}") + VALUES);
    const encrypted = documents.map((each) =>
      each.kind === "Machine" ? { ...each, confidential: true } : each,
    );
    expect(revisionOf(encrypted).modules[0].blocked.message).toContain("reads a secret");
  });

  test("makes only the entry sensitive that reads the item's secret", async () => {
    const items = '[{name: a, text: "{{ secrets.db.password }}"}, {name: b, text: open}]';
    const files = `files: [{forEach: ${items}, path: "/{{ item.name }}", content: "{{ item.text }}"}]`;
    const { modules } = await render(module("m", files), DB);
    expect(modules[0].claims.map(({ path, origin }) => [path, origin.sensitive])).toEqual([
      ["/a", true],
      ["/b", false],
    ]);
  });

  test("serves sysctl, kernel arguments and the keys of mappings", async () => {
    const spec = `
sysctl: [{forEach: machine.vars.list, name: "net.ipv4.conf.{{ item }}.rp_filter", value: 1}]
kernelArguments: [nosmt, {argument: quiet, when: false}, {forEach: [tty0], argument: "console={{ item }}"}]
edits: [{forEach: machine.vars.map, path: /a.json, set: {first: 0, "{{ item.key }}": "{{ item.value }}", last: 0}}]`;
    const { edits, ...rest } = await expanded(module("m", spec), VALUES);
    expect(rest).toEqual({
      sysctl: { "net.ipv4.conf.a.rp_filter": 1, "net.ipv4.conf.b.rp_filter": 1 },
      kernelArguments: ["nosmt", "console=tty0"],
    });
    expect(edits.map(({ set }) => JSON.stringify(set))).toEqual([
      '{"first":0,"w":2,"last":0}',
      '{"first":0,"x":1,"last":0}',
    ]);
  });
});

describe("parameters", () => {
  const printing = (parameter) =>
    recipe("r", `parameters: {p: ${parameter}}\nfiles: [{path: /p, content: "={{ params.p | json }}"}]`);
  const using = (value) => module("m", `use: [{recipe: r, with: {p: ${value}}}]`);
  const USERS = "{items: {properties: {name: {}, shell: {default: sh}, uid: {optional: true}}}}";

  test.each([
    ["{type: boolean}", "yes", true],
    ["{type: boolean, default: true}", "false", false],
    ["{type: number}", "1.50", 1.5],
    ["{type: string}", "0644", "0644"],
    ["{type: [integer, string]}", "80", 80],
    ["{type: integer, default: 80}", '"{{ machine.vars.absent | default: nil }}"', 80],
    ["{optional: true}", "null", null],
    ['{default: "{{ machine.name }}.lan"}', "null", "edge-7.lan"],
    [
      USERS,
      "[{name: a}, {name: b, shell: zsh, uid: 5}]",
      [
        { name: "a", shell: "sh" },
        { name: "b", shell: "zsh", uid: 5 },
      ],
    ],
    [
      "{properties: {a: {}, b: {}}, required: [a], additionalProperties: true}",
      "{a: 1, c: 2}",
      { a: 1, c: 2 },
    ],
  ])("%s takes %s", async (parameter, value, expected) => {
    const { files } = await expanded(using(value), printing(parameter));
    expect(JSON.parse(files[0].content.slice(1))).toEqual(expected);
  });

  test.each([
    ["{type: integer}", '"80"', "p must be a whole number, not text"],
    ["{type: integer}", "1.5", "p must be a whole number, not a number"],
    ["{type: string}", "15", "p must be text, not a number"],
    ["{type: array}", "{a: 1}", "p must be a list, not a mapping"],
    ["{enum: [a, 1]}", "b", 'p must be "a" or 1'],
    ["{minimum: 1}", "0", "p must be at least 1"],
    ["{maximum: 1}", "2", "p must be at most 1"],
    ["{minItems: 1}", "[]", "p must have a length of at least 1"],
    ["{maxLength: 1}", "ab", "p must have a length of at most 1"],
    ['{pattern: "^a+$"}', '"a\\n"', "p must match ^a+$"],
    ['{pattern: "^(a+)+$"}', `${"a".repeat(50)}b`, "p must match"],
    [USERS, "[{shell: sh}]", "p[0].name is required"],
    [USERS, "[{name: a, shel: sh}]", "p[0].shel is not a known field"],
    ["{additionalProperties: {type: string}}", "{a: []}", "p.a must be text"],
    ['{propertyNames: {pattern: "^a"}}', "{b: 1}", "p.b has a name that must match"],
  ])(
    "%s refuses %s, as an error if it is written out and a block if it is a machine's",
    async (parameter, value, message) => {
      const [error] = await errorsIn(using(value), printing(parameter));
      expect(error).toMatch(/^site.yaml:6: Module\/m: spec.use\[0\].with.* \(recipe r, site.yaml:12\)/);
      expect(error).toContain(message);
      const block = await blockOf(
        using('"{{ machine.vars.p }}"'),
        printing(parameter),
        vars(`{p: ${value}}`),
      );
      expect(block.replace(" (site.yaml:6; recipe r, site.yaml:12)", "")).toContain(message);
    },
  );

  test("that are absent leave out a field, an item, a loop and an entry, also through another recipe", async () => {
    const inner = `
parameters: {owner: {optional: true}, extra: {optional: true}, mode: {default: "0700"}}
directories:
- {path: /a, owner: "{{ params.owner }}", mode: "{{ params.mode }}"}
- {path: "/{{ item }}", forEach: params.extra}
- {path: /b, when: params.extra.deep}
commands: [{name: c, run: [ls, "{{ params.owner }}", -l]}]`;
    const outer =
      'parameters: {mode: {default: null}}\nuse: [{recipe: inner, with: {mode: "{{ params.mode }}"}}]';
    expect(
      await expanded(module("m", "use: [{recipe: outer}]"), recipe("inner", inner), recipe("outer", outer)),
    ).toEqual({
      directories: [{ path: "/a", mode: "0700" }],
      commands: [{ name: "c", run: ["ls", "-l"] }],
    });
  });

  test("of a recipe that nobody uses are checked too", async () => {
    const check = async (spec) =>
      errorsOf(load(recipe("r", spec)).then((documents) => validate(documents, HOST)));
    expect(await check("parameters: {p: {type: integer, default: x}}")).toEqual([
      expect.stringContaining("spec.parameters.p.default must be a whole number"),
    ]);
    expect(await check("parameters: {p: {type: text}}")).toEqual([
      expect.stringContaining("type must be string, integer"),
    ]);
    expect(await check("use: [{recipe: q2}]")).toEqual([expect.stringContaining("there is no recipe q2")]);
    expect(
      await check(
        "parameters: {tls: {}}\nfiles:\n- path: /a\n  content: |\n    a\n    {% if params.tsl %}{% endif %}",
      ),
    ).toEqual([
      "site.yaml:11: Recipe/r: spec.files[0].content reads params.tsl, which is not declared [Did you mean tls?]",
    ]);
    expect(await check('parameters: {name: {}}\ndirectories: [{path: "/{{ name }}"}]')).toEqual([
      expect.stringContaining("Did you mean params.name?"),
    ]);
  });
});

describe("a recipe", () => {
  const user = module("m", "use: [{recipe: r}]");

  test("has vars that read each other, and only those that are read can block", async () => {
    const spec =
      'vars: {a: "/{{ vars.b }}", b: "{{ machine.name }}", c: "{{ machine.vars.c }}", d: "{{ vars.d }}"}\n';
    const reading = (name) => recipe("r", `${spec}directories: [{path: "{{ vars.${name} }}"}]`);
    expect(await pathsOf(user, reading("a"))).toEqual(["/edge-7"]);
    expect(await blockOf(user, reading("c"))).toBe(
      "spec.directories[0].path (recipe r, site.yaml:13; used at site.yaml:6) reads vars.c, which needs machine.vars.c, which is missing",
    );
    expect(await blockOf(user, reading("d"))).toContain("depends on itself");
  });

  test("blocks in its own words where what it requires does not hold", async () => {
    const spec = 'requires: [{that: machine.name == "other", message: It is for another machine.}]';
    expect(await blockOf(user, recipe("r", spec))).toBe(
      "It is for another machine. (recipe r, site.yaml:12; used at site.yaml:6)",
    );
  });

  test("generates a password only where none is given, also where that one is generated", async () => {
    const spec = `parameters: {name: {}, password: {optional: true}}
secrets: [{when: params.password == nil, name: "{{ params.name }}", generate: {password: {}}}]
certificates: [{name: ca, isCA: true}]`;
    const uses = (...all) => `use: [${all.map((each) => `{recipe: r, with: ${each}}`).join(", ")}]`;
    const documents = await load(
      module("m", uses("{name: a}", '{name: b, password: "{{ secrets.a.password }}"}')) +
        module("n", uses('{name: c, password: "{{ secrets.db.password }}"}')) +
        recipe("r", spec) +
        DB,
    );
    expect(declaredGenerated(documents, HOST).map(({ name }) => name)).toEqual(["a", "ca"]);
    expect(revisionOf(documents).modules.map(({ blocked }) => blocked)).toEqual([undefined, undefined]);
  });

  test("cannot generate from a secret", async () => {
    const spec =
      'parameters: {p: {default: "{{ secrets.db.user }}"}}\ncertificates: [{name: c, commonName: "{{ params.p }}"}]';
    const documents = await load(user + recipe("r", spec) + DB);
    expect(declaredGenerated(documents, HOST)).toEqual([]);
    expect(revisionOf(documents).modules[0].blocked.message).toContain("cannot depend on secrets");
  });

  test("takes a read and a drop-in from outside, and its commands run before the module's", async () => {
    const inner =
      "services: [{name: app, reads: [{path: /a}]}]\ncommands: [{name: z, run: [z]}, {name: y, run: [y]}]";
    const outer =
      "use: [{recipe: r}, {recipe: r}]\nservices: [{name: app, reads: [{path: /b}], dropins: {more: x}}]\ncommands: [{name: a, run: [a]}]";
    const { consumers, modules } = await render(module("m", outer), recipe("r", inner));
    expect(consumers.map(({ name, reads }) => [name, ...reads.map(({ path }) => path)].join(" "))).toEqual([
      "m/z",
      "m/y",
      "m/a",
      "app.service /a /b",
    ]);
    expect(modules[0].claims.flatMap(({ path }) => path ?? [])).toEqual([
      "/etc/systemd/system/app.service.d/more.conf",
    ]);
  });

  test("leaves all but the path alone with template: false", async () => {
    const spec = 'files: [{path: "/{{ machine.name }}", template: false, content: "{{ .Name }}"}]';
    expect((await expanded(user, recipe("r", spec))).files).toEqual([
      { path: "/edge-7", content: "{{ .Name }}", template: false },
    ]);
  });

  test("reaches a pool's machine as plain entries, whatever the order of a list", async () => {
    const spec =
      'parameters: {p: {}}\nfiles: [{path: "/{{ params.p }}", content: "{{ secrets.db.password }}"}]\nsysctl: {vm.swappiness: 1}';
    const sent = async (list) => {
      const use = `use: [{recipe: r, forEach: ${list}, with: {p: "{{ item }}"}}]`;
      const documents = await load(module("m", use) + module("off", "when: false") + recipe("r", spec) + DB);
      return flatten(documents, publicScope(documents, HOST), new Map(), { adopted: false });
    };
    const { modules, secrets } = await sent("[b, a]");
    expect([(await sent("[a, b]")).modules, secrets]).toEqual([modules, ["hunter22"]]);
    const files = ["/a", "/b"].map((path) => ({ path, content: "hunter22", sensitive: true }));
    expect(modules.map((text) => JSON.parse(text).spec)).toEqual([
      { files, sysctl: { "vm.swappiness": 1 }, needs: [], onFound: "hold", onDrift: "report" },
    ]);
  });
});

describe("render", () => {
  test.each([
    ['"a {{ secrets.db.password }}"', "a {{ secrets.db.password }}"],
    ['"{{ secrets.db.password | upcase }}"', "{{ hidden }}"],
    ['"{{ secrets.db.password | json }}"', "{{ hidden }}"],
    ['"{{ secrets.db.password }}{{ secrets.db.user | slice: 0, 3 }}"', "{{ hidden }}"],
    ['"{{ secrets.db.password | size }}"', "{{ hidden }}"],
    [`'{% if secrets.db.user == "x" %}1{% else %}2{% endif %}'`, "{{ hidden }}"],
    ["hunter22, sensitive: true", "{{ hidden }}"],
  ])("prints %s as %s", async (content, printed) => {
    const { files } = await expanded(
      module("m", `files: [{path: /a, template: true, content: ${content}}]`),
      DB,
    );
    expect(files[0].content).toBe(printed);
  });

  test("hides all that a sensitive use gives", async () => {
    const spec = 'parameters: {p: {}}\ncommands: [{name: c, run: [echo, "{{ params.p }}"]}]';
    const { commands } = await expanded(
      module("m", "use: [{recipe: r, sensitive: true, with: {p: hunter22}}]"),
      recipe("r", spec),
    );
    expect(commands).toEqual([{ name: "c", template: true, sensitive: true, run: "{{ hidden }}" }]);
  });
});

describe("limits", () => {
  const chain = (length, use) =>
    Array.from({ length }, (_, at) =>
      recipe(`r${at}`, at + 1 < length ? use(`r${at + 1}`) : "packages: [a]"),
    ).join("");
  const user = module("m", "use: [{recipe: r0}]");

  test("a cycle is refused with its lines, also behind a condition that never holds", async () => {
    const cycle = recipe("r0", "use: [{recipe: r1}]") + recipe("r1", "use: [{recipe: r0, when: false}]");
    expect(await errorsIn(user, cycle)).toEqual([
      expect.stringContaining("recipes form a cycle: r0 (site.yaml:12) uses r1, r1 (site.yaml:18) uses r0"),
    ]);
  });

  test("recipes nest 16 deep", async () => {
    const nested = (length) =>
      errorsIn(
        user,
        chain(length, (next) => `use: [{recipe: ${next}}]`),
      );
    expect(await nested(16)).toEqual([]);
    expect(await nested(17)).toEqual([expect.stringContaining("nested more than 16 deep")]);
  });

  test("a loop has 10,000 items", async () => {
    const loop = (count) => module("m", `packages: [{forEach: (1..${count}), when: item == 0, name: a}]`);
    expect(await errorsIn(loop(10_000))).toEqual([]);
    expect(await errorsIn(loop(10_001))).toEqual([
      expect.stringContaining("forEach has more than 10000 items"),
    ]);
    expect(await blockOf(loop(10 ** 12))).toContain("too much time or memory");
  });

  test.each([
    ["loops within loops", (next) => `use: [{recipe: ${next}, forEach: (1..1000)}]`],
    ["uses that multiply", (next) => `use: [${`{recipe: ${next}}, `.repeat(50)}]`],
  ])("%s are refused", async (_name, use) => {
    expect(await errorsIn(user, chain(12, use))).toEqual([
      expect.stringContaining("past 100000 entries and uses"),
    ]);
  });
});
