// Where a file's dialect comes from. The lab asks the real readers about the values.
import { expect, test } from "vitest";
import { module } from "../support/documents.ts";
import { Machine } from "../support/machine.ts";

const taking = (edit, more = {}) => module("app", { onFound: "take", edits: [edit], ...more });

async function outcomeOf(found, edit, more) {
  const machine = new Machine(found === undefined ? {} : { [edit.path]: found });
  const { json } = await machine.apply(taking(edit, more));
  return { ...json.modules[0], text: machine.read(edit.path), changes: json.changes };
}

const PG = "/etc/postgresql/15/main/postgresql.conf";
const JAIL = "/etc/fail2ban/jail.local";
const ini = (path, set) => ({ path, format: "ini", set });
const reader = (read) => ({ services: [{ name: "app", commands: { restart: ["true"] }, reads: [read] }] });

test.each([
  [ini(PG, { listen_addresses: "*" }), "port = 1\n", "port = 1\nlisten_addresses = '*'\n"],
  [ini(PG, { listen_addresses: "'*'" }), "", "listen_addresses = '*'\n"],
  [ini(PG, { max_connections: 100 }), "max_connections = 100\t# why\n", "max_connections = 100\t# why\n"],
  [
    ini(JAIL, { sshd: { maxretry: 3, bantime: "1h" } }),
    "[sshd]\nmaxretry: 5\nBanTime = 1\n",
    "[sshd]\nmaxretry: 3\nBanTime = 1h\n",
  ],
  [
    ini("/etc/login.defs", { UMASK: "027", PASS_MAX_DAYS: 9 }),
    "UMASK\t\t022\n",
    "UMASK\t\t027\nPASS_MAX_DAYS\t9\n",
  ],
  [
    ini("/etc/redis/redis.conf", { save: "900 1", requirepass: "a b" }),
    "",
    'save 900 1\nrequirepass "a b"\n',
  ],
  [
    { path: "/etc/gitconfig", set: { remote: { Up: { url: "a;b" } } } },
    '[Remote "Up"]\n',
    '[Remote "Up"]\nurl="a;b"\n',
  ],
  [
    { path: "/etc/samba/smb.conf", set: { Homes: { path: "/b" } } },
    "[homes]\n path = /a\n",
    "[homes]\n path = /b\n",
  ],
  [
    { path: "/etc/a.ini", dialect: "plain", set: { client: { c: "#fff" } } },
    "[client]\n",
    "[client]\nc=#fff\n",
  ],
  [{ path: "/etc/a.conf", dialect: "php", set: { a: "a;b" } }, undefined, 'a="a;b"\n'],
  [
    { path: "/a.xml", block: "<b/>", before: "</a>" },
    "<a>\n</a>\n",
    "<a>\n<!-- BEGIN lightfoot app -->\n<b/>\n<!-- END lightfoot app -->\n</a>\n",
  ],
])("%j turns %j into %j", async (edit, found, text) => {
  expect(await outcomeOf(found, edit)).toMatchObject({ state: "Ready", text });
});

test("a service's read tells the dialect", async () => {
  const [path, set] = ["/etc/a.ini", { a: "a;b" }];
  expect((await outcomeOf("", { path, set }, reader({ path, dialect: "php" }))).text).toBe('a="a;b"\n');
});

test("the env_file of a declared container is written as Docker reads it", async () => {
  const containers = [{ name: "app", image: "app", env_file: "/srv/app.env" }];
  expect((await outcomeOf("", { path: "/srv/app.env", set: { X: "a b$c" } }, { containers })).text).toBe(
    "X=a b$c\n",
  );
});

test.each([
  ["[client]\n", { set: { client: { colour: "#fff" } } }],
  ["[s]\nk = a;b\n", { set: { s: { k: "a;b" } } }],
  ["[s]\nk = 1 ; why\n", { set: { s: { k: 1 } } }],
  ["[s]\nk: 1\n", { set: { s: { k: 2 } } }],
  ["[s]\nMax-Size = 1\n", { set: { s: { max_size: 2 } } }],
  ["[homes]\n", { set: { Homes: { k: 1 } } }],
  ["[s]\nk = 1\n", { add: { s: { k: [2] } } }],
])("in %j of an unknown dialect, %j asks for one", async (text, fields) => {
  expect(await outcomeOf(text, { path: "/etc/app.ini", ...fields })).toMatchObject({
    reason: "EditRefused",
    message: expect.stringContaining("add a dialect"),
    text,
  });
});

test.each([
  [{ path: "/etc/app.xml", format: "text", block: "<b/>" }, "<a>\n</a>\n", /well-formed/],
  [{ path: "/etc/environment", set: { X: "p#q" } }, "A=1\n", /pam_env/],
  [{ path: JAIL, add: { sshd: { port: [1] } } }, "[sshd]\n", /only one line/],
  [{ path: PG, add: { shared_preload_libraries: ["a"] } }, "", /only the last line/],
  [{ path: "/etc/ssh/sshd_config", set: { ForceCommand: "it's" } }, "", /not closed/],
])("%j is refused", async (edit, text, message) => {
  expect(await outcomeOf(text, edit)).toMatchObject({
    reason: "EditRefused",
    message: expect.stringMatching(message),
    text,
  });
});

test.each([
  ["/a.toml", "a = 1\nb = 2.0\n", "a = 1.0\nb = 2.0\nc = [1.0, 2]\nd = [3.0]\n"],
  ["/a.yaml", "a: 1\nb: 2.0\n", "a: 1.0\nb: 2.0\nc:\n  - 1.0\n  - 2\nd:\n  - 3.0\n"],
])("1.0 is a float in %s", async (path, found, text) => {
  const machine = new Machine({ [path]: found });
  const edit = `{path: ${path}, set: {a: 1.0, b: 2.00, c: [1.0, 2]}, add: {d: [3.0]}}`;
  await machine.apply(
    `apiVersion: lightfoot.dev/v1\nkind: Module\nmetadata: {name: app}\nspec: {onFound: take, edits: [${edit}]}\n`,
  );
  expect([machine.read(path), (await machine.json("plan")).json.changes]).toEqual([text, []]);
  await machine.run("release", "app");
  expect(machine.read(path)).toBe(found);
});

test("naming a dialect later writes the value again, and the original still comes back", async () => {
  const [path, found] = ["/etc/app.ini", "[s]\nk = old ; why\n"];
  const machine = new Machine({ [path]: found });
  await machine.apply(taking({ path, dialect: "plain", set: { s: { k: "a;b" } } }));
  await machine.apply(module("app", { edits: [{ path, dialect: "php", set: { s: { k: "a;b" } } }] }));
  expect(machine.read(path)).toBe('[s]\nk = "a;b" ; why\n');
  await machine.run("release", "app");
  expect(machine.read(path)).toBe(found);
});
