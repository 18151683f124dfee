// Our groups and variables against those of the real Ansible. Each start of it takes a second, so one reads many inventories.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { lightfoot } from "../../support/cli.ts";
import { asText, module } from "../../support/documents.ts";
import { scratchFolder } from "../../support/machine.ts";
import { standInSsh } from "../../support/ssh.ts";
import { HANDWRITTEN, seededInventory } from "./inventories.ts";

const ENV = { LC_ALL: "C.UTF-8", ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED: "1" };
const DUMP = `{% for m in machines %}[{{ m.name | json }},{{ m.groups | json }},{{ m.vars | json }}]\n{% endfor %}`;

function folderWith(files, save = (text) => text) {
  const folder = scratchFolder();
  const site = asText(module("dump", { files: [{ path: "/dump", content: DUMP, template: true }] }));
  for (const [name, text] of Object.entries({ ...files, "site.yaml": site })) {
    fs.mkdirSync(dirname(join(folder, name)), { recursive: true });
    fs.writeFileSync(join(folder, name), save(text));
  }
  return folder;
}

const ansible = (cwd, program, args, env = {}) =>
  execFileSync(program, args, {
    cwd,
    env: { ...process.env, ...ENV, ANSIBLE_HOME: join(cwd, ".ansible"), ...env },
    stdio: "pipe",
    encoding: "utf8",
  });

const flags = (sources) => sources.flatMap((source) => ["-i", source]);

/** By host: its groups with their ancestors, and its variables. */
function hostsIn(listing) {
  const { _meta, all: _, ...groups } = JSON.parse(listing, (_key, value) => value?.__ansible_unsafe ?? value);
  const hostsOf = (name) => [
    ...(groups[name]?.hosts ?? []),
    ...(groups[name]?.children ?? []).flatMap(hostsOf),
  ];
  const names = Object.keys(groups).toSorted();
  return Object.fromEntries(
    names
      .flatMap(hostsOf)
      .map((host) => [
        host,
        [names.filter((name) => hostsOf(name).includes(host)), _meta.hostvars[host] ?? {}],
      ]),
  );
}

function hostsInDump(text) {
  const lines = text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  return Object.fromEntries(lines.map(([name, ...rest]) => [name, rest]));
}

async function ours(cwd, sources, host, options = {}) {
  const { json, output } = await lightfoot(
    ["render", "-f", "site.yaml", ...flags(sources), `--machine=${host}`, "--json"],
    { cwd, ...options },
  );
  expect(json?.items, output).toBeDefined();
  return hostsInDump(json.items[0].spec.files[0].content);
}

test.each([
  [1, "replace"],
  [2, "replace"],
  [4, "merge"],
])("seeded inventories give what ansible-inventory does (seed %i, %s)", async (seed, behaviour) => {
  const inventories = fc
    .sample(fc.infiniteStream(fc.noBias(fc.nat(9999))), { seed, numRuns: 12 })
    .map((numbers, index) => seededInventory(`i${index}`, numbers));
  const folder = folderWith(Object.assign({}, ...inventories.map(({ files }) => files)));
  const sources = inventories.map(({ source }) => source);
  const env = { ANSIBLE_HASH_BEHAVIOUR: behaviour };
  const theirs = hostsIn(ansible(folder, "ansible-inventory", [...flags(sources), "--list"], env));
  expect(Object.keys(theirs).length).toBeGreaterThan(40);
  expect(await ours(folder, sources, Object.keys(theirs)[0], { env })).toEqual(theirs);
});

test("so do inventories as people write and save them, and Ansible's own listing of them", async () => {
  const sources = ["hosts", "prod", "extra1,extra2:2022"];
  const clean = folderWith(HANDWRITTEN);
  const listing = ansible(clean, "ansible-inventory", [...flags(sources), "--list"]);
  const theirs = hostsIn(listing);
  expect(await ours(clean, sources, "extra1")).toEqual(theirs);
  expect(await ours(clean, ["-"], "extra1", { input: listing })).toEqual(theirs);
  for (const save of [
    (text) => `\uFEFF${text.replaceAll("\n", " \r\n").trimEnd()}`,
    (text) => Buffer.from(`\uFEFF${text}`, "utf16le"),
  ])
    expect(await ours(folderWith(HANDWRITTEN, save), sources, "extra1")).toEqual(theirs);
});

test("what ansible-vault encrypts, and plain references, reach a machine as Ansible resolves them", async () => {
  const folder = folderWith({
    hosts: "[web]\nweb1.example.org\n",
    one: "first pass \n",
    two: "sécond\n",
    "group_vars/web/vault.yml": "vault_db: { password: 'påss \"word', pin: 1234 }\n",
    "group_vars/web/vars.yml": `php: 8.0\nnothing:\nports: [80, 443]\nresult:
  url: "pg://{{ vault_db.password }}@{{inventory_hostname_short}}:{{ ports[1] }}/{{ vault_db['pin'] }}"
  mixed: "php{{ php }} {{ flag }} [{{ nothing }}] {{ inline }}"
  whole: "{{ ports }}"
  typed: "{{ flag }}"
  groups: "{{ group_names }}"
  kept: !unsafe "{{ not me }}"\nflag: yes\n`,
  });
  const passwords = ["--vault-password-file", "one", "--vault-password-file", "two"];
  ansible(folder, "ansible-vault", ["encrypt", "--vault-password-file", "one", "group_vars/web/vault.yml"]);
  const inline = ansible(folder, "ansible-vault", [
    "encrypt_string",
    "--vault-id",
    "prod@two",
    "-n",
    "inline",
    "sixteen bytes ok",
  ]);
  expect(inline).toContain("$ANSIBLE_VAULT;1.2;AES256;prod");
  fs.appendFileSync(join(folder, "group_vars/web/vars.yml"), inline);
  const debug = ansible(folder, "ansible", [
    "web",
    "-i",
    "hosts",
    ...passwords,
    "-c",
    "local",
    "-m",
    "debug",
    "-a",
    "var=result",
  ]);
  const { result } = JSON.parse(debug.slice(debug.indexOf("{")));

  const ssh = standInSsh();
  const host = ssh.machine("web1.example.org");
  const content = "{{ machines[0].vars.result | json }}";
  fs.writeFileSync(
    join(folder, "site.yaml"),
    asText(module("m", { files: [{ path: "/out", content, template: true }] })),
  );
  const { code, output } = await lightfoot(["apply", "-v", "-f", "site.yaml", "-i", "hosts", ...passwords], {
    cwd: folder,
    env: ssh.env,
  });
  expect(code, output).toBe(0);
  expect(JSON.parse(host.read("/out"))).toEqual(result);
  expect(output).not.toMatch(/påss|sixteen/);
});
