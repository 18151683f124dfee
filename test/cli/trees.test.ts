// Folders with a source, and exclusive ones.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { Encrypter, generateIdentity, identityToRecipient } from "age-encryption";
import { expect, test } from "vitest";
import { asText, loggingService, module, statesOf } from "../support/documents.ts";
import { traced, withFaults } from "../support/faults.ts";
import { Machine, STATE } from "../support/machine.ts";

const WWW = "/srv/www";

/** A folder of documents with the tree `www` in it. */
function siteOf(machine, files) {
  const folder = join(machine.outside, "site");
  const at = (name) => join(folder, "www", name);
  const write = (name, content, mode = 0o644) => {
    fs.mkdirSync(dirname(at(name)), { recursive: true });
    fs.writeFileSync(at(name), content, { mode });
  };
  for (const [name, content] of Object.entries(files)) write(name, content);
  const apply = (documents, ...args) => {
    fs.writeFileSync(join(folder, "site.yaml"), asText(documents));
    return machine.json("apply", "-f", folder, ...args);
  };
  return { folder, at, write, apply };
}

const tree = (entry = {}, more = {}) =>
  module("m", { directories: [{ path: WWW, source: "./www/", ...entry }], ...more });
const under = (machine, top = WWW) =>
  Object.fromEntries(
    Object.entries(machine.snapshot()).flatMap(([path, what]) =>
      path.startsWith(`${top}/`) ? [[path.slice(top.length + 1), what]] : [],
    ),
  );

test("a tree is copied as it is, is kept without its source, and changes file by file", async () => {
  const machine = new Machine();
  const site = siteOf(machine, {
    "index.html": "{{ theirs }}",
    "api/data.json": "{}",
    ".odd $(name)": "\0",
    ".git/HEAD": "",
  });
  site.write("bin/run", "#!/bin/sh", 0o755);
  fs.mkdirSync(site.at("empty"));
  fs.symlinkSync("/etc/hosts", site.at("link"));
  const documents = tree(
    {},
    { services: ["api", "bin"].map((name) => loggingService(name, [`${WWW}/${name}`])) },
  );
  const first = await site.apply(documents);
  expect(first.code, first.output).toBe(0);
  expect(under(machine)).toEqual({
    ".odd $(name)": "644 \0",
    "index.html": "644 {{ theirs }}",
    api: "755 /",
    "api/data.json": "644 {}",
    bin: "755 /",
    "bin/run": "755 #!/bin/sh",
    empty: "755 /",
    link: "777 -> /etc/hosts",
  });
  machine.takeLog();
  site.write("api/data.json", "[]");
  fs.rmSync(site.at("index.html"));
  fs.chmodSync(site.at("bin/run"), 0o644);
  const { json } = await site.apply(documents);
  expect([json.changes.length, machine.takeLog(), machine.has(`${WWW}/index.html`)]).toEqual([
    3,
    ["restart api"],
    false,
  ]);
  expect(machine.mode(`${WWW}/bin/run`)).toBe(0o644);
  fs.rmSync(site.folder, { recursive: true });
  expect(statesOf(await machine.json("apply"))).toEqual({ m: "Ready" });
  await machine.run("release", "m");
  expect(machine.has("/srv")).toBe(false);
});

test("in a recipe and a loop, names stay names, and contents are templates only on request", async () => {
  const machine = new Machine();
  const site = siteOf(machine, { "{{{ a }}": "{{ item }}", key: "k" });
  site.write("run", "", 0o755);
  const identity = await generateIdentity();
  const encrypter = new Encrypter();
  encrypter.addRecipient(await identityToRecipient(identity));
  site.write("token.age", await encrypter.encrypt("hunter2"));
  fs.writeFileSync(join(machine.outside, "identity"), identity);
  const directories = [
    { path: "/srv/{{ params.name }}", source: "www", fileMode: "{{ params.mode }}", mode: "0750" },
    { path: "/srv/{{ item }}", source: "www", forEach: ["looped"], template: true },
  ];
  const parameters = { name: { type: "string" }, mode: { type: "string" } };
  const recipe = { ...module("site", { parameters, directories }), kind: "Recipe" };
  const use = [{ recipe: "site", with: { name: "plain", mode: "0640" } }];
  const documents = [recipe, module("m", { use, files: [{ path: "/srv/plain/key", mode: "0400" }] })];
  const { code, output } = await site.apply(documents, "--identity", join(machine.outside, "identity"));
  expect(code, output).toBe(0);
  expect(under(machine, "/srv/plain")).toEqual({
    "{{{ a }}": "640 {{ item }}",
    key: "400 k",
    run: "750 ",
    token: "640 hunter2",
  });
  expect(under(machine, "/srv/looped")).toEqual({
    "{{{ a }}": "644 looped",
    key: "644 k",
    run: "755 ",
    token: "600 hunter2",
  });
});

test("a bad tree is refused once, at its line, and nothing is touched", async () => {
  const machine = new Machine();
  const site = siteOf(machine, { a: "", "two\nlines": "" });
  const entries = [
    { source: "gone" },
    { source: "." },
    { source: "www/a" },
    {},
    { owner: "a:b" },
    { source: undefined, path: "/etc", exclusive: true },
  ];
  const { code, json } = await site.apply(
    module("m", { directories: entries.map((each) => ({ path: WWW, source: "www", ...each })) }),
  );
  expect([code, machine.has("/srv"), json.errors.length]).toEqual([2, false, 6]);
  for (const words of [
    "does not exist",
    "holds the document",
    "not a folder",
    "control character",
    "one name",
    "cannot be exclusive",
  ])
    expect(JSON.stringify(json.errors)).toContain(words);
});

const THEIRS = {
  [`${WWW}/index.html`]: "theirs",
  [`${WWW}/old/deep/page`]: "old",
  [`${WWW}/uploads/photo`]: "p",
  [`${WWW}/shared.conf`]: "",
};
const other = module("other", {
  directories: [{ path: `${WWW}/uploads` }],
  edits: [{ path: `${WWW}/shared.conf`, format: "text", lines: ["x"] }],
});

test("exclusive holds the strays that it finds, calls later ones drift, and gives the found ones back", async () => {
  const machine = new Machine(THEIRS);
  machine.link(`${WWW}/etc`, "/etc");
  const before = machine.snapshot();
  const site = siteOf(machine, { "index.html": "ours", "css/a": "" });
  const documents = [tree({ exclusive: true }), other];
  expect(statesOf(await site.apply(documents))).toEqual({ m: "Held", other: "Ready" });
  expect((await machine.json("take", "m")).code).toBe(0);
  const kept = ["css", "css/a", "index.html", "shared.conf", "uploads", "uploads/photo"];
  expect([Object.keys(under(machine)).toSorted(), machine.has("/etc/hosts")]).toEqual([kept, true]);

  machine.write(`${WWW}/css/new/later`, "later");
  machine.write(`${WWW}/uploads/more`, "");
  expect(statesOf(await machine.json("status")).m).toBe("Drifted");
  machine.remove(`${WWW}/uploads/more`);
  await machine.run("force", "m");
  expect([
    Object.keys(under(machine)).toSorted(),
    machine.read(`${STATE}/saved/3${WWW}/css/new/later`),
  ]).toEqual([kept, "later"]);

  // The file that it replaced must not come back as a stray.
  fs.rmSync(site.at("index.html"));
  expect([(await site.apply(documents)).code, machine.has(`${WWW}/index.html`)]).toEqual([0, false]);
  const settled = machine.snapshot({ withState: true });
  await site.apply(documents);
  expect({ ...machine.snapshot({ withState: true }), [`${STATE}/lock`]: 0 }).toEqual({
    ...settled,
    [`${STATE}/lock`]: 0,
  });
  await machine.run("release", "m", "other");
  expect(machine.snapshot()).toEqual(before);
});

test("exclusive follows no link, and killed amid the removals it loses nothing", async () => {
  const machine = new Machine(THEIRS);
  const documents = module("m", { directories: [{ path: WWW, exclusive: true }] });
  machine.link("/srv/alias", "www");
  const before = machine.snapshot();
  const linked = await machine.plan(module("m", { directories: [{ path: "/srv/alias", exclusive: true }] }));
  expect(linked.json.modules[0].reason).toBe("Unmanageable");
  const { steps } = await traced(machine.copy(), ["apply", "--take"], documents);
  const FAULT_KILL_AT = String(steps.findIndex((step) => step.includes(`${WWW}/old/deep/page`)) + 2);
  expect((await withFaults(machine, ["apply", "--take"], documents, { FAULT_KILL_AT })).signal).toBe(
    "SIGKILL",
  );
  expect([(await machine.apply(documents)).code, under(machine)]).toEqual([0, {}]);
  await machine.run("release", "m");
  expect(machine.snapshot()).toEqual(before);
});

test("a private file in a tree is never exposed, and a umask changes nothing", async () => {
  const key = "-----BEGIN PRIVATE KEY-----\naHVudGVyMg==\n-----END PRIVATE KEY-----\n";
  const machine = new Machine();
  const site = siteOf(machine, { "index.html": "hello", "tls.key": key });
  site.write(".env", "hunter2", 0o600);
  const refused = await site.apply(tree());
  expect(refused.output).toContain(".env is more private than the files around it");
  expect([refused.output.includes("hunter2"), machine.has(WWW)]).toEqual([false, false]);

  fs.rmSync(site.at(".env"));
  expect((await machine.run("plan", "-f", site.folder)).output).not.toContain("aHVudGVyMg");
  await site.apply(tree());
  expect(under(machine)).toEqual({ "index.html": "644 hello", "tls.key": `600 ${key}` });
  for (const name of ["index.html", "tls.key", "../site.yaml"]) fs.chmodSync(site.at(name), 0o600);
  expect((await site.apply(tree())).json.changes).toEqual([]);
});
