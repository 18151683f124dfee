// What the std/ recipes for servers refuse. test/lab/recipes/ shows their effect.
import { expect, test } from "vitest";
import { machineWith, module } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

const GOOD = {
  firewall: { allow: [{ port: 80 }] },
  "ssh-hardening": { admin: "deploy" },
  "nginx-site": { domain: "shop.test" },
  "postgresql-database": { name: "shop", password: "hunter2", version: 15, clients: ["10.0.0.0/8"] },
  "release-service": { name: "shop", url: "https://shop.test/1.tar", sha256: "0".repeat(64) },
};

const BAD: [string, object, string][] = [
  ["firewall", { allow: [{ port: "80 accept; flush ruleset" }] }, "port"],
  ["firewall", { allow: [{ port: 65_536 }] }, "port"],
  ["firewall", { allow: [{ port: 80, form: ["10.0.0.1"] }] }, "form"],
  ["firewall", { sshFrom: ["office.example.org"] }, "from"],
  ["firewall", { trustedInterfaces: ['eth0"\n'] }, "trustedInterfaces"],
  ["ssh-hardening", { allowUsers: ["a\nPermitRootLogin yes"] }, "allowUsers"],
  ["nginx-site", { domain: "../../passwd" }, "domain"],
  ["nginx-site", { domain: "shop.test\n" }, "domain"],
  ["nginx-site", { root: "/srv/$uri" }, "root"],
  ["nginx-site", { domain: "other.test", root: "/srv/../etc" }, "path"],
  ["nginx-site", { upstreams: ["a:1; return 200"] }, "upstreams"],
  ["nginx-site", { upstreams: [] }, "upstreams"],
  ["nginx-site", { certificate: "a", issuer: "b" }, "either certificate or issuer"],
  ["postgresql-database", { name: "shop\nhost all all all trust" }, "name"],
  ["postgresql-database", { clients: ["all trust #"] }, "clients"],
  ["postgresql-database", { name: "other", password: "" }, "password"],
  ["release-service", { name: "../bin" }, "name"],
  ["release-service", { name: "lightfoot" }, "/var/lib/lightfoot"],
  ["release-service", { program: "../../bin/sh" }, "program"],
  ["release-service", { environment: { "A=1\nB": "2" } }, "environment"],
];

const debian = () =>
  new Machine({ "/etc/os-release": "ID=debian\n", "/etc/ssh/sshd_config": "Include sshd_config.d/*.conf\n" });

test("a value that would not stay a value blocks its module, and the good ones beside it do not", async () => {
  const cases: [string, object, string?][] = [
    ...Object.keys(GOOD).map((name): [string, object] => [name, {}]),
    ...BAD,
  ];
  // From variables, so that each is judged by itself. A bad value that is written out refuses the whole run.
  const values = cases.map(([name, change]) => ({ ...GOOD[name], ...change }));
  const modules = cases.map(([name], index) =>
    module(`m${index + 100}`, {
      use: [{ recipe: `std/${name}`, with: `{{ machine.vars.values[${index}] }}` }],
    }),
  );
  const { json, output } = await debian().plan([...modules, machineWith({ values })]);
  expect(
    json.modules?.map(({ state, message }) => (state === "Blocked" ? message : state)),
    output,
  ).toEqual(cases.map((each) => (each[2] ? expect.stringContaining(each[2]) : "Pending")));
  expect(output).not.toContain("hunter2");
});

test("under --root they write their files, and run nothing on this machine", async () => {
  const machine = debian();
  const names = ["firewall", "ssh-hardening", "nginx-site", "postgresql-database"];
  const { code, json, output } = await machine.apply(
    names.map((name) => module(name, { use: [{ recipe: `std/${name}`, with: GOOD[name] }] })),
  );
  expect(code, output).toBe(0);
  const commands = json.changes.filter(({ resource }) => resource.startsWith("command:"));
  expect(commands.map(({ skipped }) => skipped)).toEqual([true, true, true, true, true, true]);
  expect(machine.read("/etc/postgresql/15/main/pg_hba.conf")).toBe(
    'host "shop" "shop" 10.0.0.0/8 scram-sha-256\n',
  );
});

test("PostgreSQL's recipes refuse a system whose layout they do not know", async () => {
  const rocky = new Machine({ "/etc/os-release": "ID=rocky\nID_LIKE=rhel\n" });
  const { json } = await rocky.plan(
    module("db", { use: [{ recipe: "std/postgresql", with: { version: 15 } }] }),
  );
  expect(json.modules).toMatchObject([
    { state: "Blocked", message: expect.stringContaining("Debian and Ubuntu") },
  ]);
});

test("std/release-service passes keep and headers to its download", async () => {
  const more = { keep: ["plugins"], headers: { "X-Channel": "stable" } };
  const use = [{ recipe: "std/release-service", with: { ...GOOD["release-service"], ...more } }];
  const { output } = await debian().given("render", module("shop", { use }));
  expect(output).toMatch(/X-Channel: stable[^]*keep:\s+(- |\[ ?)plugins/);
});
