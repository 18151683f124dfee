import { createCipheriv, createHmac, pbkdf2Sync } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { readInventory } from "#ssh/inventory/index.ts";
import { lightfoot } from "../support/cli.ts";
import { asText, module } from "../support/documents.ts";
import { scratchFolder } from "../support/machine.ts";
import { standInSsh } from "../support/ssh.ts";
import { machineDocument, pool, states } from "./fleet-support.ts";

// test/lab/ssh/inventory compares with the real Ansible. These cases are about what Lightfoot does with a host.

function folderWith(files) {
  const folder = scratchFolder();
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, name)), { recursive: true });
    fs.writeFileSync(join(folder, name), text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
  }
  return folder;
}

async function read(files, { path = "hosts", documents = [], trust, ...options } = {}) {
  const inventory = await readInventory(
    { inventory: [join(folderWith(files), path)], ...options },
    documents,
    trust,
  );
  return { ...inventory, ...Object.fromEntries(inventory.hosts.map((host) => [host.document.name, host])) };
}

function vaulted(text) {
  const salt = Buffer.alloc(32, text);
  const keys = pbkdf2Sync("open", salt, 10_000, 80, "sha256");
  const padding = 16 - (text.length % 16);
  const cipher = createCipheriv("aes-256-ctr", keys.subarray(0, 32), keys.subarray(64));
  const sealed = cipher.update(text + String.fromCharCode(padding).repeat(padding));
  const fields = [salt, createHmac("sha256", keys.subarray(32, 64)).update(sealed).digest(), sealed];
  return `$ANSIBLE_VAULT;1.1;AES256\n${Buffer.from(fields.map((each) => each.toString("hex")).join("\n")).toString("hex")}\n`;
}

const file = (name, content, more = {}) =>
  module(name, { files: [{ path: `/etc/${name}`, content, template: true }], ...more });

test("each host gets only the vault's values that it uses, under any name, and none is printed", async () => {
  const ssh = standInSsh();
  const folder = folderWith({
    hosts:
      "[db]\n-Db_1 ansible_become_password=sudo-word\n[web]\n10.0.0.5\n[odd]\nwin ansible_connection=winrm\n",
    "group_vars/all/vars.yml": 'db: { name: shop, url: "pg://{{ vault_db }}@h" }\nunused: "{{ a | b }}"\n',
    "group_vars/all/vault.yml": vaulted("vault_db: tango-secret-9\nvault_other: never-sent-7\n"),
    pass: "#!/bin/sh\necho open\n",
    "site/all.yaml": asText([
      module("db", {
        when: 'machine.groups contains "db"',
        files: [
          {
            forEach: ["{{ machine.vars.db.name }}"],
            path: "/etc/{{ item }}",
            content: "{{ machine.vars.db.url }} {{ machine.vars.ansible_become_password | default: 'none' }}",
          },
        ],
      }),
      file("name", "{{ machine.name }} {{ machine.address }} {{ machine.vars.db.name }}"),
    ]),
  });
  const [db, web] = [ssh.machine("-Db_1"), ssh.machine("10.0.0.5")];
  const run = (...args) =>
    lightfoot([...args, "-f", "site", "-i", "hosts", "--vault-password-file", "pass"], {
      cwd: folder,
      env: ssh.env,
    });

  const applied = await run("apply", "--json", "-v");
  expect(states(applied)).toEqual({ "-Db_1": "Ready", "10.0.0.5": "Ready", win: "Unreachable" });
  expect(applied.json.machines[2].message).toContain("ansible_connection is winrm");
  expect([db.read("/etc/shop"), db.read("/etc/name")]).toEqual([
    "pg://tango-secret-9@h none",
    "-Db_1 -Db_1 shop",
  ]);
  const rendered = await run("render", "--machine=-Db_1");
  expect(rendered.stdout).toContain("{{ machine.vars.db.url }}");
  const stored = (host) =>
    fs
      .readdirSync(host.root, { recursive: true })
      .flatMap((name) =>
        fs.lstatSync(join(host.root, name)).isFile() ? fs.readFileSync(join(host.root, name), "utf8") : [],
      )
      .join();
  expect(stored(db)).not.toMatch(/never-sent|sudo-word/);
  expect([stored(web), applied.output, rendered.output, ssh.calls()].join()).not.toMatch(
    /tango|never-sent|sudo-word/,
  );
});

test("a variable that cannot be resolved blocks only what reads it, and validate names the host", async () => {
  const cases = {
    filter: "has Jinja that is more than a plain {{ name }} (host_vars/b.yml:1)",
    loop: "refers to itself",
    fact: "refers to ansible_os_family, which the inventory does not define",
    sealed: "is encrypted with ansible-vault",
    copy: "refers to a password for logging in",
  };
  const folder = folderWith({
    hosts: `a\nb ansible_password=p\n[all:vars]\n${Object.keys(cases).join("=1\n")}=1\n`,
    "host_vars/b.yml": `filter: "{{ x | upper }}"\nloop: "{{ back }}"\nback: ["{{ loop }}"]\nfact: "{{ ansible_os_family }}"
copy: "{{ ansible_password }}"\nsealed: !vault |\n  ${vaulted("x").replace("\n", "\n  ")}`,
    "site/all.yaml": asText([
      ...Object.keys(cases).map((name) => file(name, `{{ machine.vars.${name} | default: 0 }}`)),
      module("whole", {
        files: [
          {
            forEach: "{{ machine.vars }}",
            path: "/etc/v/{{ item.key }}",
            content: "{{ item.value | json }}",
          },
        ],
      }),
      file("fine", "{{ machine.name }}"),
    ]),
  });
  const { json } = await lightfoot(["validate", "-f", "site", "-i", "hosts", "--json"], { cwd: folder });
  expect(json.warnings.join("\n").match(/on \w+, .*?module \w+/g)).toHaveLength(6);
  for (const [name, cause] of Object.entries(cases))
    expect(json.warnings.find((text) => text.includes(`module ${name} `))).toContain(
      `reads machine.vars.${name}, which ${cause}`,
    );
});

test("logins follow the variables, then ansible.cfg; a password program that only it names is not run to validate", async () => {
  const files = {
    "ansible.cfg":
      "\uFEFF[defaults]\r\ninventory = inv/a, ; first\r\n  inv/b\r\nremote_user: deploy\r\nvault_password_file=pass\r\n",
    pass: "#!/bin/sh\necho open\n",
    "inv/a": `a:2200 ansible_host=10.0.0.1 ansible_ssh_common_args='-o ProxyCommand="ssh -W %h:%p gw"' ansible_become_pass="{{ v }}"\n`,
    "inv/b": "b ansible_ssh_user=old ansible_user=new ansible_ssh_private_key_file=k\nc ansible_user={{v}}\n",
    "inv/group_vars/all": vaulted("v: 1234"),
  };
  const { a, b, c } = await read(files, { path: "." });
  expect(a.login()).toMatchObject({
    host: "10.0.0.1",
    port: 2200,
    user: "deploy",
    sudoPassword: "1234",
    sshArgs: ["-o", "ProxyCommand=ssh -W %h:%p gw"],
  });
  expect(Object.keys(a.document.spec.vars)).not.toContain("ansible_become_pass");
  expect(b.login()).toMatchObject({ host: "b", user: "old", identityFile: "k" });
  expect(c.login).toThrow("ansible_user comes from ansible-vault");
  await expect(read(files, { path: "ansible.cfg", trust: { runsCommands: false } })).rejects.toThrow(
    "runs none",
  );
});

test("Pools select by group and by label, and a Machine adds to its host", async () => {
  const folder = folderWith({
    hosts: "[web]\nw ansible_host=10.0.0.1 x=1 lightfoot_labels=\"{'zone': 'a'}\"\n",
    "site/all.yaml": asText([
      machineDocument("w", { vars: { x: 2 }, facts: { cpus: 4 } }, { own: "yes" }),
      pool("web", { machineSelector: { matchLabels: { web: true, zone: "a", own: "yes" } }, vars: { y: 3 } }),
      file("f", "{{ machine.address }} {{ machine.vars.x }} {{ machine.vars.y }} {{ machine.facts.cpus }}"),
    ]),
  });
  const { json } = await lightfoot(["render", "-f", "site", "-i", "hosts", "--json"], { cwd: folder });
  expect(json.items[0].spec.files[0].content).toBe("10.0.0.1 2 3 4");
});

test.each([
  ["web:db", "w1 w2 d1"],
  ["all:!web:&eu", "d1"],
  ["w*, !w2,!empty", "w1"],
  ["*e", "fe"],
  ["~.1$", "w1 d1"],
  ["db=true,2001:db8::5", "d1 2001:db8::5"],
])("--limit %s", async (limit, names) => {
  const hosts = "[web]\nw[1:2]\n[db]\nd1\n[eu]\nw1\nd1\n[v6]\n[2001:db8::5]:22\nfe\n[empty]\n";
  expect([...(await read({ hosts }, { limit })).chosen].join(" ")).toBe(names);
});

const doubling = (line) => Array.from({ length: 40 }, (_, n) => line(`a${n + 1}`, `a${n}`)).join("\n");

test.each([
  ["a\nb pass='open sesame\n", 2, "leaves a quote"],
  ["[web]\na open sesame\n", 2, "NAME=VALUE"],
  ["[web]\na\n[wbe:vars]\nx=1\n", 3, "there is no group wbe"],
  ["[a:children]\nb\n[b:children]\na\n[a]\nh\n", 1, "among its own children"],
  ["a[1:99999999999999999999]\n", 1, "more than 10000 hosts"],
  ["a[1:999][1:999]\n", 1, "more than 10000 hosts"],
  ["a[01:100]\n", 1, "equal length"],
  ["web:\n  hosts:\n    - a\n", 2, "must be a mapping"],
  ["web:\n  host:\n    a:\n", 2, "only hosts, children and vars"],
  ["web:\n  vars:\n    p: !sesame x\n", 3, "starts with !"],
  [`a0: &a0 [1]\n${doubling((a, b) => `${a}: &${a} [*${b}, *${b}]`)}`, undefined, "more than 1000000 values"],
  ["web:\n  vars:\n    p: [sesame,\n    q: 1\n", 5, "not valid YAML"],
  ["#!/bin/sh\necho {}\n", undefined, "is a program"],
  ["plugin: amazon.aws.aws_ec2\n", undefined, "inventory plugin"],
  [vaulted("a"), undefined, "is encrypted with ansible-vault"],
])("a bad inventory is refused with its line (%#)", async (hosts, line, message) => {
  const { diagnostics } = await read({ hosts }).catch((error) => error);
  expect([diagnostics[0].message, diagnostics[0].at?.line]).toEqual([expect.stringContaining(message), line]);
  expect(JSON.stringify(diagnostics)).not.toContain("sesame");
});

test("references that double cannot exhaust the memory", async () => {
  const { h } = await read({
    hosts: "h",
    "host_vars/h": `a0: x\n${doubling((a, b) => `${a}: "{{ ${b} }}{{ ${b} }}"`)}`,
  });
  expect(h.document.spec.vars.a2).toBe("xxxx");
  expect(h.document.spec.vars.a40.describe()).toContain("too large");
});
